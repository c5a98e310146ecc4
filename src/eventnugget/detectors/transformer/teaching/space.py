"""The vectors by which words are compared with clues.

A *unit* is a word or, where several are read from one token as in Chinese, all those words together.
"""

import io
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.encoder import Encoded
from eventnugget.detectors.transformer.packing import Booleans, Floats, Integers, ranges, starts_of
from eventnugget.detectors.transformer.triggers import Trigger
from eventnugget.detectors.transformer.windows import Tokenized

LEFT, RIGHT = SIDES = (0, 1)
TOPIC_REACH = 20
"""So many tokens on each side of a word say what it is about."""

_GRID = 2048
"""Unit vectors are rounded to multiples of one over this. Their dot products are then exact in 32 bits, so that a
score does not depend on the order of a sum, which changes with the other words in a batch."""
_COSINE_SCALE = 20
"""As in training."""
_MOST_TOKENS_OF_A_WORD = 8
_BYTES_OF_A_RARE_TOKEN = 6
_STEPS, _TOPIC_STEPS = np.arange(-10, 11), np.delete(np.arange(-TOPIC_REACH, TOPIC_REACH + 1), TOPIC_REACH)
_CONTEXT_WEIGHTS = (1 / (3 + np.abs(_STEPS))).astype(np.float32)


def normalized(vectors: ArrayLike) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    rows = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.square(rows).sum(axis=-1, keepdims=True))
    return on_grid(rows, np.maximum(lengths, 1e-6))


def on_grid(values: Floats, divisors: Floats) -> Floats:
    """Divide, and round to the grid."""
    rounded: Floats = values * (np.float32(_GRID) / divisors)
    np.rint(rounded, out=rounded)
    rounded *= 1 / _GRID
    return rounded


def sigmoid(logits: ArrayLike) -> NDArray[np.float64]:
    probabilities: NDArray[np.float64] = (1 + np.tanh(np.asarray(logits, np.float64) / 2)) / 2
    return probabilities


class Views(NamedTuple):
    """Four ways to look at some words. Each is a unit vector, and the first is the same in every language."""

    meaning: Floats
    """Where the word lies among the names of types."""
    state: Floats
    """All that the encoder made of the word in its sentence."""
    early: Floats
    """Its state at the gate, which has not yet been drawn towards the trained types."""
    spelling: Floats
    """The word's own token vectors, with no context."""


class Units:
    """The units of some passages, numbered straight through."""

    def __init__(self, tokenized: Tokenized) -> None:
        self.tokenized = tokenized
        self._first_tokens, self.first_words, self.last_words = tokenized.words_by_token
        self.rows = tokenized.word_rows[self.first_words]
        self.passages = tokenized.words.passage_numbers[self.first_words]

    def of_words(self, words: Integers) -> Integers:
        return self.first_words.searchsorted(words, side="right") - 1

    def of_trigger(self, encoded: Encoded, trigger: Trigger) -> slice:
        first = last = int(self.of_words(encoded.candidates[trigger.candidate]))
        while self.tokenized.word_offsets[self.last_words[last], 1] < trigger.nugget.end:
            last += 1
        return slice(first, last + 1)

    def neighbours(self, units: Integers, sides: Integers) -> Integers:
        """The unit on one side of each of these, or -1 at the edge of a passage."""
        beside = (units + np.where(sides == RIGHT, 1, -1)).clip(0, len(self.rows) - 1)
        return np.where((beside != units) & (self.passages[beside] == self.passages[units]), beside, -1)

    def surroundings(self, units: Integers, steps: Integers) -> tuple[Integers, Booleans]:
        """The token ids at each of some steps from these units, and whether they are words of the same window."""
        tokenized, rows = self.tokenized, self.rows[units, None] + steps
        windows = tokenized.word_windows[self.first_words[units], None]
        places = rows - tokenized.openings[windows]
        return tokenized.tokens.take(rows, mode="clip"), (places > 0) & (places < tokenized.lengths[windows] - 1)

    def topic_tokens(self, units: Integers) -> Integers:
        """The token ids on both sides of these units, with -1 beyond the window."""
        around, is_inside = self.surroundings(units, _TOPIC_STEPS)
        return np.where(is_inside, around, -1)

    def tokens(self, units: Integers) -> tuple[Integers, Integers]:
        """The token ids of these units one after another, and how many each has."""
        tokenized = self.tokenized
        windows = tokenized.word_windows[self.first_words[units]]
        to_next = np.append(self._first_tokens, tokenized.sentence_breaks[-1])[units + 1] - self._first_tokens[units]
        to_closing = tokenized.openings[windows] + tokenized.lengths[windows] - 1 - self.rows[units]
        counts = np.minimum(to_next, to_closing).clip(1, _MOST_TOKENS_OF_A_WORD)
        return tokenized.tokens[ranges(self.rows[units], counts)], counts


