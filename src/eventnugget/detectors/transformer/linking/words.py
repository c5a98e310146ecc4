"""A stretch of text as words with static vectors, which is all that the linker reads of it."""

import math
from array import array
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, count
from typing import Self, TypeVar

import numpy as np
import regex
from numpy.typing import ArrayLike, NDArray

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.text import segmentation

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]
Name = TypeVar("Name")

_WIDTH = 128
_CACHED_WORDS = 30_000
_TRAITS = 4
# A headline has no full stop, so a new line counts as a new paragraph, unless it goes on in lower case.
_PARAGRAPH_BREAK = regex.compile(r"\n\s*+(?!\p{Ll})")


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
    def fitted(cls, embeddings: Embeddings, texts: Iterable[str]) -> Self:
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

    def _row(self, word: str) -> bytes:
        """The word's vector, followed by its traits. Bytes are the quickest to join into a matrix."""
        tokens = _tokens(self._embeddings, word)
        vector = (self._embeddings.vectors(tokens) - self.tensors["centre"]).sum(axis=0) @ self.tensors["projection"]
        rarity = self.tensors["rarity"][tokens].max(initial=0)
        traits = array("f", [rarity, word[0].isupper(), any(map(str.isdigit, word)), not word[0].isalnum()])
        row: bytes = (vector / (math.sqrt(vector @ vector) + 1e-6)).tobytes() + traits.tobytes()
        return row


class Words:
    """The words of `text[start:end]`. Each array has one more row, the last, which stands for no word."""

    def __init__(self, lexicon: Lexicon, text: str, start: int, end: int) -> None:
        start = max(start, 0)
        stretch = text[start:end]
        spans = segmentation.words(stretch)
        written = [stretch[first:last] for first, last in spans]
        self.count = len(spans)
        offsets = np.fromiter(chain(*spans, (len(stretch), len(stretch) + 1)), np.intp)
        self.starts, self.ends = offsets[::2] + start, offsets[1::2] + start

        width = lexicon.tensors["projection"].shape[1]
        no_word = bytes(4 * (width + _TRAITS))
        rows = np.frombuffer(b"".join([*map(lexicon.row, written), no_word]), np.float32).reshape(self.count + 1, -1)
        self.vectors: Floats = rows[:, :width]
        self.traits: Floats = rows[:, width:].copy()
        self.rarity, self.capital, self.digit, self.mark = self.traits.T

        numbers = np.arange(self.count + 1)
        first_uses: dict[str, int] = {}
        self.first_use = np.fromiter(map(first_uses.setdefault, [*map(str.lower, written), ""], count()), np.intp)
        """Where the same word first occurs, which also serves as its id."""
        self.is_new = self.first_use == numbers
        breaks = [gap.end() for gap in _PARAGRAPH_BREAK.finditer(stretch)]
        self.paragraph = np.searchsorted(breaks, offsets[::2], side="right")
        opens_sentence = np.zeros(self.count + 1, bool)
        opens_sentence[self.first_of(np.array([0, *breaks, *segmentation.sentence_starts(stretch)]) + start)] = True
        self.sentence = opens_sentence.cumsum()
        self.sentence[-1] = -1
        self.in_sentence = numbers - self.sentence[:-1].searchsorted(self.sentence)

    def first_of(self, starts: ArrayLike) -> Integers:
        """The first word of each span that starts at one of these offsets."""
        return self.ends[:-1].searchsorted(starts, side="right")

    def after(self, ends: ArrayLike) -> Integers:
        """The word that follows each span that ends at one of these offsets."""
        return self.starts[:-1].searchsorted(ends)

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


def numbering(names: Iterable[Name]) -> dict[Name, int]:
    """Number names from 1, so that 0 can stand for any other."""
    return {name: number for number, name in enumerate(names, 1)}


def _tokens(embeddings: Embeddings, words: str) -> list[int]:
    # The space makes a first word look like any other to byte-level tokenizers.
    tokens: list[int] = embeddings.tokenizer.encode(" " + words, add_special_tokens=False).ids
    return tokens
