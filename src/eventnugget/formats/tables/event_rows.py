"""Results as a table with one row a nugget, for CSV and Parquet alike."""

import pickle
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

from eventnugget.document import Document, labelled
from eventnugget.formats.records import record_without_nuggets
from eventnugget.formats.writing import Writing
from eventnugget.text import segmentation
from eventnugget.text.markup import readable_text

OWN_COLUMNS = ("id", "start", "end", "trigger", "type", "realis", "score", "sentence", "foreign_language")

Row = tuple[Any, ...]
_SENTENCE_REACH = 1000
"""Characters on each side of the trigger. Unbounded, text with no sentence breaks would be quadratic."""


class EventRows:
    """The rows, parked on disk: the header names every field, and any document may bring a new one."""

    def __init__(self, spool: IO[bytes], documents: Iterable[Document], writing: Writing) -> None:
        self._spool, self._documents = spool, 0
        fields: dict[str, None] = {}
        for document in labelled(documents):
            extra = record_without_nuggets(replace(document, markup=None, foreign_language=None))
            document_id = extra.pop("id")
            del extra["text"]
            fields.update(dict.fromkeys(extra))
            # Pickle keeps dates and decimals as they are, and this nameless file is ours alone.
            pickle.dump(([(document_id, *row) for row in _own_rows(document, writing)], extra), spool)
            self._documents += 1
        self._fields = list(fields)
        self.columns = [*OWN_COLUMNS, *_distinct_names(self._fields)]

    def __iter__(self) -> Iterator[Row]:
        self._spool.seek(0)
        for _ in range(self._documents):
            own_rows, extra = pickle.load(self._spool)
            theirs = tuple(map(extra.get, self._fields))
            yield from (own + theirs for own in own_rows)


@contextmanager
def event_rows(documents: Iterable[Document], writing: Writing) -> Iterator[EventRows]:
    with tempfile.TemporaryFile(dir=writing.scratch) as spool:
        yield EventRows(spool, documents, writing)


def _own_rows(document: Document, writing: Writing) -> Iterator[Row]:
    """Our columns after the id."""
    if not document.nuggets:
        yield (*[None] * (len(OWN_COLUMNS) - 2), document.foreign_language)
        return
    text = readable_text(document)
    starts = [start for start, _ in segmentation.sentences(text)] + [len(text)]
    for nugget in document.nuggets:
        writing.report.count("Discontinuous nuggets written as one stretch", bool(nugget.fragments))
        writing.report.count("Values of your nuggets' own fields that a table cannot hold", len(nugget.extra))
        start = max(starts[bisect_right(starts, nugget.start) - 1], nugget.start - _SENTENCE_REACH)
        end = min(starts[bisect_right(starts, nugget.end - 1)], nugget.end + _SENTENCE_REACH)
        sentence = " ".join(text[start:end].split()) if document.markup else text[start:end].strip()
        labels = (nugget.type, nugget.realis and str(nugget.realis), nugget.score)
        yield (nugget.start, nugget.end, nugget.text, *labels, sentence, document.foreign_language)


def _distinct_names(fields: list[str]) -> Iterator[str]:
    """Names that differ by more than letter case, which DuckDB and Excel ignore."""
    taken, theirs = set(OWN_COLUMNS), {name.casefold() for name in fields}
    for field in fields:
        name = field
        while name.casefold() in taken or (name != field and name.casefold() in theirs):
            name = f"input_{name}"
        taken.add(name.casefold())
        yield name
