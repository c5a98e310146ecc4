"""CASIE (Satyapanich, Ferraro and Finin 2020): one JSON file a document."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.claims import ArgumentClaim, Claim, Phrase, verified
from eventnugget.formats.codec import loads
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    with reading.report.skippable():
        record = loads(file.text(), str(file))
        try:
            document_id = PurePosixPath(record["sourcefile"]).stem if "sourcefile" in record else file.id
            if not reading.wants(document_id):
                return
            text, nuggets = record["content"], None
            if not isinstance(text, str):
                raise TypeError("content is not text")
            if reading.options.labels and "cyberevent" in record:
                claims = [
                    _claim(event, f"e{number}", file, reading.report)
                    for number, hopper in enumerate(record["cyberevent"].get("hopper", []), 1)
                    for event in hopper["events"]
                ]
                nuggets = verified(text, claims, reading.report)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{file}: not a CASIE annotation ({error!r}); check the file and --from") from error
        yield Document(
            document_id, text, nuggets, {"info": record["info"]} if "info" in record else {}, origin=str(file)
        )


def _claim(event: dict[str, Any], hopper: str, file: InputFile, report: Report) -> Claim:
    realis = event.get("realis")
    if realis == "General":
        realis = "Generic"
        report.count("Realis 'General' read as Generic")
    return Claim(
        f"{file}, event {event.get('index')}",
        *_phrase(event["nugget"]),
        f"{event['type']}.{event['subtype']}",
        realis,
        event=hopper,
        arguments=[ArgumentClaim(each["role"]["type"], _phrase(each)) for each in event.get("argument", [])],
    )


def _phrase(annotation: dict[str, Any]) -> Phrase:
    return Phrase([(annotation["startOffset"], annotation["endOffset"])], annotation["text"])
