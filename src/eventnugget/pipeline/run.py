"""The steps from documents to results.

Each document is cleaned, its paragraphs are routed to the models of their languages, and its passages go into
shards. Workers find the nuggets of each shard, and link those of a document that is a single passage. When all of a
section's passages are back, its nuggets are linked if they are not yet, and moved to the raw offsets. Only a very long
document has several sections. The filter comes last.
"""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from io import BytesIO
from typing import Self

from eventnugget.detectors.model import Findings
from eventnugget.detectors.model_set import Code
from eventnugget.document import Document, Nugget, Span
from eventnugget.pipeline.journal import Journal
from eventnugget.pipeline.language import Route, Router
from eventnugget.pipeline.options import Options
from eventnugget.pipeline.shards import SHARD_CHARACTERS, SHARD_PASSAGES, Passage, Shard
from eventnugget.pipeline.workers import Threads, Workers
from eventnugget.system.memory import release_free_memory
from eventnugget.text.segmentation import passages
from eventnugget.text.view import View, view_of

_SECTION_CHARACTERS = 1_000_000
"""Each section is linked by itself, so that the evidence for a huge document is never in memory all at once."""


def run(
    options: Options,
    documents: Iterable[Document],
    *,
    workers: Workers | None = None,
    journal: Journal | None = None,
    router: Router | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Document]:
    """Lazily yield each document with its nuggets, in order.

    After each shard, `on_progress` gets the finished share of the text that has been read so far.
    """
    route, placeholders = router or Router(options.models), options.models.reads_placeholders
    under_way: deque[tuple[_Draft, Passage]] = deque()
    characters_read = characters_done = 0

    def shards() -> Iterator[Shard]:
        nonlocal characters_read
        shard, size = [], 0
        for document in documents:
            draft = _Draft.of(document, view_of(document, placeholders=placeholders), route)
            characters_read += draft.length
            # Sizes count raw text, so that a change in how one text is cleaned does not move all later cuts.
            size += len(document.text) - draft.length
            while draft.unsent:
                shard.append(passage := draft.unsent.popleft())
                under_way.append((draft, passage))
                size += len(passage.text)
                if size >= SHARD_CHARACTERS or len(shard) >= SHARD_PASSAGES:
                    yield shard
                    shard, size = [], 0
        if shard:
            yield shard

    for found in (workers or Threads(options.models)).run(options.search, shards(), journal):
        for findings in found:
            draft, passage = under_way.popleft()
            characters_done += len(passage.text)
            if document := draft.add(passage, findings, options):
                yield document
        on_progress(characters_done / max(characters_read, 1))


@dataclass(slots=True)
class _Draft:
    """A document whose passages are still coming back."""

    document: Document
    route: Route
    length: int
    """That of the cleaned text."""
    to_raw: Callable[[Span], Span] | None
    """None if cleaning has changed nothing."""
    unsent: deque[Passage]
    section: list[str] = field(default_factory=list)
    section_start: int = 0
    position: int = 0
    """Where the next passage starts in the cleaned text."""
    found: dict[Code, list[tuple[int, list[Nugget]]]] = field(default_factory=dict)
    """What each language's model has found in the section so far, with the start of each passage there."""
    evidence: dict[Code, BytesIO] = field(default_factory=dict)
    packed: list[bytes] = field(default_factory=list)
    """The nuggets of each earlier section, with raw offsets. Pickled, they take a sixth of the room."""
    events: int = 0
    """The number of their happenings."""

    @classmethod
    def of(cls, document: Document, view: View, router: Router) -> Self:
        """The cleaned text is kept only as passages. Whole, one emoji would make it take four bytes a character."""
        text, route = view.text, router(view.text)
        unsent = deque(
            Passage(text[start:end], language, end - start == len(text))
            for first, last, language in route.stretches
            for start, end in passages(text, (first, last))
        )
        to_raw = None if text == document.text else View("", "", view.alignments).to_raw
        return cls(document, route, len(text), to_raw, unsent)

    def add(self, passage: Passage, findings: Findings, options: Options) -> Document | None:
        """Take what was found in the next passage. After the last one, give the finished document."""
        if findings.nuggets:
            self.found.setdefault(passage.language, []).append((self.position - self.section_start, findings.nuggets))
            self.evidence.setdefault(passage.language, BytesIO()).write(findings.evidence)
        self.section.append(passage.text)
        self.position += len(passage.text)
        is_linked = passage.is_whole or options.search.triggers_only
        if self.position == self.length:
            return self._finished(self._close_section(options, is_linked=is_linked), options)
        if self.position - self.section_start >= _SECTION_CHARACTERS:
            self.packed.append(pickle.dumps(self._close_section(options, is_linked=is_linked)))
        return None

    def _close_section(self, options: Options, *, is_linked: bool) -> list[Nugget]:
        """Link the mentions in each language, across any paragraphs in another that lie between them."""
        text, by_language = "".join(self.section), []
        for language in list(self.found):
            nuggets = [each for start, found in self.found.pop(language) for each in _move(found, text, start)]
            evidence = self.evidence.pop(language).getvalue()
            if not is_linked:
                (nuggets,) = options.models.members[language].open().link([text], [Findings(nuggets, evidence)])
            by_language.append(_move(nuggets, self.document.text, self.section_start, self.to_raw))
        section = _interleaved(by_language, self.events)
        self.events += len({nugget.event for nugget in section if nugget.event})
        self.section, self.section_start = [], self.position
        return section

    def _finished(self, nuggets: list[Nugget], options: Options) -> Document:
        if self.packed:
            release_free_memory()
        while self.packed:
            nuggets[:0] = pickle.loads(self.packed.pop())
        # Linking comes before the filter, so that no filter changes an event's id or its mentions.
        kept, (_, detected, foreign) = options.filter(nuggets), self.route
        return replace(self.document, nuggets=tuple(kept), detected_language=detected, foreign_language=foreign)


def _move(nuggets: list[Nugget], text: str, shift: int, then: Callable[[Span], Span] | None = None) -> list[Nugget]:
    """Move nuggets within their list, and give that back. A section has too many to hold them all twice."""

    def move(span: Span) -> Span:
        shifted = span[0] + shift, span[1] + shift
        return then(shifted) if then else shifted

    if shift or then:
        for number, nugget in enumerate(nuggets):
            nuggets[number] = nugget.moved(text, move)
    return nuggets


def _interleaved(by_language: list[list[Nugget]], earlier_events: int) -> list[Nugget]:
    """Put several models' nuggets in the order of the text. Each model counted from "e1", so all get new ids."""
    if len(by_language) == 1 and not earlier_events:
        return by_language[0]
    numbers: dict[tuple[int, str], int] = {}

    def renumbered(source: int, nugget: Nugget) -> Nugget:
        if nugget.event is None:
            return nugget
        number = numbers.setdefault((source, nugget.event), len(numbers) + 1)
        return replace(nugget, event=f"e{earlier_events + number}")

    marked = [(source, nugget) for source, nuggets in enumerate(by_language) for nugget in nuggets]
    return [renumbered(*pair) for pair in sorted(marked, key=lambda pair: pair[1].start)]
