"""`nlp.add_pipe("eventnugget")`: events in `doc.spans["events"]`, with `span._.realis` and `span._.score`."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span

from eventnugget.detectors.loading import locate
from eventnugget.detectors.manifest import Manifest
from eventnugget.document import Document
from eventnugget.pipeline.detector import Detector, load

_DEFAULTS = {"model": None, "spans_key": "events", "types": None, "realis": None, "threshold": None}


@Language.factory("eventnugget", default_config=_DEFAULTS, assigns=["doc.spans"])
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    spans_key: str,
    types: list[str] | None,
    realis: list[str] | None,
    threshold: float | None,
) -> "EventComponent":
    return EventComponent(model, spans_key, {"types": types, "realis": realis, "threshold": threshold})


class EventComponent:
    def __init__(self, model: str | Path | None, spans_key: str, filters: dict[str, Any]) -> None:
        self._model, self._spans_key, self._filters = model, spans_key, filters
        # Opened on first use: `spacy.load` builds the component before it says where the saved model is.
        self._detector: Detector | None = None
        _register_extensions()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 0) -> Iterator[Doc]:
        self._detector = self._detector or load(self._model)
        sent, waiting = tee(docs)
        for found, doc in zip(self._detector.pipe((d.text for d in sent), **self._filters), waiting, strict=True):
            yield self._annotated(doc, found)

    def to_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> None:
        folder = locate(self._model)
        manifest = Manifest.read(folder)
        manifest.write(Path(path), manifest.read_files(folder))

    def from_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> Self:
        self._model = Path(path).resolve()
        self._detector = load(self._model)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_detector": None}  # for n_process: each process opens its own

    def _annotated(self, doc: Doc, found: Document) -> Doc:
        spans = []
        for nugget in found.nuggets or ():
            span = doc.char_span(nugget.start, nugget.end, label=nugget.type, alignment_mode="expand")
            assert span is not None  # a trigger is never only white space
            doc.user_data[_key("realis", span)] = nugget.realis and str(nugget.realis)
            doc.user_data[_key("score", span)] = nugget.score
            spans.append(span)
        doc.spans[self._spans_key] = spans
        doc._.foreign_language = found.foreign_language
        return doc


def _key(name: str, span: Span) -> str:
    """spaCy files a span's extensions under its offsets alone, so a double tag would share one score."""
    return f"eventnugget.{name} {span.start_char} {span.end_char} {span.label_}"


def _stored(name: str, span: Span) -> Any:
    return span.doc.user_data.get(_key(name, span))


def _register_extensions() -> None:
    """Not at import: spaCy imports this module in every program, also those with their own `score`."""
    for name in ("realis", "score"):
        if not Span.has_extension(name):
            Span.set_extension(name, getter=partial(_stored, name))
    if not Doc.has_extension("foreign_language"):
        Doc.set_extension("foreign_language", default=None)
