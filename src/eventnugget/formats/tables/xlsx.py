"""Excel workbooks."""

import datetime
import math
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.codec import free_name
from eventnugget.formats.documents.archives import check_zip
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import as_text, find_field
from eventnugget.formats.report import Report
from eventnugget.formats.tables.header import (
    ABOVE_HEADER,
    REPEATED_HEADER,
    ROWS_ABOVE_HEADER,
    Header,
    check_columns,
    likeliest_header,
    row_document,
    without_empty_tail,
)
from eventnugget.formats.tables.rows import Row, Table, encodable_text, table_of
from eventnugget.formats.writing import Writing

CELL_LIMIT = 25_000_000
"""The most cells that are read from a workbook, counting each sheet from A1 to its last filled row and column."""
TEXT_LIMIT = 500_000_000
"""The most bytes that its cells may hold, where a text that is stored once counts for each cell that shows it."""

# Excel's own limits.
_ROWS_IN_A_SHEET, _COLUMNS_IN_A_SHEET, _CHARACTERS_IN_A_CELL, _DIGITS = 1_048_576, 16_384, 32_767, 15
_FIRST_DAY = "1900-03-01"  # Excel's calendar starts in 1900, and wrongly gives that year a 29 February

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]+)(\d{1,10})["'][^<>]*(?<!/)>""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si\b")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>\s*(\d{1,10})""")
_ROWS_MEASURED, _NARROWEST, _WIDEST = 200, 8, 60


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    from python_calamine import CalamineError

    with reading.report.skippable():
        check_zip(file)
        _check_size(file)
        try:
            yield from _documents(file, reading)
        except CalamineError as error:
            raise InputError(f"{file}: cannot be read as a workbook ({error}); save it again as .xlsx") from error


def _documents(file: InputFile, reading: Reading) -> Iterator[Document]:
    sheets = _sheets_with_texts(file, reading)
    numbers, total, done = count(1), sum(sheet.total_height + 1 for sheet, _ in sheets), 0
    for sheet, header in sheets:
        for row, cells in islice(enumerate(_rows(sheet), 1), header.rows_above + 1, None):
            file.share_read = (done + row) / total
            if header.is_repeated_by(cells):
                reading.report.count(REPEATED_HEADER)
            elif without_empty_tail(cells):
                where, default_id = f"{file}, sheet {sheet.name!r}, row {row}", f"{file.id}-{next(numbers)}"
                record = _record(header, cells, reading)
                if len(sheets) > 1:
                    record.setdefault("sheet", sheet.name)
                with reading.report.skippable():
                    yield row_document(record, where, default_id, reading)
        done += sheet.total_height + 1


def _check_size(file: InputFile) -> None:
    """Calamine holds a sheet as a full grid, with a copy of each cell's text, so a small file could take gigabytes."""
    with file.open_binary() as binary, zipfile.ZipFile(binary) as archive:
        shared = b"".join(archive.read(name) for name in archive.namelist() if "sharedstrings" in name.lower())
        lengths = [len(string) for string in _SHARED_STRING.split(shared)[1:]]
        sizes = [_size(archive, member, lengths) for member in archive.infolist()]
    if (cells := sum(cells for cells, _ in sizes)) > CELL_LIMIT:
        raise InputError(
            f"{file}: its sheets span {cells:,} cells, and the limit is {CELL_LIMIT:,}; "
            "delete stray cells far from the table, or save it as CSV"
        )
    if sum(text for _, text in sizes) > TEXT_LIMIT:
        raise InputError(f"{file}: its cells hold over {TEXT_LIMIT:,} bytes of text; split it, or save it as CSV")


def _size(archive: zipfile.ZipFile, member: zipfile.ZipInfo, lengths: list[int]) -> tuple[int, int]:
    """Measure a sheet: the cells that it spans, and the bytes of the shared strings that they show."""
    columns, height, text, carried = set(), 0, 0, b""
    with archive.open(member) as part:
        while chunk := part.read(1 << 20):
            found = _FILLED_CELL.findall(carried + chunk)
            columns |= {letters for letters, _ in found}
            height = max([height, *(int(row) for _, row in found)])
            numbers = map(int, _SHARED_CELL.findall(carried + chunk))
            text += sum(lengths[number] for number in numbers if number < len(lengths))
            carried = chunk[-1000:]  # a tag may lie across two chunks
    widths = (sum((letter - 64) * 26**place for place, letter in enumerate(name.upper()[:-9:-1])) for name in columns)
    return height * max(widths, default=0), text


def _sheets_with_texts(file: InputFile, reading: Reading) -> list[tuple[Any, Header]]:
    """Find the visible sheets that have the text column, and count the others."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    options, report = reading.options, reading.report
    found, others = [], []
    with file.open_binary() as binary, CalamineWorkbook.from_filelike(binary) as workbook:
        for about in (about for about in workbook.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet):
            if about.visible != SheetVisibleEnum.Visible:
                report.count("Hidden sheets, which are not read")
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            first_rows = islice(_rows(sheet), ROWS_ABOVE_HEADER)
            head = [
                Header(n, ["" if cell is None else as_text(cell) for cell in row]) for n, row in enumerate(first_rows)
            ]
            header = likeliest_header(head, options.texts[0])
            if find_field(header.titles, options.texts[0]):
                found.append((sheet, header))
                report.count(ABOVE_HEADER, sum(bool(row.filled) for row in head[: header.rows_above]))
            elif sheet.height:
                others.append((sheet, header))
    if not found and not others:
        raise InputError(f"{file}: has no visible sheet with a table; name the columns in a sheet's first row")
    for sheet, header in found or [max(others, key=lambda other: other[0].height)]:
        check_columns(header.titles, options, f"{file}, sheet {sheet.name!r}, row {header.rows_above + 1}")
    report.count(f"Sheets with no column {options.texts[0]!r}, which are not read", len(others))
    return found


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Excel stores every number as a float, but an id of 7 must not become 7.0."""
    for row in sheet.iter_rows(empty_as_none=True):
        yield [int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**63 else cell for cell in row]


