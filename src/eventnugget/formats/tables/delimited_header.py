"""Finding the header of a CSV or TSV file, and with it the separator."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import NamedTuple

import regex

_COLUMN_NAME = regex.compile(r"\p{L}[\w.:/()-]*( [\p{L}(#][\w.:/()-]*){0,2}")


class Header(NamedTuple):
    """One of the file's first rows, under one separator."""

    lines_above: int = 0
    lines: int = 0
    separator: str = ","
    cells: Sequence[str] = ()

    @property
    def titles(self) -> list[str]:
        return without_empty_tail([cell.strip() for cell in self.cells])

    @property
    def filled(self) -> int:
        return sum(map(bool, self.titles))

    @property
    def is_plausible(self) -> bool:
        return self.filled > 1 and all(_COLUMN_NAME.fullmatch(title) for title in self.titles if title)

    @property
    def field_names(self) -> list[str]:
        """A name for every column, also for those whose title is empty or repeated."""
        names: dict[str, None] = {}
        for number, title in enumerate(self.titles, 1):
            name = title or f"column_{number}"
            while name in names:
                name = f"{name}_{number}"
            names[name] = None
        return list(names)


def likeliest_header(lines: list[str], separators: str, text_field: str) -> Header:
    """The first row that names the text field or, for the message that it is missing, the best guess."""
    rows = list(_candidates(lines, separators))
    naming = [row for row in rows if text_field.strip().casefold() in map(str.casefold, row.titles)]
    if not naming:
        filled = (row for row in rows if row.filled)
        return max(filled, key=lambda row: (row.is_plausible, row.filled > 1), default=Header())
    found = min(naming, key=lambda row: row.filled == 1)  # a row of one cell may be a title
    above = (row for row in rows if row.lines_above < found.lines_above and row.separator == found.separator)
    # Below a header at least as wide, it is a row of data in which some cell says "text".
    return next((row for row in above if row.is_plausible and row.filled >= found.filled > 1), found)


def without_empty_tail(cells: list[str], least: int = 0) -> list[str]:
    while len(cells) > least and not cells[-1].strip():
        cells.pop()
    return cells


def _candidates(lines: list[str], separators: str) -> Iterator[Header]:
    for position, separator in product(range(len(lines)), separators):
        with suppress(csv.Error):
            reader = csv.reader(islice(lines, position, None), delimiter=separator, skipinitialspace=True)
            cells = next(reader)
            yield Header(position, reader.line_num, separator, cells)
