"""Telling what language a text is in, so that a foreign text never passes as one with no events."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

import pycld2
import regex

_SAMPLES, _SAMPLE_LENGTH = 10, 1000
# CLD2 refuses control characters, surrogates and non-characters.
_UNREADABLE = regex.compile(r"\p{C}")
_LATIN_LETTER = regex.compile(r"\p{Latin}")
# CLD2 tells apart neighbours that one model reads alike.
_SAME_AS = {"sco": "en", "zh-Hant": "zh"}


def identify(text: str) -> str | None:
    """The ISO 639 code of the text's main language, or None if there is too little to go on."""
    if len(text) > _SAMPLES * _SAMPLE_LENGTH:
        text = " ".join(text[start : start + _SAMPLE_LENGTH] for start in range(0, len(text), len(text) // _SAMPLES))
    # Made to guess, CLD2 is often wrong on a few Latin words, but seldom on more or in another script.
    may_guess = len(text.split(maxsplit=5)) > 4 or not _LATIN_LETTER.search(text)
    detect = partial(pycld2.detect, isPlainText=True, bestEffort=may_guess)
    try:
        reliable, _, guesses = detect(text)
    except (pycld2.error, ValueError, TypeError):
        reliable, _, guesses = detect(_UNREADABLE.sub(" ", text))
    code: str = guesses[0][1]
    return _SAME_AS.get(code, code) if reliable and code != "un" else None


def corpus_language(texts: Iterable[str]) -> str | None:
    """The language of nine in ten of the texts, or None for a mixed corpus."""
    counts = Counter(filter(None, map(identify, texts)))
    return next((code for code, count in counts.most_common(1) if count >= 0.9 * counts.total()), None)
