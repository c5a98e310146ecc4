"""From the logits of taught types to scores, which a corrected table calibrates.

How often a likely word is right depends on the text and on who judges it. Examples show neither, but a table whose rows
were read one after another does. Only the slope above the threshold is fitted, so no nugget comes or goes through it.
"""

from typing import NamedTuple, Self

import numpy as np

from eventnugget.detectors.transformer.packing import Booleans
from eventnugget.detectors.transformer.teaching.scorer import Doubles
from eventnugget.detectors.transformer.teaching.space import sigmoid

THRESHOLD = 0.3
"""For taught types. The best threshold is about half of the F1, which is lower for them than for trained types."""

_PIVOT = np.log(THRESHOLD / (1 - THRESHOLD))
_SLOPES = np.geomspace(1 / 3, 3, 41)
_SPREAD = 0.5
"""Of the logarithm of the slope, before any row is seen."""
_FEWEST_CONFIRMED = 10
"""A table with fewer right rows may have been cut down to the mistakes, and then says nothing about their share."""


class Sureness(NamedTuple):
    slope: Doubles = np.array(1.0)

    @classmethod
    def fitted(cls, logits: Doubles, is_right: Booleans) -> Self:
        """Take the likeliest slope. Each logit must be from a scorer that has not seen its row."""
        margins, is_right = logits[logits > _PIVOT] - _PIVOT, is_right[logits > _PIVOT]
        if is_right.sum() < _FEWEST_CONFIRMED:
            return cls()
        losses = np.logaddexp(0, np.where(is_right, -1, 1) * (_PIVOT + _SLOPES[:, None] * margins)).sum(axis=1)
        return cls(np.array(_SLOPES[np.argmin(losses + np.square(np.log(_SLOPES) / _SPREAD) / 2)]))

    def __call__(self, logits: Doubles) -> Doubles:
        return sigmoid(logits + (self.slope - 1) * (logits - _PIVOT).clip(0))
