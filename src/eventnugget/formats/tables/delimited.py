"""CSV and TSV, as spreadsheets and people save them."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.input_file import RECORD_LIMIT, InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import as_text, find_field, missing_field, to_document
from eventnugget.formats.tables.delimited_header import likeliest_header, without_empty_tail
from eventnugget.formats.tables.event_rows import event_rows
from eventnugget.formats.writing import Writing

_LINES_ABOVE_HEADER = 50
_FORMULA = regex.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = regex.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    csv.field_size_limit(RECORD_LIMIT)
    rows = _Rows(file, reading)
    header, names = rows.header.titles, rows.header.field_names
    texts = [find_field(names, name) for name in reading.options.texts]
    for number, (line, cells) in enumerate(rows, 1):
        with reading.report.skippable():
            file.checked("".join(cells), line)
            # An unquoted separator makes a row too long; an unquoted line break makes it stop in its text.
            where, is_text_last = file.at(line), texts == names[-1:]
            if is_text_last or len(cells) <= len(rows.header.cells):
                cells = without_empty_tail(cells, len(names))
            if len(cells) > len(names) or (len(cells) < len(names) and set(texts) & set(names[len(cells) - 1 :])):
                raise InputError(
                    f"{where}: {len(cells)} cells under a header of {len(names)}; "
                    "put double quotes around text that holds the separator or a line break"
                )
            cells += [""] * (len(names) - len(cells))
            record = {name: cell for name, title, cell in zip(names, header, cells, strict=True) if title or cell}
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
    def __init__(self, file: InputFile, reading: Reading) -> None:
        self._file, self._report = file, reading.report
        self._lines = file.unchecked_lines(newline="")
        self._ahead = deque(islice(self._lines, _LINES_ABOVE_HEADER))
        head, options = [line for _, line in self._ahead], reading.options
        self.header = header = likeliest_header(head, "\t,;|" if file.format == "tsv" else ",;\t|", options.texts[0])
        file.checked("".join(self._ahead.popleft()[1] for _ in range(header.lines_above + header.lines)), 1)
        if not header.filled:
            raise InputError(f"{file}: has no header; name the columns in the first row")
        for option, name in [*(("--text-field", name) for name in options.texts), ("--id-field", options.id_field)]:
            if name and not find_field(header.titles, name):
                raise missing_field(name, header.titles, option, file.at(header.lines_above + 1))
        above = sum(bool(line.strip(header.separator + " \r\n")) for line in head[: header.lines_above])
        self._report.count("Lines above a table's header, which are not read", above)
        self._separator = header.separator
        self._is_padded = head[header.lines_above].count(f"{header.separator} ") >= len(header.titles) - 1 > 0

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """The first line and the cells of each row of data."""
        header = self.header.titles
        while True:
            taken: list[tuple[int, str]] = []
            with self._report.skippable():
                cells = self._next_row(taken, len(header))
                if cells is None:
                    return
                stripped = without_empty_tail([cell.strip().removeprefix("\ufeff") for cell in cells])
                if stripped == header and len(header) > 1:
                    self._report.count("Repeats of a table's header, which are not read")
                elif stripped:
                    yield taken[0][0], cells

    def _take(self, taken: list[tuple[int, str]]) -> Iterator[str]:
        while line := self._ahead.popleft() if self._ahead else next(self._lines, None):
            taken.append(line)
            yield line[1]

    def _next_row(self, taken: list[tuple[int, str]], width: int) -> list[str] | None:
        reader = csv.reader(self._take(taken), delimiter=self._separator, strict=True, skipinitialspace=self._is_padded)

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


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = as_text(value)
    # An apostrophe makes a spreadsheet show the cell as text. A plain number is harmless, and must stay one.
    text = f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
    return text.replace("\0", "\ufffd")  # pandas ends a cell at NUL