class TypeSpace:
    """What an encoder learnt about events of any type, as training stored it."""

    def __init__(self, content: bytes, embeddings: Embeddings) -> None:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            tensors = {name.removeprefix("type_space."): stored[name].astype(np.float32) for name in stored}
        self.embeddings = embeddings
        self.early_weight, self.early_bias = tensors["early_proj.weight"], tensors["early_proj.bias"]
        """They guess a token's meaning from its state at the gate."""
        self._type_vectors = normalized(tensors["type_vectors"])
        weight = np.concatenate([tensors["event_head.weight"], tensors["meaning_proj.weight"]])
        self._directions, self._lengths = normalized(weight), np.linalg.norm(weight, axis=1)
        self._bias = np.concatenate([tensors["event_head.bias"], tensors["meaning_proj.bias"]])
        self._usual_token = normalized(embeddings.vectors(np.arange(0, len(embeddings.table), 16))).mean(axis=0)

    def read(self, encoded: Encoded, units: Units, candidates: Integers) -> tuple[Views, Floats]:
        """The views of these candidates, and the logit of each being an event of any type."""
        raw = encoded.states[candidates]
        state = normalized(raw)
        outputs = state @ self._directions.T * self._lengths * np.linalg.norm(raw, axis=1, keepdims=True) + self._bias
        own = units.of_words(encoded.candidates[candidates])
        tokens, counts = units.tokens(own)
        spelling = self.spelling(np.add.reduceat(self.embeddings.vectors(tokens), starts_of(counts)))
        early = normalized(encoded.token_states[units.rows[own]])
        return Views(normalized(outputs[:, 1:]), state, early, spelling), outputs[:, 0]

    def contexts(self, units: Units, own: Integers) -> Floats:
        """The token vectors around these units, by which a sentence is known again."""
        around, is_inside = units.surroundings(own, _STEPS)
        tokens, places = np.unique(around.ravel(), return_inverse=True)
        spellings = self.spelling(self.embeddings.vectors(tokens))[places.reshape(around.shape)]
        weights = is_inside * _CONTEXT_WEIGHTS * np.square((self.sizes[around] / _BYTES_OF_A_RARE_TOKEN).clip(max=1))
        return normalized(np.einsum("ij,ijk->ik", weights, spellings))

    def trained_types(self, meanings: Floats) -> tuple[Floats, Floats]:
        """The probability of each of the several hundred trained types, and the cosine with the nearest.

        This is how a word comes to be none of the taught types, however near it is: it belongs to another.
        """
        cosines = meanings @ self._type_vectors.T
        odds = np.exp(_COSINE_SCALE * cosines)
        return on_grid(odds, odds.sum(axis=1, keepdims=True)), cosines.max(axis=1)

    @cached_property
    def sizes(self) -> Floats:
        """The bytes of each token. In any of the languages, the shortest tokens say the least."""
        tokens = map(self.embeddings.tokenizer.id_to_token, range(len(self.embeddings.table)))
        return np.array([len((token or "").lstrip("#▁Ġ").encode()) for token in tokens], np.float32)

    def vocabulary(self) -> Floats:
        """The spelling of each token."""
        return self.spelling(self.embeddings.vectors(np.arange(len(self.embeddings.table))))

    def spelling(self, token_vectors: Floats) -> Floats:
        """Take away what all token vectors have in common."""
        return normalized(normalized(token_vectors) - self._usual_token)
