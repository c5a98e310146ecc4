"""What every architecture looks like from outside."""

import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from eventnugget.detectors.manifest import Manifest
from eventnugget.document import Document, Nugget, Span
from eventnugget.errors import InputError
from eventnugget.language import identify
from eventnugget.markup import readable_text
from eventnugget.ontology import label_key
from eventnugget.segmentation import passages

_PASSAGES_AHEAD_PER_WORKER = 16


@dataclass(frozen=True)
class _Selection:
    types: frozenset[str] | None
    realis: frozenset[str] | None
    threshold: float

    def keeps(self, nugget: Nugget) -> bool:
        return (self.types is None or nugget.type in self.types) and (
            self.realis is None or nugget.realis in self.realis
        )


class Detector(ABC):
    """Finds nuggets in documents. One instance may be used from many threads."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest

    @abstractmethod
    def find(self, passage: str, threshold: float) -> list[Nugget]:
        """The nuggets of one passage (see `segmentation.passages`) that score at least `threshold`."""

    def __call__(
        self,
        document: str | Document,
        *,
        types: Iterable[str] | None = None,
        realis: Iterable[str] | None = None,
        threshold: float | None = None,
    ) -> Document:
        (result,) = self.pipe([document], types=types, realis=realis, threshold=threshold)
        return result

    def pipe(
        self,
        documents: Iterable[str | Document],
        *,
        types: Iterable[str] | None = None,
        realis: Iterable[str] | None = None,
        threshold: float | None = None,
        workers: int | None = None,
    ) -> Iterator[Document]:
        """Lazily yield each document with its nuggets, in order. Plain strings get the ids "1", "2", ..."""
        if isinstance(documents, str):
            raise TypeError("pipe takes many texts; call the detector itself for one")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"the threshold is {threshold}; give a number from 0 to 1")
        if workers is not None and workers < 1:
            raise InputError(f"the number of workers is {workers}; give 1 or more")
        selection = _Selection(
            _known_labels("type", types, self.manifest.types),
            _known_labels("realis", realis, self.manifest.realis),
            self.manifest.threshold if threshold is None else threshold,
        )
        numbered = (
            item if isinstance(item, Document) else Document(str(number), item)
            for number, item in enumerate(documents, 1)
        )
        return self._stream(numbered, selection, workers or available_cores())

    def foreign_language(self, text: str) -> str | None:
        """The text's language, if it is clearly not the one that the model was trained on."""
        language = identify(text) if self.manifest.language else None
        return None if language == self.manifest.language else language

    def _stream(
        self, documents: Iterable[Document], selection: _Selection, workers: int
    ) -> Iterator[Document]:
        # The unit of work is the passage, so one long document also keeps every core busy.
        pending: deque[tuple[Document, list[Future[list[Nugget]]]]] = deque()
        ahead = 0
        pool = ThreadPoolExecutor(workers)
        try:
            for document in documents:
                text = readable_text(document)
                find = partial(self._find_in, document.text, text, selection)
                results = [pool.submit(find, passage) for passage in passages(text)]
                pending.append((replace(document, foreign_language=self.foreign_language(text)), results))
                ahead += len(results)
                while ahead > workers * _PASSAGES_AHEAD_PER_WORKER:
                    ahead -= len(pending[0][1])
                    yield _assemble(*pending.popleft())
            while pending:
                yield _assemble(*pending.popleft())
        finally:
            pool.shutdown(cancel_futures=True)

    def _find_in(self, raw: str, readable: str, selection: _Selection, passage: Span) -> list[Nugget]:
        shift, end = passage
        return [
            replace(n, start=n.start + shift, end=n.end + shift, text=raw[n.start + shift : n.end + shift])
            for n in self.find(readable[shift:end], selection.threshold)
            if selection.keeps(n)
        ]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _assemble(document: Document, results: list[Future[list[Nugget]]]) -> Document:
    return replace(document, nuggets=tuple(nugget for result in results for nugget in result.result()))


def _known_labels(kind: str, wanted: Iterable[str] | None, known: Sequence[str]) -> frozenset[str] | None:
    if wanted is None:
        return None
    keys = {label_key(name): name for name in ([wanted] if isinstance(wanted, str) else wanted)}
    known_keys = set(map(label_key, known))
    if lacking := [name for key, name in keys.items() if key not in known_keys]:
        choices = f"choose from {', '.join(known)}" if known else "it was trained without any"
        raise InputError(f"the model has no {kind} {', '.join(map(repr, lacking))}; {choices}")
    return frozenset(name for name in known if label_key(name) in keys)
