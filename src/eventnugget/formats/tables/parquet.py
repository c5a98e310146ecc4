"""Parquet files, and folders of them as Hive and Spark write them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from eventnugget.document import Document
from eventnugget.errors import InputError, needs_extra
from eventnugget.formats.codec import ExactNumber
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report
from eventnugget.formats.tables.header import row_document
from eventnugget.formats.tables.rows import Table, encodable_text, table_of
from eventnugget.formats.writing import Writing

_ROWS_READ_AT_ONCE = 256
_ROWS_IN_A_GROUP = 16_384
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"-?[0-9]{1,10}")

_Kinds = defaultdict[tuple[object, ...], set[object]]
"""For each place inside a column's values, as a path of keys, the kinds of value that were seen there."""


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    texts = reading.once(_text_partitions)
    partition = {name: value if value is None or name in texts else int(value) for name, value in _partition(file)}
    with reading.report.skippable():  # a damaged file
        for number, row in enumerate(_records(file, reading.report), 1):
            # NaN is how pandas writes a missing number.
            record = partition | {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in row.items()}
            with reading.report.skippable():
                yield row_document(record, f"{file}, row {number}", f"{file.id}-{number}", reading, has_nuggets=True)


def write(documents: Iterable[Document], path: Path, writing: Writing) -> None:
    arrow = _arrow()
    with table_of(documents, writing) as table:
        types = _column_types(table)
        schema = arrow.schema(list(zip(map(encodable_text, table.columns), types, strict=True)))
        # Through a Python file, so that a full disk is an OSError with its number.
        with path.open("wb") as stream, arrow.parquet.ParquetWriter(stream, schema) as writer:
            for columns in _column_batches(table):
                arrays = [
                    arrow.array(map(_string, values) if kind == arrow.string() else values, kind)
                    for values, kind in zip(columns, types, strict=True)
                ]
                writer.write_batch(arrow.record_batch(arrays, schema=schema))


def _arrow() -> Any:
    with needs_extra("parquet"):
        import pyarrow.parquet
    return pyarrow


def _partition(file: InputFile) -> Iterator[tuple[str, str | None]]:
    """A partitioned table keeps some of its columns in folder names, such as outlet=Reuters."""
    for name, equals, value in (folder.partition("=") for folder in file.id.split("/")[:-1]):
        if equals:
            yield unquote(name), None if value == _NULL_PARTITION else unquote(value)


def _text_partitions(reading: Reading) -> set[str]:
    """As in `pyarrow.dataset`, a partition column holds numbers if all its values fit 32 bits, and otherwise text."""
    return {
        name
        for file in reading.files
        for name, value in _partition(file)
        if value is not None and not (_INTEGER.fullmatch(value) and -(2**31) <= int(value) < 2**31)
    }


def _records(file: InputFile, report: Report) -> Iterator[dict[str, Any]]:
    arrow = _arrow()
    try:
        with file.open_binary() as stream:
            # Buffered, or a whole row group would be held: pandas puts a million rows in one.
            # As nanoseconds, an INT96 time before 1677 or after 2262 would wrap around.
            table = arrow.parquet.ParquetFile(
                stream, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            done = 0
            for batch in table.iter_batches(_ROWS_READ_AT_ONCE, use_threads=False):
                columns = [_python_values(column, report) for column in batch.columns]
                for row in zip(*columns, strict=True):
                    done += 1
                    file.share_read = done / table.metadata.num_rows
                    yield dict(zip(batch.schema.names, row, strict=True))
    except (arrow.ArrowException, OSError, OverflowError, ValueError) as error:
        raise InputError(f"{file}: cannot be read as Parquet ({error}); export it again") from error


def _python_values(column: Any, report: Report) -> Any:
    """Python's times end at the microsecond. Left to itself, Arrow needs pandas for finer ones."""
    kind = _in_microseconds(column.type)
    if kind == column.type:
        return column.to_pylist()
    coarse = column.cast(kind, safe=False)
    restored = coarse.cast(column.type)
    cut = 0 if restored.equals(column) else sum(not a.equals(b) for a, b in zip(restored, column, strict=True))
    report.count("Values whose times were cut from nanoseconds to microseconds", cut)
    return coarse.to_pylist()


def _in_microseconds(kind: Any) -> Any:
    arrow = _arrow()
    if "[ns" not in str(kind):
        return kind
    if arrow.types.is_timestamp(kind):
        return arrow.timestamp("us", kind.tz)
    if arrow.types.is_time(kind):
        return arrow.time64("us")
    if arrow.types.is_duration(kind):
        return arrow.duration("us")
    if arrow.types.is_struct(kind):
        return arrow.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if arrow.types.is_map(kind):
        return arrow.map_(_in_microseconds(kind.key_type), _in_microseconds(kind.item_type))
    if arrow.types.is_fixed_size_list(kind):
        return arrow.list_(_in_microseconds(kind.value_type), kind.list_size)
    return arrow.large_list(_in_microseconds(kind.value_type))


def _column_types(table: Table) -> list[Any]:
    """Give the id, and each of the user's columns, the one type that holds all its values, or else text."""
    arrow = _arrow()
    ours: dict[type | None, Any] = {int: arrow.int64(), float: arrow.float64(), str: arrow.string(), None: arrow.null()}
    types = [ours[table.types.get(name)] for name in table.columns]
    kinds: dict[int, _Kinds] = {n: defaultdict(set) for n, kind in enumerate(types) if kind == arrow.null()}
    for columns in _column_batches(table):
        for number, seen in kinds.items():
            values = [value for value in columns[number] if value is not None]
            _note_kinds(values, seen)
            types[number] = _widened(types[number], values) if all(map(_is_exact, seen.values())) else arrow.string()
    # Parquet has no empty struct, and a column with nothing in it is most often text.
    return [arrow.string() if kind == arrow.null() or "struct<>" in str(kind) else kind for kind in types]


def _note_kinds(values: Iterable[object], seen: _Kinds, path: tuple[object, ...] = ()) -> None:
    for value in values:
        if value is not None:
            seen[path].add("long" if type(value) is int and abs(value) > 2**53 else type(value))
        if isinstance(value, dict):
            for key, item in value.items():
                _note_kinds([item], seen, (*path, key))
        elif isinstance(value, list):
            _note_kinds(value, seen, (*path, None))


def _is_exact(kinds: set[object]) -> bool:
    """Arrow would coerce other mixtures: round a long id to a float, or cut a time down to its date."""
    return ExactNumber not in kinds and (len(kinds) < 2 or kinds in ({int, float}, {int, "long"}))


def _widened(kind: Any, values: list[Any]) -> Any:
    arrow = _arrow()
    try:
        both = [arrow.schema([("_", each)]) for each in (kind, arrow.array(values).type)]
        return arrow.unify_schemas(both, promote_options="permissive").types[0]
    except (arrow.ArrowException, OverflowError, TypeError, ValueError):
        return arrow.string()


def _column_batches(table: Table) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(table)
    while batch := list(islice(remaining, _ROWS_IN_A_GROUP)):
        yield list(zip(*batch, strict=True))


def _string(value: object) -> str | None:
    return None if value is None else encodable_text(value)
