"""Stopping a job whose input is mostly in a language that the model cannot read."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.pipeline.detector import Detector


class LanguageCount:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.foreign: Counter[str] = Counter()
        self._with_text = 0

    def __str__(self) -> str:
        languages = ", ".join(f"{code}: {count:,}" for code, count in self.foreign.most_common(5))
        return (
            f"{self.foreign.total():,} of {self._with_text:,} documents are not in the model's language, "
            f"{self._detector.manifest.language} ({languages})"
        )

    @property
    def mostly_foreign(self) -> bool:
        return 2 * self.foreign.total() > self._with_text

    def mark(self, document: Document) -> Document:
        marked = self._detector.with_language(document)
        self._with_text += bool(document.text.strip())
        if marked.foreign_language:
            self.foreign[marked.foreign_language] += 1
        return marked

    def guard(self, documents: Iterable[Document], whole_input: Callable[[], Iterable[Document]]) -> Iterator[Document]:
        """Mark documents. Once most so far are foreign, look at all: they may be sorted by language."""
        has_looked = False
        for document in map(self.mark, documents):
            if self.mostly_foreign and not has_looked:
                census, has_looked = LanguageCount(self._detector), True
                for other in whole_input():
                    census.mark(other)
                if census.mostly_foreign:
                    raise InputError(f"{census}; use a model for that language, or insist with --any-language")
            yield document
