"""A stretch of text as words with static vectors, which is all that the linker reads of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain, count
from operator import itemgetter
from typing import Self, TypeVar

import numpy as np
import regex
from numpy.typing import ArrayLike, NDArray
from tokenizers.normalizers import Normalizer

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.tokenizing import tokenize_each, word_offsets
from eventnugget.text import segmentation
from eventnugget.text.caches import within_limit

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]
Name = TypeVar("Name")

_TRAITS = 4
RARITY, CAPITAL, DIGIT, MARK = range(_TRAITS)
"""The columns of `Words.traits`."""

_WIDTH = 64
_STEM = 6
_CACHED_WORDS, _CACHED_FOLDS = 12_000, 2000
# A headline has no full stop, so a new line counts as a new paragraph, unless it goes on in lower case.
_PARAGRAPH_BREAK = regex.compile(r"\n\s*+(?!\p{Ll})")


class Lexicon:
    """Gives any word a short unit vector, made from the encoder's token embeddings, and says how rare it is."""

    def __init__(self, embeddings: Embeddings, projection: Floats, centre: Floats, rarity: Floats) -> None:
        if projection.shape != (embeddings.width, len(centre)) or len(rarity) != len(embeddings.table):
            raise ValueError("its linker was made for another encoder")
        self._embeddings = embeddings
        self.tensors = {"projection": projection, "centre": centre, "rarity": rarity}
        # Bytes are the quickest to join into a matrix. The empty word stands for no word.
        self._cache = {"": bytes(4 * (len(centre) + _TRAITS))}
        self.folded = lru_cache(_CACHED_FOLDS)(partial(_folded, embeddings.tokenizer.normalizer))

    @classmethod
    def fitted(cls, embeddings: Embeddings, texts: Iterable[str]) -> Self:
        """Keep the directions in which a corpus's tokens differ most, and count the texts that hold each token."""
        counts = np.zeros(len(embeddings.table), np.float32)
        for text in texts:
            counts[_tokens(embeddings, set(segmentation.gaps_and_words(text)[1::2]))[0]] += 1
        vectors = embeddings.vectors(np.flatnonzero(counts))
        centre = vectors.mean(axis=0)
        _, directions = np.linalg.eigh((vectors - centre).T @ (vectors - centre))
        # Whole numbers multiply exactly, so a word's vector does not depend on the words that it is computed with.
        projection = np.round(256 * directions[:, ::-1][:, :_WIDTH])
        return cls(embeddings, projection, centre @ projection, 1 - np.log1p(counts) / np.log1p(counts.max()))

    def rows(self, words: Sequence[str]) -> Floats:
        """Each word's vector, then its rarity, and whether it has a capital, has a digit and is a mark."""
        cache = self._cache = within_limit(self._cache, _CACHED_WORDS)
        if new := list(set(words).difference(cache)):
            cache.update(zip(new, map(np.ndarray.tobytes, self._computed(new)), strict=True))
        return np.frombuffer(b"".join(map(cache.__getitem__, words)), np.float32).reshape(len(words), -1)

    def _computed(self, words: list[str]) -> Floats:
        table, scales = self._embeddings.table, self._embeddings.scales
        tokens, owners = _tokens(self._embeddings, words)
        rarity = self.tensors["rarity"][tokens]
        vectors = table[tokens].astype(np.float32) @ self.tensors["projection"] * scales[tokens, None]
        # A common token says little about its word, and least of all the space that some tokenizers put before it.
        vectors = (vectors - self.tensors["centre"]) * (rarity[:, None] + np.float32(0.05))
        # A word that the tokenizer drops altogether keeps its zeros.
        known = np.flatnonzero(np.bincount(owners))
        firsts = owners.searchsorted(known)
        rows = np.zeros((len(words), vectors.shape[1] + _TRAITS), np.float32)
        rows[known, :-_TRAITS] = unit(np.add.reduceat(vectors, firsts))
        traits = rows[:, -_TRAITS:]
        traits[known, RARITY] = np.maximum.reduceat(rarity, firsts)
        traits[:, CAPITAL:] = [(word[0].isupper(), word[0].isnumeric(), not word[0].isalnum()) for word in words]
        return rows


