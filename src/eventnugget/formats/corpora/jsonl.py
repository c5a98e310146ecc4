"""JSON Lines, the native format."""

from collections.abc import Iterable, Iterator
from itertools import chain

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.codec import dumps, loads, nugget_record
from eventnugget.formats.corpora.json_records import JsonRecords, Value
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import record_without_nuggets
from eventnugget.formats.report import Report
from eventnugget.formats.writing import Writing

_PART = 1 << 16


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    return JsonRecords(file, reading, _values).documents()


def _values(file: InputFile, report: Report) -> Iterator[Value]:
    filled = ((number, line) for number, line in file.unchecked_lines() if line.strip())
    for count, (number, line) in enumerate(filled, 1):
        with report.skippable():
            where = file.at(number)
            if count == 1 and line.lstrip().startswith("["):
                raise InputError(f"{where}: a JSON array, not JSON Lines; give --from json")
            # Files joined with `cat` have a byte-order mark at the start of each part.
            yield Value(count, where, loads(file.checked(line, number).removeprefix("\ufeff"), where))


def lines(documents: Iterable[Document], writing: Writing) -> Iterator[str]:
    return chain.from_iterable(map(line, documents))


def line(document: Document) -> Iterator[str]:
    """Write a document's line in parts, so that a long document is not held several times over."""
    fields = record_without_nuggets(document)
    yield f'{{"id": {dumps(fields.pop("id"))}, "text": "'
    text = fields.pop("text")
    yield from (dumps(text[start : start + _PART])[1:-1] for start in range(0, len(text), _PART))
    yield '"' + "".join(f", {dumps(str(key))}: {dumps(value)}" for key, value in fields.items())
    if document.nuggets is not None:
        yield ', "nuggets": ['
        yield from (", " * bool(n) + dumps(nugget_record(each)) for n, each in enumerate(document.nuggets))
        yield "]"
    yield "}\n"
