"""Rich ERE, and the event nuggets and hoppers of TAC 2015: XML that points into a source file."""

import io
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element, TreeBuilder
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler
from xml.sax.xmlreader import AttributesImpl, Locator

import regex

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.formats.claims import ArgumentClaim, Claim, Phrase, verified
from eventnugget.formats.corpora.sources import source_of
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report

_NUGGETS_FILE = regex.compile(r"(.+)\.event_nuggets?\.xml")
_HOPPERS_FILE = regex.compile(r"(.+)\.event_hoppers\.xml")
_ARGUMENT_ELEMENTS = {"entities", "fillers", "em_arg"}

_Filler = tuple[Phrase, Phrase | None]
"""The words of an entity mention or a filler, and for a pronoun what it stands for."""


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    if (name := _NUGGETS_FILE.fullmatch(file.path.name)) and name[1] in reading.once(_with_hoppers):
        reading.report.count("Files of event nuggets that are read through their file of event hoppers")
        return
    with reading.report.skippable():
        root = _parse(file)
        # The root's name differs between releases, so a source given by mistake is known by its running text.
        if root.find(".//event_mention") is None and "doc_id" not in root.attrib and "".join(root.itertext()).strip():
            raise InputError(f"{file}: holds text but no <event_mention>; give the annotation file")
        document_id = root.get("doc_id") or file.id
        if reading.wants(document_id):
            source = replace(source_of(document_id, str(file), reading, beside=file.path.parent), origin=str(file))
            if reading.options.labels:
                claims = list(_claims(root, file, reading.report))
                source = replace(source, nuggets=verified(source.text, claims, reading.report))
            yield source


def _with_hoppers(reading: Reading) -> set[str]:
    """TAC 2015 gives each document's mentions twice: alone, and grouped into hoppers."""
    return {name[1] for file in reading.files if (name := _HOPPERS_FILE.fullmatch(file.path.name))}


def _claims(root: Element, file: InputFile, report: Report) -> Iterator[Claim]:
    has_arguments = any(element.tag in _ARGUMENT_ELEMENTS for element in root.iter())
    fillers = _fillers(root)
    hoppers = {
        mention: hopper.get("id") or f"e{number}"
        for number, hopper in enumerate(root.iter("hopper"), 1)
        for mention in hopper.findall("event_mention")
    }
    report.count("Relations between entities, which are not read", len(root.findall(".//relation")))
    for mention in root.iter("event_mention"):
        with report.skippable():
            element = mention.find("trigger")
            where = file.at(int((mention if element is None else element).attrib[_Tree.LINE]))
            trigger = None if element is None else _phrase(element, element.text)
            if trigger is None or "type" not in mention.attrib:
                raise InputError(f"{where}: an event mention lacks its type, or its trigger's offset or length; add it")
            yield Claim(
                where,
                *trigger,
                ".".join(filter(None, [mention.get("type"), mention.get("subtype")])),
                mention.get("realis"),
                event=hoppers.get(mention),
                arguments=list(_arguments(mention, fillers, report)) if has_arguments else None,
            )


def _arguments(mention: Element, fillers: dict[str, _Filler], report: Report) -> Iterator[ArgumentClaim]:
    for argument in mention.findall("em_arg"):
        name = argument.get("entity_mention_id") or argument.get("filler_id")
        if name in fillers and (role := argument.get("role")):
            phrase, referent = fillers[name]
            yield ArgumentClaim(role, phrase, referent=referent)
        else:
            report.count("Arguments dropped because they lack a role, or name no entity mention or filler")


def _fillers(root: Element) -> dict[str, _Filler]:
    """Index what may be an argument. A pronoun stands for its entity's last name, or else its last description."""
    fillers: dict[str, _Filler] = {}
    for filler in root.iter("filler"):
        if phrase := _phrase(filler, filler.text):
            fillers[filler.get("id", "")] = (phrase, None)
    for entity in root.iter("entity"):
        phrases = {m: p for m in entity.findall("entity_mention") if (p := _phrase(m, m.findtext("mention_text")))}
        latest: dict[str, Phrase] = {}
        for mention, phrase in sorted(phrases.items(), key=lambda item: item[1].spans[0]):
            kind = mention.get("noun_type", "").upper()
            referent = latest.get("NAM") or latest.get("NOM") if kind == "PRO" else None
            fillers[mention.get("id", "")], latest[kind] = (phrase, referent), phrase
    return fillers


def _phrase(element: Element, text: str | None) -> Phrase | None:
    try:
        start, length = int(element.attrib["offset"]), int(element.attrib["length"])
    except (KeyError, ValueError):
        return None
    return Phrase([(start, start + length)], text or None)


def _parse(file: InputFile) -> Element:
    import defusedxml.sax  # slow to import, and every command loads this module

    tree = _Tree()
    try:
        defusedxml.sax.parse(io.StringIO(file.text()), tree)
    except SAXParseException as error:
        where = file.at(error.getLineNumber() or 1)
        raise InputError(f"{where}: not well-formed XML ({error.getMessage()}); mend it") from error
    except defusedxml.DefusedXmlException as error:
        raise InputError(f"{file}: declares XML entities, which are never expanded; remove its DTD") from error
    return tree.builder.close()


class _Tree(ContentHandler):
    """Builds elements that remember their line, which those of ElementTree's own parser do not."""

    LINE = "line number"  # no real attribute has a space in its name

    def __init__(self) -> None:
        super().__init__()
        self.builder, self._position = TreeBuilder(), Locator()

    def setDocumentLocator(self, locator: Locator) -> None:
        self._position = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.builder.start(name, {**dict(attrs.items()), self.LINE: str(self._position.getLineNumber() or 1)})

    def characters(self, content: str) -> None:
        self.builder.data(content)

    def endElement(self, name: str) -> None:
        self.builder.end(name)
