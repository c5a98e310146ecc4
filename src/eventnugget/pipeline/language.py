"""The step that decides what language a document is in, and the guard against a job that is mostly foreign."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from eventnugget.errors import InputError
from eventnugget.text.language import identify


class Language(NamedTuple):
    """A document's language: `detected` if the model reads it, `foreign` if not, and neither if it is unclear."""

    detected: str | None = None
    foreign: str | None = None


LanguageStep = Callable[[str], Language]
"""Gives the language of a document's cleaned text."""


def language_of(text: str, model_language: str | None) -> Language:
    """Identify a text. A model that was trained on several languages has none of its own, and marks nothing."""
    code = identify(text) if model_language else None
    return Language(detected=code) if code == model_language else Language(foreign=code)


class LanguageCount:
    """A language step that also counts the foreign documents."""

    def __init__(self, model_language: str | None) -> None:
        self._model_language = model_language
        self.foreign: Counter[str] = Counter()
        self._with_text = 0

    def __call__(self, text: str) -> Language:
        language = language_of(text, self._model_language)
        self._with_text += bool(text) and not text.isspace()
        if language.foreign:
            self.foreign[language.foreign] += 1
        return language

    def __str__(self) -> str:
        languages = ", ".join(f"{code}: {count:,}" for code, count in self.foreign.most_common(5))
        return (
            f"{self.foreign.total():,} of {self._with_text:,} documents are not in the model's language, "
            f"{self._model_language} ({languages})"
        )

    @property
    def mostly_foreign(self) -> bool:
        return 2 * self.foreign.total() > self._with_text


class LanguageGuard(LanguageCount):
    """A language step that stops a job if more than half of its input is foreign."""

    def __init__(self, model_language: str | None, all_texts: Iterable[str]) -> None:
        """`all_texts` is the job's whole input over again. It is read only if the job starts to look foreign."""
        super().__init__(model_language)
        self._unchecked: Iterable[str] | None = all_texts

    def __call__(self, text: str) -> Language:
        language = super().__call__(text)
        # The documents so far prove nothing, because an input may be sorted by language.
        if language.foreign and self._unchecked is not None and self.mostly_foreign:
            census = LanguageCount(self._model_language)
            for other in self._unchecked:
                census(other)
            self._unchecked = None
            if census.mostly_foreign:
                raise InputError(f"{census}; use a model for that language, or insist with --any-language")
        return language
