"""Whether the words of a type's name or description come up around a word.

Many types are a common happening with a particular topic. Most things that are *found* are no `DiscoverVulnerability`,
but one is likely to be where a *flaw* is mentioned nearby. A type's examples show whether it is of that kind.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.packing import Floats, Integers
from eventnugget.detectors.transformer.teaching.clues import Kind, Table

_LEVELS = 255
_FEWEST_BYTES = 4, 5
"""Of a word of a name, and of a description. Shorter ones are mostly function words, which come up everywhere."""
_BY_CHANCE, _TOPICAL = 0.3, 0.45
"""The mean likeness around a type's examples at which its topic starts to count, and at which it counts in full."""
_WEIGHT, _NEUTRAL = 3.5, 0.5


class Topics(NamedTuple):
    """The types are those that have a name in a table of clues, in order."""

    likeness: NDArray[np.uint8]
    """For each token and type, the cosine with the nearest word of the name. The last row, for -1, is 0."""
    topic_weights: Floats

    @classmethod
    def fitted(cls, vocabulary: Floats, table: Table) -> Self:
        """`vocabulary` has the spelling of each token."""
        names = table[table["kind"] <= Kind.DESCRIPTION]
        examples = table[(table["kind"] == Kind.EXAMPLE) & table["is_head"] & table["is_native"]]
        is_telling = names["size"] >= np.where(names["kind"] == Kind.NAME, *_FEWEST_BYTES)
        types = np.unique(names["type"])
        likeness, weights = np.zeros((len(vocabulary) + 1, len(types)), np.uint8), np.zeros(len(types), np.float32)
        for column in np.flatnonzero(np.isin(types, examples["type"])):
            words = names["spelling"][(names["type"] == types[column]) & is_telling]
            cosines = (np.unique(words.astype(np.float32), axis=0) @ vocabulary.T).max(axis=0, initial=0)
            likeness[:-1, column] = cosines.clip(max=1) * _LEVELS
            around = likeness[examples["surroundings"][examples["type"] == types[column]], column].max(axis=1) / _LEVELS
            trust = len(around) / (len(around) + 1)
            weights[column] = np.interp(around.mean(), [_BY_CHANCE, _TOPICAL], [0, _WEIGHT * trust])
        return cls(likeness, weights)

    def __call__(self, surroundings: Integers, types: Integers) -> Floats:
        """What to add to each word's logit for its row of `types`."""
        around = self.likeness[surroundings[:, None], types[..., None]].max(axis=2) / np.float32(_LEVELS)
        changes: Floats = self.topic_weights[types] * (around - _NEUTRAL)
        return changes
