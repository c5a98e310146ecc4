"""Parquet tables: one row a document coming in, one row a nugget going out."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from eventnugget.document import Document
from eventnugget.errors import InputError, needs_extra
from eventnugget.formats.input_file import RECORD_LIMIT, InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import as_text, find_field, to_document
from eventnugget.formats.tables.event_rows import OWN_COLUMNS, EventRows, event_rows
from eventnugget.formats.writing import Writing

_ROWS_READ_AT_ONCE = 256
_ROWS_IN_A_GROUP = 16_384


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    # A partitioned table keeps some of its columns in folder names, such as outlet=Reuters.
    folders = (folder.partition("=") for folder in file.id.split("/")[:-1])
    partition = {name: unquote(value) for name, equals, value in folders if equals}
    for number, row in enumerate(_records(file), 1):
        with reading.report.skippable():
            where = f"{file}, row {number}"
            # NaN is how pandas writes a missing number, and JSON has no such value.
            record = partition | {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in row.items()}
            for name in filter(None, (find_field(record, wanted) for wanted in reading.options.texts)):
                if record[name] is None:  # how an empty cell comes out of pandas
                    record[name] = ""
                if isinstance(text := record[name], str) and len(text) > RECORD_LIMIT:
                    raise InputError(f"{where}: a record of over {RECORD_LIMIT:,} characters; split it")
            yield to_document(record, where, f"{file.id}-{number}", reading)


def write(documents: Iterable[Document], path: Path, writing: Writing) -> None:
    arrow = _arrow()
    with event_rows(documents, writing) as rows:
        types = _column_types(rows)
        schema = arrow.schema(list(zip(map(_string, rows.columns), types, strict=True)))
        # Through a Python file, so that a full disk is an OSError with its number.
        with path.open("wb") as stream, arrow.parquet.ParquetWriter(stream, schema) as writer:
            for columns in _column_batches(rows):
                arrays = [
                    arrow.array(map(_string, values) if kind == arrow.string() else values, kind)
                    for values, kind in zip(columns, types, strict=True)
                ]
                writer.write_batch(arrow.record_batch(arrays, schema=schema))


def _arrow() -> Any:
    with needs_extra("parquet"):
        import pyarrow.parquet
    return pyarrow


def _records(file: InputFile) -> Iterator[dict[str, Any]]:
    arrow = _arrow()
    try:
        with file.open_binary() as stream:
            # Buffered, or a whole row group would be held: pandas puts a million rows in one.
            table = arrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            done = 0
            for batch in table.iter_batches(_ROWS_READ_AT_ONCE, use_threads=False):
                for record in batch.to_pylist():
                    done += 1
                    file.share_read = done / table.metadata.num_rows
                    yield record
    except (arrow.ArrowException, OSError, OverflowError, ValueError) as error:
        raise InputError(f"{file}: cannot be read as Parquet ({error}); export it again") from error


def _column_types(rows: EventRows) -> list[Any]:
    """The id and the user's columns get the one type that holds all their values, or else text."""
    arrow = _arrow()
    own = {"id": arrow.null(), "start": arrow.int64(), "end": arrow.int64(), "score": arrow.float64()}
    types = [own.get(name, arrow.string()) for name in OWN_COLUMNS]
    types += [arrow.null()] * (len(rows.columns) - len(types))
    kinds: dict[int, set[object]] = {n: set() for n, kind in enumerate(types) if kind == arrow.null()}
    for columns in _column_batches(rows):
        for number, seen in kinds.items():
            values = [value for value in columns[number] if value is not None]
            seen.update("long" if type(v) is int and abs(v) > 2**53 else type(v) for v in values)
            # Arrow would coerce other mixtures: round a long id to a float, or cut a time down to its date.
            is_exact = len(seen) < 2 or seen in ({int, float}, {int, "long"})
            types[number] = _widened(types[number], values) if is_exact else arrow.string()
    # Parquet has no empty struct, and a column with nothing in it is most often text.
    return [arrow.string() if kind == arrow.null() or "struct<>" in str(kind) else kind for kind in types]


def _widened(kind: Any, values: list[Any]) -> Any:
    arrow = _arrow()
    try:
        both = [arrow.schema([("_", each)]) for each in (kind, arrow.array(values).type)]
        return arrow.unify_schemas(both, promote_options="permissive").types[0]
    except (arrow.ArrowException, OverflowError, TypeError, ValueError):
        return arrow.string()


def _column_batches(rows: EventRows) -> Iterator[list[Sequence[Any]]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, _ROWS_IN_A_GROUP)):
        yield list(zip(*batch, strict=True))


def _string(value: object) -> str | None:
    if value is None:
        return None
    text = as_text(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