def _record(header: Header, cells: list[Any], reading: Reading) -> dict[str, Any]:
    """Name the cells of a row. Unlike in CSV, one beyond the header is no sign of damage, and is kept."""
    width = len(header.titles)
    record = header.record((cells + [None] * width)[:width])
    for number, cell in enumerate(cells[width:], width + 1):
        if cell is not None:
            record[free_name(name, record) if (name := f"column_{number}") in record else name] = cell
    for name in filter(None, (find_field(record, wanted) for wanted in reading.options.texts)):
        record[name] = None if record[name] is None else as_text(record[name])  # Excel takes "1984" for a number
    return record


def write(documents: Iterable[Document], path: Path, writing: Writing) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with table_of(documents, writing) as table, tempfile.TemporaryDirectory(dir=writing.scratch) as scratch:
        if len(table.columns) > _COLUMNS_IN_A_SHEET:
            raise InputError(f"the table has {len(table.columns):,} columns, too many for Excel; write CSV or Parquet")
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        try:
            with path.open("wb") as stream, Workbook(stream, options) as workbook:
                workbook.set_properties({"created": datetime.datetime(1980, 1, 1)})  # equal results are equal files
                _Sheets(workbook, table, writing.report).fill()
        except FileCreateError as error:
            raise error.args[0] from error  # the OSError that it wraps, such as a full disk


class _Sheets:
    """Writes a table to a workbook, on as many sheets as its rows need."""

    def __init__(self, workbook: Any, table: Table, report: Report) -> None:
        self._workbook, self._table, self._report = workbook, table, report
        self._bold = workbook.add_format({"bold": True})
        self._day = workbook.add_format({"num_format": "yyyy-mm-dd", "align": "left"})
        self._moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss", "align": "left"})

    def fill(self) -> None:
        columns, rows = self._table.columns, iter(self._table)
        for number in count(1):
            first = list(islice(rows, min(_ROWS_MEASURED, _ROWS_IN_A_SHEET - 1)))
            if number > 1 and not first:
                break
            sheet = self._workbook.add_worksheet("events" if number == 1 else f"events {number}")
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(columns):
                sheet.set_column(column, column, _width(name, [row[column] for row in first]))
                sheet.write_string(0, column, _text(name, "the name of a column"), self._bold)
            last = 0
            for last, row in enumerate(islice(chain(first, rows), _ROWS_IN_A_SHEET - 1), 1):
                self._write_row(sheet, last, row)
            sheet.autofilter(0, 0, last, len(columns) - 1)
            self._report.count("Further sheets, for the rows past Excel's limit", number > 1)

    def _write_row(self, sheet: Any, number: int, row: Row) -> None:
        """Each kind of value has its own call, because XlsxWriter's `write` makes formulas and links of text."""
        for column, (name, value) in enumerate(zip(self._table.columns, row, strict=True)):
            if value is None or (isinstance(value, str) and not value):
                continue
            if name == "event_date" and len(value) == len(_FIRST_DAY):
                value = datetime.date.fromisoformat(value)
            if isinstance(value, bool):
                sheet.write_boolean(number, column, value)
            elif _fits_a_number(value):
                sheet.write_number(number, column, float(value))
            elif isinstance(value, datetime.datetime) and value.isoformat() >= _FIRST_DAY:
                self._report.count("Times written without their zone, which Excel cannot hold", bool(value.tzinfo))
                sheet.write_datetime(number, column, value.replace(tzinfo=None), self._moment)
            elif isinstance(value, datetime.date) and value.isoformat() >= _FIRST_DAY:
                sheet.write_datetime(number, column, value, self._day)
            else:
                sheet.write_string(number, column, _text(value, f"document {row[0]!r}: its {name!r}"))


def _fits_a_number(value: object) -> bool:
    """Excel would round a longer number, such as a tweet's id, so that is written as text."""
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= _DIGITS
    return abs(value) < 10**_DIGITS if isinstance(value, int) else type(value) is float and math.isfinite(value)


def _text(value: object, what: str) -> str:
    text = encodable_text(value)
    if len(text) > _CHARACTERS_IN_A_CELL // 2 and len(text.encode("utf-16-le")) // 2 > _CHARACTERS_IN_A_CELL:
        raise InputError(
            f"{what} is longer than the {_CHARACTERS_IN_A_CELL:,} characters that an Excel cell holds; "
            "write CSV or Parquet"
        )
    return text


def _width(name: str, values: Sequence[object]) -> int:
    """Fit nine in ten of the first values, and the title with its filter button."""
    lengths = sorted(len(as_text(value)) for value in values if value is not None and not isinstance(value, float))
    usual = lengths[len(lengths) * 9 // 10] if lengths else 0
    return min(max(usual + 2, len(name) + 4, _NARROWEST), _WIDEST)
