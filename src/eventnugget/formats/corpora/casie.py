"""CASIE (Satyapanich, Ferraro and Finin 2020): one JSON file a document."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.records import parse_json
from eventnugget.formats.report import Report


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    with reading.report.skippable():
        record = parse_json(file.text(), str(file))
        try:
            document_id = PurePosixPath(record["sourcefile"]).stem if "sourcefile" in record else file.id
            if not reading.wants(document_id):
                return
            text, nuggets = record["content"], None
            if not isinstance(text, str):
                raise TypeError("content is not text")
            if reading.options.labels and "cyberevent" in record:
                events = [event for hopper in record["cyberevent"].get("hopper", []) for event in hopper["events"]]
                nuggets = verified(text, [_claim(event, file, reading.report) for event in events], reading.report)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{file}: not a CASIE annotation ({error!r}); check the file and --from") from error
        yield Document(
            document_id, text, nuggets, {"info": record["info"]} if "info" in record else {}, origin=str(file)
        )


def _claim(event: dict[str, Any], file: InputFile, report: Report) -> Claim:
    nugget, realis = event["nugget"], event.get("realis")
    if realis == "General":
        realis = "Generic"
        report.count("Realis 'General' read as Generic")
    report.count("Event arguments, which are not read", len(event.get("argument", [])))
    spans = [(nugget["startOffset"], nugget["endOffset"])]
    where = f"{file}, event {event.get('index')}"
    return Claim(where, spans, nugget["text"], f"{event['type']}.{event['subtype']}", realis)
