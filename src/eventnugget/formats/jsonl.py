"""JSON Lines, the native format."""

import json
from collections.abc import Iterable, Iterator

import regex

from eventnugget.document import Document
from eventnugget.formats.inputs import InputFile, Reading
from eventnugget.formats.outputs import Writing
from eventnugget.formats.records import parse_json, to_document, to_record

# Legal inside a JSON string, but some programs end a line at them and terminals obey them.
_UNSAFE = regex.compile("[\x7f-\x9f\u2028\u2029]")


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    filled = ((number, line) for number, line in file.unchecked_lines() if line.strip())
    for count, (number, line) in enumerate(filled, 1):
        with reading.report.skippable():
            where = file.at(number)
            # Files joined with `cat` have a byte-order mark at the start of each part.
            record = parse_json(file.checked(line, number).removeprefix("\ufeff"), where)
            yield to_document(record, where, f"{file.id}-{count}", reading)


def lines(documents: Iterable[Document], writing: Writing) -> Iterator[str]:
    for document in documents:
        line = json.dumps(to_record(document), ensure_ascii=False, default=str)
        yield _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"
