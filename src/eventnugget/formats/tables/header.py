"""What the readers of tables share: finding the header, and making a document of a row below it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.input_file import RECORD_LIMIT
from eventnugget.formats.reading import Reading, ReadOptions
from eventnugget.formats.records import find_field, missing_field, to_document

ROWS_ABOVE_HEADER = 50
"""A header is looked for in this many of a table's first rows."""
ABOVE_HEADER = "Lines above a table's header, which are not read"
REPEATED_HEADER = "Repeats of a table's header, which are not read"

_COLUMN_NAME = regex.compile(r"\p{L}[\w.:/()-]*( [\p{L}(#][\w.:/()-]*){0,2}")
Cell = TypeVar("Cell")


@dataclass(frozen=True)
class Header:
    """One of a table's first rows, which may be its header."""

    rows_above: int = 0
    cells: Sequence[str] = ()
    separator: str = ","
    """In a text file, the separator that gives these cells."""
    lines: int = 0
    """In a text file, how many lines these cells take."""

    @cached_property
    def titles(self) -> list[str]:
        return without_empty_tail([cell.strip() for cell in self.cells])

    @property
    def filled(self) -> int:
        return sum(map(bool, self.titles))

    @property
    def is_plausible(self) -> bool:
        return self.filled > 1 and all(_COLUMN_NAME.fullmatch(title) for title in self.titles if title)

    @cached_property
    def field_names(self) -> list[str]:
        """Every column gets a name, also one whose title is empty or repeated."""
        names: dict[str, None] = {}
        for number, title in enumerate(self.titles, 1):
            name = title or f"column_{number}"
            while name in names:
                name = f"{name}_{number}"
            names[name] = None
        return list(names)

    def is_repeated_by(self, cells: Sequence[object]) -> bool:
        """Say whether a row is this header again, as where two exports were joined."""
        titles = (cell.strip().removeprefix("\ufeff") if isinstance(cell, str) else cell for cell in cells)
        return len(self.titles) > 1 and without_empty_tail([title or "" for title in titles]) == self.titles

    def record(self, cells: Sequence[object]) -> dict[str, Any]:
        """Name the cells of a row. A column with no title is left out where it is empty."""
        named = zip(self.field_names, self.titles, cells, strict=True)
        return {name: cell for name, title, cell in named if title or cell not in (None, "")}


def likeliest_header(rows: Iterable[Header], text_field: str) -> Header:
    """Choose the first row that names the text field or, for the message that it is missing, the best guess."""
    rows = list(rows)
    naming = [row for row in rows if text_field.strip().casefold() in map(str.casefold, row.titles)]
    if not naming:
        filled = (row for row in rows if row.filled)
        return max(filled, key=lambda row: (row.is_plausible, row.filled > 1), default=Header())
    found = min(naming, key=lambda row: row.filled == 1)  # a row of one cell may be a title
    above = (row for row in rows if row.rows_above < found.rows_above and row.separator == found.separator)
    # Below a header at least as wide, it is a row of data in which some cell says "text".
    return next((row for row in above if row.is_plausible and row.filled >= found.filled > 1), found)


def check_columns(
    columns: Sequence[str], options: ReadOptions, where: str, spelt: tuple[str, str] = ("--text-field", "--id-field")
) -> None:
    """Refuse a table that lacks its text or id column. `spelt` is how the user gives those two options."""
    if not any(columns):
        raise InputError(f"{where}: has no header; name the columns in the first row")
    for option, name in [*((spelt[0], name) for name in options.texts), (spelt[1], options.id_field)]:
        if name and not find_field(columns, name):
            raise missing_field(name, columns, option, where)


def row_document(
    record: dict[str, Any], where: str, default_id: str, reading: Reading, *, has_nuggets: bool = False
) -> Document:
    """Make a document of a row of typed cells, where an empty text is a missing value."""
    for name in filter(None, (find_field(record, wanted) for wanted in reading.options.texts)):
        if record[name] is None:
            record[name] = ""
        if isinstance(text := record[name], str) and len(text) > RECORD_LIMIT:
            raise InputError(f"{where}: a record of over {RECORD_LIMIT:,} characters; split it")
    return to_document(record, where, default_id, reading, has_nuggets=has_nuggets)


def without_empty_tail(cells: list[Cell], least: int = 0) -> list[Cell]:
    while len(cells) > least and (cells[-1] is None or not str(cells[-1]).strip()):
        cells.pop()
    return cells
