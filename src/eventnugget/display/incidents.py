"""A document's incidents as the data from which a page draws its table and its timeline."""

from bisect import bisect_left
from calendar import isleap, monthrange
from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

import regex

from eventnugget.display.plain import one_line
from eventnugget.document import Document
from eventnugget.formats.tables.incidents import Incident, incidents

_EPOCH = date(1970, 1, 1)
_TWO_UNITS = regex.compile(r"[\U00010000-\U0010ffff]")
_LEFT_OUT = regex.compile(r"\r(?=\n)")


def incident_rows(document: Document, article_date: date | None) -> list[dict[str, Any]]:
    """Describe each happening as a row of the table. To keep the page small, a row has no keys for empty cells."""
    in_page, rows = _page_offsets(document.text), []
    for incident in incidents(document, per="event", date=article_date):
        cells = {
            "type": incident.type,
            "date": incident.event_date,
            "trigger": one_line(incident.trigger),
            **{
                name: one_line("; ".join(getattr(incident, name)))
                for name in ("who", "whom", "where", "when", "details")
            },
            "realis": incident.realis,
            "mentions": len(incident.mentions),
            "score": incident.score,
            "days": _days(incident.event_date or (article_date.isoformat() if article_date else None)),
            "spans": [(in_page(start), in_page(end), *what) for start, end, *what in dict.fromkeys(_spans(incident))],
        }
        rows.append({name: value for name, value in cells.items() if value not in (None, "")})
    return rows


def _spans(incident: Incident) -> Iterator[tuple[int, int, str, str]]:
    """List what choosing the incident marks in the text, each with its kind and its role."""
    for mention in incident.mentions:
        yield from ((start, end, "mention", "") for start, end in mention.spans)
        for argument in mention.arguments or ():
            yield argument.start, argument.end, "argument", one_line(argument.role)
            if referent := argument.refers_to:
                yield referent.start, referent.end, "referent", one_line(f"= {argument.text}")


def _page_offsets(text: str) -> Callable[[int], int]:
    """Map offsets to a browser's, which count an emoji twice and do not count the CR of a CRLF."""
    doubled, left_out = ([match.start() for match in pattern.finditer(text)] for pattern in (_TWO_UNITS, _LEFT_OUT))
    return lambda offset: offset + bisect_left(doubled, offset) - bisect_left(left_out, offset)


def _days(iso: str | None) -> tuple[int, int] | None:
    """Give the first and last day of an ISO year, month, week or day, counted from 1970 as JavaScript does."""
    if not iso:
        return None
    year, *rest = iso.split("-")
    if not rest:
        first, length = date(int(year), 1, 1), 365 + isleap(int(year))
    elif rest[0].startswith("W"):
        first, length = date.fromisoformat(iso), 7
    elif len(rest) == 1:
        first, length = date(int(year), int(rest[0]), 1), monthrange(int(year), int(rest[0]))[1]
    else:
        first, length = date.fromisoformat(iso), 1
    return (first - _EPOCH).days, (first - _EPOCH).days + length - 1
