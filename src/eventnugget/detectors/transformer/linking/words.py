"""A stretch of text as words with static vectors, which is all that the linker reads of it."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.text import segmentation

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]

_WIDTH = 128
_CACHED_WORDS = 30_000
_LONGEST_WORD = 40


class Lexicon:
    """Gives any word a short unit vector, made from the encoder's token embeddings, and says how rare it is."""

    def __init__(self, embeddings: Embeddings, centre: Floats, projection: Floats, rarity: Floats) -> None:
        if (
            centre.shape != (embeddings.width,)
            or len(projection) != len(centre)
            or len(rarity) != len(embeddings.table)
        ):
            raise ValueError("its linker was made for another encoder")
        self._embeddings = embeddings
        self.tensors = {"centre": centre, "projection": projection, "rarity": rarity}
        self.row = lru_cache(_CACHED_WORDS)(self._row)

    @classmethod
    def fitted(cls, embeddings: Embeddings, texts: Iterable[str]) -> "Lexicon":
        """Keep the directions in which a corpus's tokens differ most, and count the texts that hold each token."""
        counts = np.zeros(len(embeddings.table), np.float32)
        for text in texts:
            words = {text[start:end] for start, end in segmentation.words(text)}
            counts[_tokens(embeddings, " ".join(words))] += 1
        vectors = embeddings.vectors(np.flatnonzero(counts))
        centre = vectors.mean(axis=0)
        _, directions = np.linalg.eigh((vectors - centre).T @ (vectors - centre))
        rarity = 1 - np.log1p(counts) / np.log1p(counts.max())
        return cls(embeddings, centre, directions[:, ::-1][:, :_WIDTH].copy(), rarity)

    def _row(self, word: str) -> Floats:
        """The word's vector, followed by its rarity and whether it has a capital, has a digit, or is a mark."""
        tokens = _tokens(self._embeddings, word)
        vector = (self._embeddings.vectors(tokens) - self.tensors["centre"]).sum(axis=0) @ self.tensors["projection"]
        rarity = self.tensors["rarity"][tokens].max(initial=0)
        traits = [rarity, word[:1].isupper(), any(map(str.isdigit, word)), not word[:1].isalnum()]
        return np.concatenate([unit(vector), traits], dtype=np.float32)


class Words:
    """The words of `text[start:end]`. Each array has one more row, the last, which stands for no word."""

    def __init__(self, lexicon: Lexicon, text: str, start: int, end: int) -> None:
        start = max(start, 0)
        stretch = text[start:end]
        spans = segmentation.words(stretch)
        written = [stretch[first:last][:_LONGEST_WORD] for first, last in spans]
        self.count = len(spans)
        self.starts, self.ends = np.array([*spans, (len(stretch), len(stretch) + 1)]).T + start
        rows = np.array([*map(lexicon.row, written), np.zeros_like(lexicon.row(""))])
        self.vectors: Floats = rows[:, :-4]
        self.traits: Floats = rows[:, -4:]
        self.rarity, self.capital, self.digit, self.mark = self.traits.T

        first_uses: dict[str, int] = {}
        self.first_use = np.array([first_uses.setdefault(word.lower(), n) for n, word in enumerate([*written, ""])])
        """Where the same word first occurs, which also serves as its id."""
        self.is_new = self.first_use == np.arange(self.count + 1)
        self.sentence = np.searchsorted(segmentation.sentence_starts(stretch), self.starts - start, side="right")
        self.sentence[-1] = -1
        self.line = np.cumsum([0, *("\n" in stretch[a[1] : b[0]] for a, b in pairwise(spans)), 0])[: len(rows)]
        self.in_sentence = np.arange(len(rows)) - np.searchsorted(self.sentence[:-1], self.sentence)

    def first_of(self, starts: ArrayLike) -> Integers:
        """The first word of each span that starts at one of these offsets."""
        return np.searchsorted(self.ends[:-1], starts, side="right")

    def after(self, ends: ArrayLike) -> Integers:
        """The word that follows each span that ends at one of these offsets."""
        return np.searchsorted(self.starts[:-1], ends)

    def around(self, words: Integers, steps: Integers) -> Integers:
        """The word at each of these steps from each word, or no word if that is outside its sentence."""
        near = words[:, None] + steps
        near[(near < 0) | (near > self.count)] = self.count
        return np.where(self.sentence[near] == self.sentence[words, None], near, self.count)


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return vectors / (lengths + np.float32(1e-6))


def columns(*features: ArrayLike) -> Floats:
    """Arrays of one shape, joined along a new last axis."""
    stacked = np.array(features, np.float32)
    return stacked.transpose(*range(1, stacked.ndim), 0)


def numbering(names: Iterable[str]) -> dict[str, int]:
    """Number names from 1, so that 0 can stand for any other."""
    return {name: number for number, name in enumerate(names, 1)}


def _tokens(embeddings: Embeddings, words: str) -> list[int]:
    # The space makes a first word look like any other to byte-level tokenizers.
    tokens: list[int] = embeddings.tokenizer.encode(" " + words, add_special_tokens=False).ids
    return tokens
