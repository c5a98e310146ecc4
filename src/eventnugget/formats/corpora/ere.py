"""Rich ERE XML: event mentions that point into a source file."""

import io
from collections.abc import Iterator
from dataclasses import replace
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl, Locator

import defusedxml.sax

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.claims import Claim, verified
from eventnugget.formats.corpora.sources import source_of
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    with reading.report.skippable():
        mentions = _Mentions(file, reading.report)
        try:
            defusedxml.sax.parse(io.StringIO(file.text()), mentions)
        except SAXParseException as error:
            where = file.at(error.getLineNumber() or 1)
            raise InputError(f"{where}: not well-formed XML ({error.getMessage()}); mend it") from error
        except defusedxml.DefusedXmlException as error:
            raise InputError(f"{file}: declares XML entities, which are never expanded; remove its DTD") from error
        if reading.wants(mentions.document_id):
            source = source_of(mentions.document_id, str(file), reading, beside=file.path.parent)
            nuggets = verified(source.text, mentions.claims, reading.report) if reading.options.labels else None
            yield replace(source, nuggets=nuggets, origin=str(file))


class _Mentions(ContentHandler):
    """SAX, because a tree does not remember the line that a mention is on."""

    def __init__(self, file: InputFile, report: Report) -> None:
        super().__init__()
        self.document_id = ""
        self.claims: list[Claim] = []
        self._file, self._report = file, report
        self._position = Locator()
        self._mention: dict[str, str] = {}
        self._trigger: dict[str, str] = {}
        self._trigger_text: list[str] = []
        self._in_trigger = False
        self._where = ""

    def setDocumentLocator(self, locator: Locator) -> None:
        self._position = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        if not self.document_id:
            if not name.startswith("deft_ere"):
                raise InputError(f"{self._file}: the root is <{name}>, not <deft_ere>; give the annotation file")
            self.document_id = attrs.get("doc_id") or self._file.id
        elif name == "event_mention":
            self._mention, self._trigger, self._trigger_text = dict(attrs.items()), {}, []
        elif name == "trigger" and self._mention:  # relations have triggers too
            self._trigger, self._in_trigger = dict(attrs.items()), True
        elif name == "em_arg":
            self._report.count("Event arguments, which are not read")
        if name == "event_mention" or self._in_trigger:
            self._where = self._file.at(self._position.getLineNumber() or 1)

    def characters(self, content: str) -> None:
        if self._in_trigger:
            self._trigger_text.append(content)

    def endElement(self, name: str) -> None:
        self._in_trigger = False
        if name == "event_mention":
            with self._report.skippable():
                self.claims.append(self._claim())
            self._mention = {}

    def _claim(self) -> Claim:
        try:
            start, length = int(self._trigger["offset"]), int(self._trigger["length"])
            type_name = ".".join(filter(None, [self._mention["type"], self._mention.get("subtype")]))
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{self._where}: an event mention lacks its type, or its trigger's offset or length; add it"
            ) from error
        text = "".join(self._trigger_text) or None
        return Claim(self._where, [(start, start + length)], text, type_name, self._mention.get("realis"))
