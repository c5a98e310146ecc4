"""A quick first pass over the input, so that a job that cannot succeed stops before the slow part."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from eventnugget.detectors import Detector
from eventnugget.document import Document
from eventnugget.errors import InputError
from eventnugget.markup import readable_text


@dataclass
class Survey:
    documents: int = 0
    with_text: int = 0
    foreign: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, documents: Iterable[Document], detector: Detector) -> Self:
        survey = cls()
        for document in documents:
            text = readable_text(document)
            survey.documents += 1
            survey.with_text += bool(text.strip())
            if language := detector.foreign_language(text):
                survey.foreign[language] += 1
        return survey

    def describe_foreign(self, detector: Detector) -> str:
        languages = ", ".join(f"{code}: {count:,}" for code, count in self.foreign.most_common(5))
        return (
            f"{self.foreign.total():,} of {self.documents:,} documents are not in the model's language, "
            f"{detector.manifest.language} ({languages})"
        )

    def refuse_if_mostly_foreign(self, detector: Detector) -> None:
        if 2 * self.foreign.total() > self.with_text:
            raise InputError(
                f"{self.describe_foreign(detector)}; "
                "use a model for that language, or insist with --any-language"
            )
