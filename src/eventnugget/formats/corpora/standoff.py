"""Reading standoff annotation: brat's `.ann`, and the `.a1` and `.a2` of the BioNLP shared tasks."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import regex

from eventnugget.document import Document, Span
from eventnugget.errors import InputError
from eventnugget.formats.claims import ArgumentClaim, Claim, Phrase, verified
from eventnugget.formats.corpora import brat_spelling as spelling
from eventnugget.formats.corpora.coreference import event_names
from eventnugget.formats.corpora.sources import source_of
from eventnugget.formats.documents.text import whole_file
from eventnugget.formats.input_file import InputFile
from eventnugget.formats.reading import Reading
from eventnugget.formats.report import Report
from eventnugget.ontology import TAC_TYPES, canonical_type, label_key

REFERS_TO = "Refers_to"
"""The relation from a pronoun to what it stands for."""
UNLABELLED = "Arguments_unlabelled"
"""The attribute of an event whose arguments nobody has looked for, in a corpus that has arguments."""
TRUE_OFFSETS = "Offsets"
"""The note that holds a span's offsets where its fragments do not tell them."""

_OFFSETS = r"(\d{1,12} +\d{1,12}(?: *; *\d{1,12} +\d{1,12})*)"
# Hand-edited files have spaces where brat writes tabs.
_SPAN_LINE = regex.compile(rf"(T\S*)\s+(\S+)\s+{_OFFSETS}(?: *\t(.*)| (.*))?", regex.DOTALL)
_EVENT_LINE = regex.compile(r"(E\S*)\s+(\S+):(T\S*)(.*)", regex.DOTALL)
_REALIS_LINE = regex.compile(r"[AM]\S*\s+(?i:realis)\s+(\S+)\s+(\S+)\s*")
_UNLABELLED_LINE = regex.compile(rf"[AM]\S*\s+{UNLABELLED}\s+(\S+)\s*")
_OFFSETS_LINE = regex.compile(rf"#\S*\s+{TRUE_OFFSETS}\s+(\S+)\s+{_OFFSETS}\s*")
_RELATION_LINE = regex.compile(r"(?:R\S*|\*)\s+(\S+)((?:\s+\S+){2,})\s*")
_SAME_EVENT = regex.compile(r".*coref.*|equiv(alence|alent)?|same(as|event)?|ident(ity|ical)?|(event)?hopper")
_UNTYPED_TRIGGERS = {"trigger", "event"}
_NOT_READ = "Relations, notes and other attributes, which are not read"


class _Span(NamedTuple):
    where: str
    type: str
    phrase: Phrase


class _Event(NamedTuple):
    where: str
    type: str
    trigger: str
    arguments: list[tuple[str, str]]
    """Each is a role, and the id of a span or an event."""


@dataclass
class _Corpus:
    """What the input has as a whole. A file with no event, argument or link says "none" only if others have some."""

    event_types: set[str] = field(default_factory=set)
    has_events: bool = False
    has_arguments: bool = False
    has_coreference: bool = False


def read(file: InputFile, reading: Reading) -> Iterator[Document]:
    document_id = spelling.document_id(file.id)
    if not reading.wants(document_id):
        return
    with reading.report.skippable():
        if path := _beside(file, ".txt"):
            source = whole_file(InputFile(path, document_id, "text", file.encoding), reading)
        else:
            source = source_of(document_id, str(file), reading)
        if reading.options.labels:
            claims = _Annotations(file, reading.report).claims(source.text, reading.once(_survey))
            source = replace(source, nuggets=verified(source.text, claims, reading.report))
        yield source


def _beside(file: InputFile, suffix: str) -> Path | None:
    paths = (file.path.with_suffix(spelt) for spelt in (suffix, suffix.upper()))
    return next((path for path in paths if path.is_file()), None)


