"""An article's own date, as exports spell it."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from eventnugget.text.dates.languages import LANGUAGES
from eventnugget.text.dates.phrases import normalized, parse

_LONGEST = 100
_YEAR_FIRST = re.compile(
    r"((?:1[5-9]|20)\d\d)(?:([-/.]) ?(\d\d?)\2 ?(\d\d?)(?!\d)|(\d\d)(\d\d)(?=t\d|\d{4}$|\d{6}$|$| ))"
)
_YEAR_LAST = re.compile(r"(?:[^\W\d]+\.?,? |\d\d?:[\d:]+,? )?(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_CLOCK = re.compile(
    r"(a las? |:)?(?<!\d)\d\d?:\d\d[\d:.]*( ?[ap]\.? ?m\b\.?)?( ?(?!de\b)[a-z]{1,5}\b)?( ?[+-]\d\d?(:?\d\d)?)?"
)
_REMARK = re.compile(r"^(published|updated|posted|publicado|actualizado)( on| el)?:? | \(\D*\)$")
_SHORT_WEEKDAY = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun|lun|mie|jue|vie|sab|dom|mar(?=\.?, \d+ [a-z]))[rs]{0,2}\b\.?"
)
_SHORT_YEAR = re.compile(r"^(\d\d? ?[^\W\d]+\.? ?|[^\W\d]+\.? \d\d?,? )(\d\d)\b(?! ?\d)")
_SPREADSHEET_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)


class Spelling(NamedTuple):
    """The day that a value means in each of the two orders. Both are None if it is no date."""

    day_first: date | None = None
    month_first: date | None = None

    @property
    def certain(self) -> date | None:
        """The day, unless the two orders give different ones."""
        return None if self.is_ambiguous else self.day_first or self.month_first

    @property
    def is_ambiguous(self) -> bool:
        return None not in self and self.day_first != self.month_first


def spelling_of(value: object) -> Spelling:
    """Read a date, a number or a text. A time keeps the day of its own zone."""
    if isinstance(value, date) and value == value:  # the missing date of pandas differs from itself
        return _either(value.date() if isinstance(value, datetime) else value)
    # The dates of NumPy and the periods of pandas are of other classes, and spell themselves in ISO 8601.
    return _read(text) if value is not None and len(text := str(value)) <= _LONGEST else Spelling()


@lru_cache(maxsize=1 << 12)
def _read(text: str) -> Spelling:
    text = _REMARK.sub("", normalized(text))
    if _NUMBER.fullmatch(text):
        text = text.removesuffix(".0")  # a column of whole numbers with gaps often becomes floats
    if match := _YEAR_FIRST.match(text):
        return _either(_day(match[1], match[3] or match[5], match[4] or match[6]))
    if match := _YEAR_LAST.match(text):
        first, _, second, year = match.groups()
        return Spelling(_day(_full_year(year), second, first), _day(_full_year(year), first, second))
    return _either(_counted(float(text)) if _NUMBER.fullmatch(text) else _in_words(text))


def _counted(number: float) -> date | None:
    """Read a spreadsheet's count of days, or Unix time in any unit from seconds to nanoseconds."""
    if 10_000 <= number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(int(number))
    seconds = (number / 1000**power for power in range(4))
    return next((_UNIX_EPOCH + timedelta(seconds=count) for count in seconds if 1e8 <= count < 5e9), None)


def _in_words(text: str) -> date | None:
    text = re.sub(r"[-/|·]", " ", _SHORT_WEEKDAY.sub("", _CLOCK.sub(" ", text)))
    text = _SHORT_YEAR.sub(lambda match: f"{match[1]} {_full_year(match[2])}", normalized(text).strip(", "))
    for language in LANGUAGES:
        if (phrase := parse(text, language)) and phrase.year and phrase.month and phrase.day:
            return _day(phrase.year, phrase.month, phrase.day)
    return None


def _full_year(year: str) -> str:
    """Two digits are read as POSIX does, which needs no clock: 69 is 1969, and 68 is 2068."""
    return year if len(year) > 2 else ("19" if year >= "69" else "20") + year


def _day(year: str | int, month: str | int, day: str | int) -> date | None:
    with suppress(ValueError):
        return date(int(year), int(month), int(day))
    return None


def _either(day: date | None) -> Spelling:
    return Spelling(day, day)