@dataclass(frozen=True)
class Words:
    """The words of a stretch of text. Each array has one more row, the last, which stands for no word."""

    lexicon: Lexicon
    written: list[str]
    starts: Integers
    ends: Integers
    first_use: Integers
    """Where a word with the same first letters first occurs, which also serves as its id."""
    paragraph: Integers
    sentence: Integers
    in_sentence: Integers

    @classmethod
    def of(cls, lexicon: Lexicon, text: str, start: int, end: int) -> Self:
        stretch = text[start:end]
        parts = [*segmentation.gaps_and_words(stretch), " ", ""]
        written = [*parts[1:-2:2], ""]
        starts, ends = word_offsets(parts).T
        stems = map(itemgetter(slice(_STEM)), written)
        first_uses: dict[str, int] = {}
        first_use = np.fromiter(map(first_uses.setdefault, map(str.lower, stems), count()), np.intp, len(written))
        breaks = [gap.end() for gap in _PARAGRAPH_BREAK.finditer(stretch, concurrent=False)]
        paragraph = np.array(breaks, np.intp).searchsorted(starts, side="right")
        sentence_starts = np.array(sorted({0, *breaks, *segmentation.sentence_starts(stretch), len(stretch)}))
        sentence = sentence_starts.searchsorted(starts, side="right")
        in_sentence = np.arange(len(written)) - sentence.searchsorted(sentence)
        return cls(lexicon, written, starts + start, ends + start, first_use, paragraph, sentence, in_sentence)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Several stretches, one after another. Each keeps its row for no word, and its own offsets and counts."""
        firsts = accumulate((len(part.written) for part in parts), initial=0)
        arrays = (
            (part.starts, part.ends, part.first_use + first, part.paragraph, part.sentence, part.in_sentence)
            for part, first in zip(parts, firsts, strict=False)
        )
        written = list(chain.from_iterable(part.written for part in parts))
        return cls(parts[0].lexicon, written, *map(np.concatenate, zip(*arrays, strict=True)))

    @property
    def count(self) -> int:
        return len(self.written) - 1

    @cached_property
    def _rows(self) -> Floats:
        return self.lexicon.rows(self.written)

    @property
    def vectors(self) -> Floats:
        return self._rows[:, :-_TRAITS]

    @property
    def traits(self) -> Floats:
        """Each word's rarity, and whether it has a capital, has a digit and is a mark."""
        return self._rows[:, -_TRAITS:]

    @cached_property
    def is_word(self) -> NDArray[np.bool_]:
        return np.fromiter(map(bool, self.written), bool, len(self.written))

    @cached_property
    def is_new(self) -> NDArray[np.bool_]:
        is_new: NDArray[np.bool_] = self.first_use == np.arange(len(self.written))
        return is_new

    def after_sentence(self, words: Integers) -> Integers:
        """The word that follows the sentence of each of these words."""
        starts = np.append(np.flatnonzero(self.in_sentence == 0), len(self.written))
        return starts[starts.searchsorted(words, side="right")]

    def first_of(self, starts: ArrayLike) -> Integers:
        """The first word of each span that starts at one of these offsets."""
        return self.ends[:-1].searchsorted(starts, side="right")

    def after(self, ends: ArrayLike) -> Integers:
        """The word that follows each span that ends at one of these offsets."""
        return self.starts[:-1].searchsorted(ends)


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))
    return vectors / (lengths[..., None] + np.float32(1e-6))


def columns(*features: ArrayLike) -> Floats:
    """Arrays of one shape, joined along a new last axis."""
    stacked = np.array(features, np.float32)
    return stacked.transpose(*range(1, stacked.ndim), 0)


def numbering(names: Iterable[Name]) -> dict[Name, int]:
    """Number names from 1, so that 0 can stand for any other."""
    return {name: number for number, name in enumerate(names, 1)}


def _folded(normalizer: Normalizer | None, text: str) -> str:
    """The text in lower case and as the tokenizer reads it, which may drop accents or change the script."""
    text = text.encode(errors="replace").decode()  # the tokenizer refuses a lone surrogate
    return (normalizer.normalize_str(text) if normalizer else text).lower()


def _tokens(embeddings: Embeddings, words: Iterable[str]) -> tuple[Integers, Integers]:
    """The tokens of some words, and the number of the word that each belongs to."""
    # The space makes a word look to a byte-level tokenizer as it does in running text.
    tokens, owners, _ = tokenize_each(embeddings.tokenizer, [" " + word for word in words])
    return tokens, owners
