"""Which words go through the upper layers for the sake of the clues. Few do, which keeps a taught model fast."""

from typing import NamedTuple, Self

import numpy as np

from eventnugget.detectors.transformer.packing import Booleans, Floats, Integers
from eventnugget.detectors.transformer.teaching.space import TypeSpace
from eventnugget.detectors.transformer.windows import Tokenized

_LEAST_SPELLING_COSINE = 0.45
_LEAST_MEANING = 0.43
_DOUBT_PER_LOGIT = 0.06
"""The less a token looks like any event, the nearer its meaning has to be."""
_AT_ONCE = 256


class Gate(NamedTuple):
    """A token passes if it is spelt like a clue, or if the guess at its meaning is near that of a taught type."""

    is_like_a_clue: Booleans
    """For each token of the vocabulary."""
    probes: Floats
    limits: Floats

    @classmethod
    def fitted(cls, space: TypeSpace, tokens: Integers, spellings: Floats, meanings: Floats) -> Self:
        """`tokens` and `spellings` are those of words that must pass, and `meanings` are the centres of the types."""
        vocabulary = space.spelling(space.embeddings.vectors(np.arange(len(space.embeddings.table))))
        passes, spellings = np.isin(np.arange(len(vocabulary)), tokens), np.unique(spellings, axis=0)
        for start in range(0, len(spellings), _AT_ONCE):
            passes |= (vocabulary @ spellings[start : start + _AT_ONCE].T).max(axis=1) > _LEAST_SPELLING_COSINE
        return cls(passes, meanings @ space.early_weight, _LEAST_MEANING - meanings @ space.early_bias)

    def passes(self, tokenized: Tokenized, states: Floats, logits: Floats) -> Booleans:
        nearness = (self.probes @ states.T - self.limits[:, None]).max(axis=0, initial=-np.inf)
        is_near: Booleans = nearness + _DOUBT_PER_LOGIT * logits[:, 1].clip(max=0) > 0
        return is_near | self.is_like_a_clue.take(tokenized.tokens)
