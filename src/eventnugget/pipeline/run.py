"""The steps from documents to results.

Each document is cleaned, its paragraphs are routed to the models of their languages, and its passages go into
shards. Workers find the nuggets of each shard, and link those of a document that is a single passage. When all of a
section's passages are back, its nuggets are linked if they are not yet, and moved to the raw offsets. Only a very long
document has several sections. The filter comes last.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Self

from eventnugget.detectors.model import Findings
from eventnugget.detectors.model_set import Code
from eventnugget.document import Document, Nugget, Span
from eventnugget.pipeline.journal import Journal
from eventnugget.pipeline.language import Route, Router
from eventnugget.pipeline.options import Options
from eventnugget.pipeline.shards import SHARD_CHARACTERS, SHARD_PASSAGES, Passage, Shard
from eventnugget.pipeline.workers import Threads, Workers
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
    under_way: deque[_Draft] = deque()
    characters_read = characters_done = 0

    def shards() -> Iterator[Shard]:
        nonlocal characters_read
        shard, size = [], 0
        for document in documents:
            draft = _Draft.of(document, view_of(document, placeholders=placeholders), route)
            characters_read += draft.length
            # Sizes count raw text, so that a change in how one text is cleaned does not move all later cuts.
            size += len(document.text) - draft.length
            for passage in list(draft.waiting):
                under_way.append(draft)
                shard.append(passage)
                size += len(passage.text)
                if size >= SHARD_CHARACTERS or len(shard) >= SHARD_PASSAGES:
                    yield shard
                    shard, size = [], 0
        if shard:
            yield shard

    for found in (workers or Threads(options.models)).run(options.search, shards(), journal):
        for findings in found:
            draft = under_way.popleft()
            characters_done += len(draft.waiting[0].text)
            draft.add(findings, options)
            if not draft.waiting:
                yield draft.finished(options)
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
    waiting: deque[Passage]
    section: list[str] = field(default_factory=list)
    section_start: int = 0
    position: int = 0
    """Where the next passage starts in the section."""
    found: dict[Code, list[tuple[int, Findings]]] = field(default_factory=dict)
    """What each language's model has found in the section so far, with the start of each passage."""
    linked: list[list[Nugget]] = field(default_factory=list)
    """The nuggets of each finished section and each language, with raw offsets."""

    @classmethod
    def of(cls, document: Document, view: View, router: Router) -> Self:
        """The cleaned text is kept only as passages. Whole, one emoji would make it take four bytes a character."""
        text, route = view.text, router(view.text)
        waiting = deque(
            Passage(text[start:end], language, end - start == len(text))
            for first, last, language in route.stretches
            for start, end in passages(text, (first, last))
        )
        to_raw = None if text == document.text else View("", "", view.alignments).to_raw
        return cls(document, route, len(text), to_raw, waiting)

    def add(self, findings: Findings, options: Options) -> None:
        """Take what was found in the next passage."""
        passage, start = self.waiting.popleft(), self.position
        self.section.append(passage.text)
        self.position += len(passage.text)
        if findings.nuggets:
            self.found.setdefault(passage.language, []).append((start, findings))
        if self.position >= _SECTION_CHARACTERS or not self.waiting:
            self._finish_section(options, is_linked=passage.is_whole or options.search.triggers_only)

    def _finish_section(self, options: Options, *, is_linked: bool) -> None:
        """Link the mentions in each language, across any paragraphs in another that lie between them."""
        text = "".join(self.section)
        for language, parts in self.found.items():
            nuggets = [each for start, found in parts for each in _moved(found.nuggets, text, start)]
            if not is_linked:
                evidence = b"".join(found.evidence for _, found in parts)
                nuggets = options.models.members[language].open().link(text, nuggets, evidence)
            self.linked.append(_moved(nuggets, self.document.text, self.section_start, self.to_raw))
        self.section, self.found, self.section_start, self.position = [], {}, self.section_start + len(text), 0

    def finished(self, options: Options) -> Document:
        # Linking comes before the filter, so that no filter changes an event's id or its mentions.
        kept, (_, detected, foreign) = options.filter(_interleaved(self.linked)), self.route
        return replace(self.document, nuggets=tuple(kept), detected_language=detected, foreign_language=foreign)


def _moved(nuggets: list[Nugget], text: str, shift: int, then: Callable[[Span], Span] | None = None) -> list[Nugget]:
    def move(span: Span) -> Span:
        shifted = span[0] + shift, span[1] + shift
        return then(shifted) if then else shifted

    return [nugget.moved(text, move) for nugget in nuggets] if shift or then else nuggets


def _interleaved(lists: list[list[Nugget]]) -> list[Nugget]:
    """Put several lists' nuggets in the order of the text. Each list counted from "e1", so all get new ids."""
    if len(lists) == 1:
        return lists[0]
    numbers: dict[tuple[int, str], int] = {}

    def renumbered(source: int, nugget: Nugget) -> Nugget:
        if nugget.event is None:
            return nugget
        return replace(nugget, event=f"e{numbers.setdefault((source, nugget.event), len(numbers) + 1)}")

    marked = (zip(repeat(source), nuggets) for source, nuggets in enumerate(lists))
    return [renumbered(*pair) for pair in heapq.merge(*marked, key=lambda pair: pair[1].start)]