def _survey(reading: Reading) -> _Corpus:
    corpus, unheard = _Corpus(), Report(skip_bad=True)  # each file's faults are told when its turn comes
    for file in (file for file in reading.files if file.format in ("brat", "bionlp")):
        with unheard.skippable():
            annotations = _Annotations(replace(file), unheard)
            events = annotations.events.values()
            corpus.event_types |= {label_key(event.type) for event in events}
            corpus.has_events |= bool(events) or file.format == "bionlp"
            corpus.has_arguments |= any(event.arguments for event in events)
            corpus.has_coreference |= bool(annotations.links(among_spans=not corpus.has_events))
    return corpus


class _Annotations:
    """The lines of one document, by their ids."""

    def __init__(self, file: InputFile, report: Report) -> None:
        self.spans: dict[str, _Span] = {}
        self.events: dict[str, _Event] = {}
        self._same: list[list[str]] = []
        self._realis: dict[str, str] = {}
        self._referents: dict[str, str] = {}
        self._true_offsets: dict[str, list[Span]] = {}
        self._unlabelled: set[str] = set()
        self._report = report
        entities = _beside(file, ".a1") if file.format == "bionlp" else None
        for part in [InputFile(entities, encoding=file.encoding), file] if entities else [file]:
            for number, line in part.lines():
                with report.skippable():
                    self._add(line.rstrip("\r\n").lstrip(), part.at(number))

    def _add(self, line: str, where: str) -> None:
        if match := _SPAN_LINE.fullmatch(line):
            _refuse_repeat(match[1], self.spans, where)
            offsets, words = _parse_offsets(match[3]), match[4] or match[5] or ""
            # Spaces beyond the span's length were left by an editor.
            length = sum(end - start + 1 for start, end in offsets) - 1
            phrase = Phrase(offsets, words[:length] + words[length:].rstrip() or None)
            self.spans[match[1]] = _Span(where, spelling.read_label(match[2]), phrase)
        elif match := _EVENT_LINE.fullmatch(line):
            _refuse_repeat(match[1], self.events, where)
            arguments = [(spelling.read_role(role), filler) for role, filler in _roles(match[4])]
            self.events[match[1]] = _Event(where, spelling.read_label(match[2]), match[3], arguments)
        elif match := _REALIS_LINE.fullmatch(line):
            self._realis[match[1]] = match[2]
        elif match := _UNLABELLED_LINE.fullmatch(line):
            self._unlabelled.add(match[1])
        elif match := _OFFSETS_LINE.fullmatch(line):
            self._true_offsets[match[1]] = _parse_offsets(match[2])
        elif match := _RELATION_LINE.fullmatch(line):
            self._add_relation(match[1], _roles(match[2]))
        elif line.startswith(("R", "*", "A", "M", "N", "#")):
            self._report.count(_NOT_READ)
        elif line:
            raise InputError(f"{where}: not a brat line; a span is written T1<tab>Type 10 14<tab>text")

    def _add_relation(self, name: str, members: list[tuple[str, str]]) -> None:
        (first_role, first), (_, second), *_ = members
        if name == REFERS_TO or (first_role.lower().startswith("anaphor") and first.startswith("T")):
            self._referents[first] = second
        elif _SAME_EVENT.fullmatch(label_key(name)):
            self._same.append([member for _, member in members])
        else:
            self._report.count(_NOT_READ)

    def links(self, *, among_spans: bool) -> list[list[str]]:
        """List the groups of coreferent nuggets. A link to a trigger means its event, if it has only one."""
        if among_spans:
            nuggets = {name: name for name in self.spans}
        else:
            nuggets = {name: events[0] for name, events in self._triggered().items() if len(events) == 1}
            nuggets |= {name: name for name in self.events}
        groups = ([nuggets[name] for name in group if name in nuggets] for group in self._same)
        return [group for group in groups if len(group) > 1]

    def claims(self, text: str, corpus: _Corpus) -> list[Claim]:
        """Each event is a nugget. In a corpus with no events, such as LitBank, each span is one."""
        events = self.events
        if corpus.has_events:
            self._count_unread_spans(corpus)
        else:
            events = {name: _Event(span.where, span.type, name, []) for name, span in self.spans.items()}
        order = sorted(events, key=lambda name: (len(name), name)) if corpus.has_events else list(events)
        links = self.links(among_spans=not corpus.has_events)
        self._report.count(_NOT_READ, len(self._same) - len(links))
        self._report.count("Realis lines that belong to no event", len(self._realis.keys() - {*events, *self.spans}))
        claims = []
        for name, happening in zip(order, event_names(order, links), strict=True):
            event = events[name]
            with self._report.skippable():
                if (trigger := self._phrase(event.trigger, text)) is None:
                    raise InputError(
                        f"{event.where}: the trigger {event.trigger} has no line; add it, or remove {name}"
                    )
                is_labelled = event.arguments or (corpus.has_arguments and name not in self._unlabelled)
                claims.append(
                    Claim(
                        self.spans[event.trigger].where,
                        *trigger,
                        event.type,
                        self._realis.get(name, self._realis.get(event.trigger)),
                        event=happening if corpus.has_coreference else None,
                        arguments=list(self._arguments(event, text)) if is_labelled else None,
                    )
                )
        return claims

    def _arguments(self, event: _Event, text: str) -> Iterator[ArgumentClaim]:
        for role, filler in event.arguments:
            if role and (phrase := self._phrase(filler, text)):
                yield ArgumentClaim(role, phrase, referent=self._phrase(self._referents.get(filler, ""), text))
            else:
                self._report.count(f"{event.where}: the argument {filler} is not read, as it lacks a role or a line")

    def _phrase(self, name: str, text: str) -> Phrase | None:
        """Find the words that an id stands for. Those of an event are its trigger."""
        name = self.events[name].trigger if name in self.events else name
        if name not in self.spans:
            return None
        stated, noted = self.spans[name].phrase, self._true_offsets.get(name)
        if noted and spelling.split_at_lines(text, noted) == stated.spans:  # otherwise someone has moved the span
            return Phrase(noted)
        return Phrase(spelling.joined_over_lines(text, stated.spans), stated.text)

    def _triggered(self) -> dict[str, list[str]]:
        events = defaultdict(list)
        for name, event in self.events.items():
            events[event.trigger].append(name)
        return events

    def _count_unread_spans(self, corpus: _Corpus) -> None:
        triggered = self._triggered()
        fillers = {filler for event in self.events.values() for _, filler in event.arguments}
        fillers |= {self._referents[filler] for filler in fillers & self._referents.keys()}
        self._report.count(_NOT_READ, len(self._referents.keys() - fillers))
        for name, span in self.spans.items():
            # The TAC converter's rules hold, but the two cases that name a line may be half a correction.
            key, own_types = label_key(span.type), {label_key(self.events[e].type) for e in triggered.get(name, ())}
            if own_types:
                if key not in own_types | _UNTYPED_TRIGGERS:
                    self._report.count(
                        f"{span.where}: {name} is {span.type}, but the type on its E line is the one read"
                    )
            elif name in fillers:
                self._report.count("Entity types of arguments, which are not read", key != "entity")
            elif key in corpus.event_types or canonical_type(span.type) in TAC_TYPES:
                self._report.count(f"{span.where}: {name} is not read, as no line like E9 {span.type}:{name} uses it")
            else:
                self._report.count("Spans that belong to no event, which are not read")


def _refuse_repeat(name: str, seen: Container[str], where: str) -> None:
    if name in seen:
        raise InputError(f"{where}: the id {name} is used twice; give each line its own")


def _roles(column: str) -> list[tuple[str, str]]:
    """Split `Theme:T1 Cause:E2` into roles and ids. The members of an equivalence have an empty role."""
    return [(role, name) for role, _, name in (member.rpartition(":") for member in column.split())]


def _parse_offsets(column: str) -> list[Span]:
    return [(int(start), int(end)) for start, end in map(str.split, column.split(";"))]
