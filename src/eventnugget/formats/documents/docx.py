"""Word files. Their XML is read as a stream, which also reaches the text boxes, notes and tracked insertions."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from xml.sax import SAXException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl

import defusedxml.sax
import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.documents.archives import check_zip
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading

XML_LIMIT = 200_000_000
"""The most bytes of XML that the parts with text may have together."""
DEPTH_LIMIT = 1000

_BODY = regex.compile(r"word/document\d*\.xml")
_PARTS = [_BODY, *(regex.compile(rf"word/{name}\d*\.xml") for name in ("footnotes", "endnotes", "diagrams/data"))]
_MARGINS = regex.compile(r"word/(?:header|footer)\d*\.xml")
# Deleted text, the copy of a text box that is kept for old programs, pronunciation guides, and tab stops.
_PASSED_OVER = {"del", "moveFrom", "Fallback", "rt", "pPr"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_READ = {
    "delText": "Tracked deletions",
    "commentReference": "Comments",
    "altChunk": "Embedded files",
    "OLEObject": "Embedded files",
    "chart": "Charts",
}


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    if not reading.wants(file.id):
        return
    with reading.report.skippable():
        check_zip(file)
        with file.open_binary() as binary, zipfile.ZipFile(binary) as archive:
            not_read: Counter[str] = Counter()
            text = "\n\n".join(_paragraphs(file, archive, not_read))
        if not text:
            raise InputError(f"{file}: has no text; if it holds pictures of pages, run them through OCR")
        for what, number in not_read.items():
            reading.report.count(f"{what} in {file}, which are not read", number)
        yield Document(file.id, file.checked(text, 1), origin=str(file))


def _paragraphs(file: InputFile, archive: zipfile.ZipFile, not_read: Counter[str]) -> list[str]:
    """The body, then the notes and diagrams, then each different line of the headers and footers."""
    names = sorted(set(archive.namelist()))
    if not any(map(_BODY.fullmatch, names)):
        raise InputError(f"{file}: is a zip file with no Word document in it; save it again as .docx")
    parts = [name for kind in (*_PARTS, _MARGINS) for name in names if kind.fullmatch(name)]
    if sum(archive.getinfo(name).file_size for name in parts) > XML_LIMIT:
        raise InputError(f"{file}: holds over {XML_LIMIT:,} bytes of XML; split it")
    body: list[str] = []
    margins: list[str] = []
    for name in parts:
        try:
            with archive.open(name) as part:
                handler = _Paragraphs(margins if _MARGINS.fullmatch(name) else body, not_read)
                defusedxml.sax.parse(part, handler)
        except defusedxml.DefusedXmlException as error:
            raise InputError(f"{file}: declares XML entities, which are never expanded; save it again") from error
        except (SAXException, LookupError, ValueError) as error:
            raise InputError(f"{file}: {name} in it is damaged ({error}); save or copy it again") from error
    return [*body, *dict.fromkeys(margins)]


class _Paragraphs(ContentHandler):
    """Adds the paragraphs of one part to a list. A text box comes after the paragraph that it is anchored in."""

    def __init__(self, paragraphs: list[str], not_read: Counter[str]) -> None:
        super().__init__()
        self._paragraphs, self._not_read = paragraphs, not_read
        self._elements: list[str] = []
        self._passed_over = 0
        self._open: list[list[str]] = []
        self._begun: list[list[str]] = []

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        name = name.rpartition(":")[2]
        self._elements.append(name)
        if len(self._elements) > DEPTH_LIMIT:
            raise SAXException(f"nested over {DEPTH_LIMIT:,} deep")
        self._passed_over += name in _PASSED_OVER
        if name == "p":
            self._open.append([])
            self._begun.append(self._open[-1])
        elif name in _CHARACTERS:
            self._add(_CHARACTERS[name])
        elif name in _NOT_READ:
            self._not_read[_NOT_READ[name]] += 1

    def characters(self, content: str) -> None:
        if self._elements[-1] == "t":
            self._add(content)

    def endElement(self, name: str) -> None:
        name = self._elements.pop()
        self._passed_over -= name in _PASSED_OVER
        if name == "p":
            self._open.pop()
            if not self._open:
                self._paragraphs += filter(None, ("".join(pieces).strip() for pieces in self._begun))
                self._begun.clear()

    def _add(self, text: str) -> None:
        if self._open and not self._passed_over:
            self._open[-1].append(text)
