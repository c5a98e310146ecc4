"""CSV and TSV, as spreadsheets and people save them."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import NamedTuple

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.event_rows import event_rows
from eventnugget.formats.inputs import RECORD_LIMIT, InputFile, Reading
from eventnugget.formats.outputs import Writing
from eventnugget.formats.records import as_text, find_field, missing_field, to_document

_LINES_ABOVE_HEADER = 50
_COLUMN_NAME = regex.compile(r"\p{L}[\w.:/()-]*( [\p{L}(#][\w.:/()-]*){0,2}")
_FORMULA = regex.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = regex.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    csv.field_size_limit(RECORD_LIMIT)
    rows = _Rows(file)
    header = rows.find_header(reading)
    names = _field_names(header)
    texts = [find_field(names, name) for name in reading.options.texts]
    for number, (line, cells) in enumerate(rows.below(header, reading), 1):
        with reading.report.skippable():
            file.checked("".join(cells), line)
            # An unquoted separator makes a row too long; an unquoted line break makes it stop in its text.
            where, is_text_last = file.at(line), texts == names[-1:]
            if is_text_last or len(cells) <= rows.header_width:
                cells = _without_empty_tail(cells, len(names))
            if len(cells) > len(names) or (
                len(cells) < len(names) and set(texts) & set(names[len(cells) - 1 :])
            ):
                raise InputError(
                    f"{where}: {len(cells)} cells under a header of {len(names)}; "
                    "put double quotes around text that holds the separator or a line break"
                )
            cells += [""] * (len(names) - len(cells))
            record = {
                name: cell for name, title, cell in zip(names, header, cells, strict=True) if title or cell
            }
            yield to_document(record, where, f"{file.id}-{number}", reading, has_nuggets=False)


def lines(documents: Iterable[Document], writing: Writing, *, separator: str = ",") -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator)

    def line(values: Iterable[object]) -> str:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(map(_cell, values))
        return buffer.getvalue()

    with event_rows(documents, writing) as rows:
        yield "\ufeff" + line(rows.columns)  # without the mark, Excel does not take the file for UTF-8
        yield from map(line, rows)


class _Split(NamedTuple):
    """One way to read one of the file's first rows."""

    position: int = 0
    length: int = 0
    separator: str = ","
    cells: tuple[str, ...] = ()

    @property
    def titles(self) -> list[str]:
        return _without_empty_tail([cell.strip() for cell in self.cells], 0)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.titles))

    @property
    def looks_like_a_header(self) -> bool:
        return self.filled > 1 and all(_COLUMN_NAME.fullmatch(title) for title in self.titles if title)


def _splits(head: list[str], separators: str) -> Iterator[_Split]:
    for position, separator in product(range(len(head)), separators):
        with suppress(csv.Error):
            reader = csv.reader(islice(head, position, None), delimiter=separator, skipinitialspace=True)
            cells = tuple(next(reader))
            yield _Split(position, reader.line_num, separator, cells)


def _likeliest_header(splits: list[_Split], text_field: str) -> _Split:
    """The first row that names the text field or, for the message that it is missing, the best guess."""
    naming = [split for split in splits if text_field.strip().casefold() in map(str.casefold, split.titles)]
    # A row of one cell may be a title, so a wider one is preferred.
    for split in sorted(naming, key=lambda split: split.filled == 1):
        above = (
            other
            for other in splits
            if other.position < split.position and other.separator == split.separator
        )
        # Below a header at least as wide, this is a row of data in which some cell says "text".
        return next((o for o in above if o.looks_like_a_header and o.filled >= split.filled > 1), split)
    filled = (split for split in splits if split.filled)
    return max(filled, key=lambda split: (split.looks_like_a_header, split.filled > 1), default=_Split())


class _Rows:
    def __init__(self, file: InputFile) -> None:
        self._file, self._lines = file, file.unchecked_lines(newline="")
        self._ahead = deque(islice(self._lines, _LINES_ABOVE_HEADER))
        self._separators = "\t,;|" if file.format == "tsv" else ",;\t|"
        self._separator, self._is_padded, self.header_width = ",", False, 0

    def find_header(self, reading: Reading) -> list[str]:
        """Read past the header, and take from it how the file is separated."""
        wanted, options = reading.options.texts, reading.options
        head = [line for _, line in self._ahead]
        found = _likeliest_header(list(_splits(head, self._separators)), wanted[0])
        position, length, self._separator, header = (
            found.position,
            found.length,
            found.separator,
            found.titles,
        )
        self.header_width = len(found.cells)
        self._is_padded = len(header) > 1 and head[position].count(f"{self._separator} ") >= len(header) - 1
        where = self._file.at(position + 1)
        self._file.checked("".join(head[: position + length]), 1)
        if not any(header):
            raise InputError(f"{self._file}: has no header; name the columns in the first row")
        for option, name in [*(("--text-field", name) for name in wanted), ("--id-field", options.id_field)]:
            if name and not find_field(header, name):
                raise missing_field(name, header, option, where)
        titles = sum(bool(line.strip(self._separators + " \r\n")) for line in head[:position])
        reading.report.count("Lines above a table's header, which are not read", titles)
        for _ in range(position + length):
            self._ahead.popleft()
        return header

    def below(self, header: list[str], reading: Reading) -> Iterator[tuple[int, list[str]]]:
        while True:
            taken: list[tuple[int, str]] = []
            with reading.report.skippable():
                cells = self._next_row(taken, len(header))
                if cells is None:
                    return
                stripped = _without_empty_tail([cell.strip().removeprefix("\ufeff") for cell in cells], 0)
                if stripped == header and len(header) > 1:
                    reading.report.count("Repeats of a table's header, which are not read")
                elif stripped:
                    yield taken[0][0], cells

    def _take(self, taken: list[tuple[int, str]]) -> Iterator[str]:
        while line := self._ahead.popleft() if self._ahead else next(self._lines, None):
            taken.append(line)
            yield line[1]

    def _next_row(self, taken: list[tuple[int, str]], width: int) -> list[str] | None:
        reader = csv.reader(
            self._take(taken), delimiter=self._separator, strict=True, skipinitialspace=self._is_padded
        )

        def is_whole_tsv_row(line: str) -> bool:
            return self._separator == "\t" and line.count("\t") == width - 1 and not line.startswith("\t")

        # TSV is often written with no quoting at all, and then a quotation mark is only text.
        try:
            cells = next(reader, None)
            if len(taken) < 2 or width < 2 or not all(is_whole_tsv_row(line) for _, line in taken):
                return cells
        except csv.Error as error:
            number, line = taken[0]
            if not is_whole_tsv_row(line):
                self._ahead.extendleft(reversed(taken[1:]))
                self._file.checked(line, number)
                raise InputError(
                    f"{self._file.at(number)}: a quoted cell does not end properly ({error}); "
                    'close it, and write a quotation mark inside it as ""'
                ) from error
        self._ahead.extendleft(reversed(taken[1:]))
        return taken[0][1].rstrip("\r\n").split("\t")


def _without_empty_tail(cells: list[str], least: int) -> list[str]:
    while len(cells) > least and not cells[-1].strip():
        cells.pop()
    return cells


def _field_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, title in enumerate(header, 1):
        name = title or f"column_{number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = as_text(value)
    # An apostrophe makes a spreadsheet show the cell as text. A plain number is harmless, and must stay one.
    text = f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
    return text.replace("\0", "\ufffd")  # pandas ends a cell at NUL
