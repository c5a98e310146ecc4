"""Which words go through the upper layers for the sake of the clues. Few do, which keeps a taught model fast."""

from typing import NamedTuple, Self

import numpy as np

from eventnugget.detectors.transformer.packing import Booleans, Floats
from eventnugget.detectors.transformer.teaching.clues import Kind, Table
from eventnugget.detectors.transformer.teaching.space import TypeSpace
from eventnugget.detectors.transformer.windows import Tokenized

_LEAST_SUM = 0.9
_SPELLING_WEIGHT, _EVENT_WEIGHT = 1.5, 0.115
"""Against a weight of 1 for the meaning. These best foretell which words the scorer goes on to accept."""
_LEAST_SPELLING_COSINE = 0.28
"""A lower one says nothing against a token, since clues in another language have no spelling to compare."""
_FIRST_TOKEN_COSINE = 0.7
_EVENT_LOGITS = (-8, 0)
_AT_ONCE = 256


class Gate(NamedTuple):
    """Adds up how like a clue a token is spelt, how near its meaning seems to a taught type, and its event logit."""

    spelling_terms: Floats
    """For each token of the vocabulary."""
    probes: Floats
    biases: Floats

    @classmethod
    def fitted(cls, space: TypeSpace, vocabulary: Floats, clues: Table, meanings: Floats) -> Self:
        """`clues` has the words to look for, and `meanings` are the centres of the taught types."""
        spellings = np.unique(clues["spelling"].astype(np.float32), axis=0)
        cosines = np.full(len(vocabulary), _LEAST_SPELLING_COSINE, np.float32)
        for start in range(0, len(spellings), _AT_ONCE):
            cosines = np.maximum(cosines, (vocabulary @ spellings[start : start + _AT_ONCE].T).max(axis=1))
        # Only a word's first token is seen here, which may be little like the whole word.
        np.maximum.at(cosines, clues["token"], np.where(clues["kind"] >= Kind.EXAMPLE, np.inf, _FIRST_TOKEN_COSINE))
        return cls(_SPELLING_WEIGHT * cosines, meanings @ space.early_weight, meanings @ space.early_bias)

    def passes(self, tokenized: Tokenized, states: Floats, logits: Floats) -> Booleans:
        nearness = (self.probes @ states.T + self.biases[:, None]).max(axis=0, initial=0)
        others = self.spelling_terms.take(tokenized.tokens) + _EVENT_WEIGHT * logits[:, 1].clip(*_EVENT_LOGITS)
        passes: Booleans = nearness + others > _LEAST_SUM
        return passes
