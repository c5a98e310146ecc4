"""The day on which a web page or a feed says that it was published."""

from contextlib import suppress
from datetime import date

import regex

_MONTHS = [
    *("jan|ene", "feb", "mar", "apr|abr", "may", "jun"),
    *("jul", "aug|ago", "sep", "oct", "nov", "dec|dic"),
]
_MONTH = rf"\b(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATE = regex.compile(
    rf"""(?<!\d)(?:
          (?P<year>\d{{4}})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)
        | ^(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d)
        | {_DAY}[ -](?:de\ )?{_MONTH},?[ -](?:de\ )?(?P<year>\d{{4}})
        | {_MONTH}\ {_DAY},?\ (?P<year>\d{{4}})
    )(?!\d)""",
    regex.IGNORECASE | regex.VERBOSE,
)


def stated_date(text: str) -> str | None:
    """Return the first whole and unambiguous date in the text, in ISO 8601.

    The day stays the publisher's own, whatever its time zone, since "yesterday" in the article counts from there.
    """
    if match := _DATE.search(" ".join(text.split())):
        month = match["month"] or next(n for n, names in enumerate(_MONTHS, 1) if match["name"].lower() in names)
        with suppress(ValueError):
            return date(int(match["year"]), int(month), int(match["day"])).isoformat()
    return None
