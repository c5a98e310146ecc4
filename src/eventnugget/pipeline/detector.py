"""What every architecture looks like from outside."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from eventnugget.detectors.loading import locate, open_model
from eventnugget.detectors.model import Model
from eventnugget.document import Document, Nugget
from eventnugget.errors import InputError
from eventnugget.ontology import label_key
from eventnugget.pipeline import sharding
from eventnugget.pipeline.sharding import Found, Shard, Threads
from eventnugget.text.language import identify
from eventnugget.text.markup import readable_text


@dataclass(frozen=True)
class Selection:
    """Which nuggets the user wants. None is all."""

    types: tuple[str, ...] | None
    realis: tuple[str, ...] | None
    threshold: float

    def keeps(self, nugget: Nugget) -> bool:
        return (self.types is None or nugget.type in self.types) and (
            self.realis is None or nugget.realis in self.realis
        )


class Detector:
    """Finds nuggets in documents. One instance may be used from many threads."""

    def __init__(self, model: Model) -> None:
        self.model, self.manifest = model, model.manifest

    def readable(self, document: Document) -> str:
        return readable_text(document, placeholders=self.model.reads_placeholders)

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
        if isinstance(documents, str) or hasattr(documents, "columns"):
            raise TypeError("pipe takes many texts: call the detector itself for one, or pass a table's text column")
        selection = self.select(types=types, realis=realis, threshold=threshold)
        threads = Threads(partial(self.find_all, selection), workers)
        marked = (self.with_language(_as_document(item, number)) for number, item in enumerate(documents, 1))
        return sharding.detect(marked, self.readable, partial(sharding.in_order, threads))

    def select(
        self, *, types: Iterable[str] | None, realis: Iterable[str] | None, threshold: float | None
    ) -> Selection:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"the threshold is {threshold}; give a number from 0 to 1")
        return Selection(
            _known_labels("type", types, self.manifest.types),
            _known_labels("realis", realis, self.manifest.realis),
            self.manifest.threshold if threshold is None else threshold,
        )

    def find_all(self, selection: Selection, shard: Shard) -> Found:
        return [list(filter(selection.keeps, found.nuggets)) for found in self.model.find(shard, selection.threshold)]

    def with_language(self, document: Document) -> Document:
        """The document, marked if it is clearly not in the language that the model was trained on."""
        language = identify(readable_text(document)) if self.manifest.language else None
        return replace(document, foreign_language=None if language == self.manifest.language else language)


def load(model: str | os.PathLike[str] | None = None, *, device: str = "cpu") -> Detector:
    """Open the bundled English model, a model folder, or a Hugging Face repository (`owner/name`)."""
    if device != "cpu":
        raise InputError(f"cannot run on {device!r}: the models' int8 products have CPU kernels only; use --device cpu")
    return Detector(open_model(locate(model)))


def run_model(model: Model, documents: Sequence[Document], threshold: float) -> list[Document]:
    """For training, which judges a model by the results that users will get from it."""
    return list(Detector(model).pipe(documents, threshold=threshold))


def _as_document(item: str | Document, number: int) -> Document:
    if not isinstance(item, str | Document):
        raise TypeError(f"item {number} is a {type(item).__name__}; give strings or Documents")
    return item if isinstance(item, Document) else Document(str(number), item)


def _known_labels(kind: str, wanted: Iterable[str] | None, known: Sequence[str]) -> tuple[str, ...] | None:
    if wanted is None:
        return None
    keys = {label_key(name): name for name in ([wanted] if isinstance(wanted, str) else wanted)}
    known_keys = set(map(label_key, known))
    if lacking := [name for key, name in keys.items() if key not in known_keys]:
        choices = f"choose from {', '.join(known)}" if known else "it was trained without any"
        raise InputError(f"the model has no {kind} {', '.join(map(repr, lacking))}; {choices}")
    return tuple(name for name in known if label_key(name) in keys)
