"""The steps from documents to results.

Each document is cleaned, its language is identified, and its passages go into shards. Workers find the
nuggets of each shard. When all of a document's passages are back, its nuggets are joined, linked into
happenings, filtered, and moved to the offsets of the raw text.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from eventnugget.detectors.model import Findings, Model
from eventnugget.document import Document, Nugget, Span
from eventnugget.pipeline.journal import Journal
from eventnugget.pipeline.language import Language, LanguageStep, language_of
from eventnugget.pipeline.options import Options
from eventnugget.pipeline.shards import SHARD_CHARACTERS, SHARD_PASSAGES, Shard
from eventnugget.pipeline.workers import Threads, Workers
from eventnugget.text.segmentation import passages
from eventnugget.text.view import View, view_of


def run(
    model: Model,
    options: Options,
    documents: Iterable[Document],
    *,
    workers: Workers | None = None,
    journal: Journal | None = None,
    language_step: LanguageStep | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Document]:
    """Lazily yield each document with its nuggets, in order.

    After each shard, `on_progress` gets the finished share of the text that has been read so far.
    """
    identify = language_step or partial(language_of, model_language=model.manifest.language)
    under_way: deque[tuple[_Draft, Span]] = deque()
    characters_read = characters_done = 0

    def shards() -> Iterator[Shard]:
        nonlocal characters_read
        shard, size = [], 0
        for document in documents:
            view = view_of(document, placeholders=model.reads_placeholders)
            draft = _Draft(document, view, identify(view.text))
            characters_read += len(view.text)
            # Sizes count raw text, so that a change in how one text is cleaned does not move all later cuts.
            size += len(document.text) - len(view.text)
            for start, end in passages(view.text):
                under_way.append((draft, (start, end)))
                shard.append(view.text[start:end])
                size += end - start
                if size >= SHARD_CHARACTERS or len(shard) >= SHARD_PASSAGES:
                    yield shard
                    shard, size = [], 0
        if shard:
            yield shard

    for found in (workers or Threads(model)).run(options.search, shards(), journal):
        for findings in found:
            draft, (start, end) = under_way.popleft()
            draft.join(findings, start)
            characters_done += end - start
            if end == len(draft.view.text):
                yield draft.finished(model, options)
        on_progress(characters_done / max(characters_read, 1))


@dataclass(slots=True)
class _Draft:
    """A document whose passages are still coming back. Its nuggets count in the cleaned text."""

    document: Document
    view: View
    language: Language
    nuggets: list[Nugget] = field(default_factory=list)
    evidence: list[bytes] = field(default_factory=list)

    def join(self, findings: Findings, start: int) -> None:
        """Add what was found in the passage that begins at `start`."""
        nuggets = findings.nuggets
        if start:
            nuggets = [each.moved(self.view.text, lambda span: (span[0] + start, span[1] + start)) for each in nuggets]
        self.nuggets += nuggets
        self.evidence.append(findings.evidence)

    def finished(self, model: Model, options: Options) -> Document:
        nuggets, raw = self.nuggets, self.document.text
        # Linking comes before the filter, so that no filter changes an event's id or its mentions.
        if nuggets and not options.search.triggers_only:
            nuggets = model.link(self.view.text, nuggets, b"".join(self.evidence))
        kept = options.filter(nuggets)
        if self.view.text != raw:
            kept = [nugget.moved(raw, self.view.to_raw) for nugget in kept]
        detected, foreign = self.language
        return replace(self.document, nuggets=tuple(kept), detected_language=detected, foreign_language=foreign)
