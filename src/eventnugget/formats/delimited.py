"""CSV and TSV, as spreadsheets and people save them."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.event_rows import event_rows
from eventnugget.formats.inputs import RECORD_LIMIT, InputFile, Reading
from eventnugget.formats.outputs import Writing
from eventnugget.formats.records import as_text, find_field, missing_field, to_document

_LINES_ABOVE_HEADER = 50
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
            where, cells = file.at(line), _without_empty_tail(cells, len(names))
            # An unquoted separator makes a row too long; an unquoted line break makes it stop in its text.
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


class _Rows:
    def __init__(self, file: InputFile) -> None:
        self._file, self._lines = file, file.unchecked_lines(newline="")
        self._ahead = deque(islice(self._lines, _LINES_ABOVE_HEADER))
        self._separators = "\t,;|" if file.format == "tsv" else ",;\t|"
        self._separator = self._separators[0]

    def find_header(self, reading: Reading) -> list[str]:
        """The first row that names the text field under some separator, which is then the file's."""
        wanted, options = reading.options.texts, reading.options
        head = [line for _, line in self._ahead]
        splits = []
        for position in range(len(head)):
            for separator in self._separators:
                with suppress(csv.Error):
                    reader = csv.reader(
                        islice(head, position, None), delimiter=separator, skipinitialspace=True
                    )
                    cells = _without_empty_tail([cell.strip() for cell in next(reader)], 0)
                    splits.append((position, reader.line_num, separator, cells))
        naming = [split for split in splits if wanted[0].strip().casefold() in map(str.casefold, split[3])]
        # A row of one cell may be a title, so it is the header only if there is no wider one.
        chosen = next((split for split in naming or splits if sum(map(bool, split[3])) > 1), None)
        position, length, self._separator, header = chosen or next(iter(naming or splits), (0, 0, ",", []))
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
                try:
                    cells = next(csv.reader(self._take(taken), delimiter=self._separator, strict=True), None)
                except csv.Error as error:
                    self._ahead.extendleft(reversed(taken[1:]))
                    cells = self._unquoted(*taken[0], len(header), error)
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

    def _unquoted(self, number: int, line: str, width: int, error: csv.Error) -> list[str]:
        """TSV is often written with no quoting at all, and then a quotation mark is only text."""
        cells = self._file.checked(line, number).rstrip("\r\n").split(self._separator)
        if self._separator == "\t" and len(cells) == width:
            return cells
        raise InputError(
            f"{self._file.at(number)}: a quoted cell does not end properly ({error}); "
            'close it, and write a quotation mark inside it as ""'
        ) from error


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
