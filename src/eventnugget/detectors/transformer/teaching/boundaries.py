"""How far a trigger of a taught type reaches from the word that was found.

The encoder has its own idea of that, and a user who marks phrases tends to take in a neighbour that looks like an event
too, as in "[phishing attack]". A kernel ridge regression learns the rest from the words just inside and outside the
brackets, such as "was [stolen]" against "[was stolen]".
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.encoder import Encoded
from eventnugget.detectors.transformer.packing import Floats, Integers
from eventnugget.detectors.transformer.teaching.space import LEFT, RIGHT, Units, normalized, sigmoid
from eventnugget.detectors.transformer.triggers import TriggerScheme

_TRUST = 0.55
"""In the encoder's own idea, which is of other types."""
_RIDGE = 1.0
_OWN_WORD_SCALE = 0.5
"""The word that the trigger would go on to matters more than the one that it has reached."""
_SHARED_BIAS, _OWN_BIAS = 0.5, 0.1
_LEAST_PROBABILITY = 0.5
_LEAST_WEIGHT = 0.01
"""A trigger may be found at any of its words that has this share in it, and must then grow from there."""
_FARTHEST = 4
_MOST_STEPS = 2000


class Boundaries(NamedTuple):
    """Steps from a word of an example to its neighbour, and what each adds to the probability of steps like it."""

    steps: Floats
    sides: Integers
    step_types: Integers
    weights: NDArray[np.float64]
    phrase_share: NDArray[np.float64]
    """Of the examples, those that have several words."""

    @classmethod
    def fitted(cls, examples: NDArray[np.void]) -> Self:
        """`examples` are rows of a table of clues."""
        is_first, is_head = examples["is_first"], examples["is_head"]
        has_passed_head = is_head.cumsum() == is_first.cumsum()
        is_step, is_inside = np.empty((2, len(examples), 2), bool)
        is_step[:, LEFT], is_inside[:, LEFT] = is_head | ~has_passed_head, ~is_first
        is_step[:, RIGHT], is_inside[:, RIGHT] = has_passed_head, ~np.roll(is_first, -1)
        is_step[examples["weight"] > _LEAST_WEIGHT] = True
        phrase_share = np.array(is_inside[is_first, RIGHT].sum() / max(is_first.sum(), 1))
        surprises = is_inside - examples["goes_on"] * is_head[:, None] - phrase_share * examples["neighbour_events"]
        # Most users mark single words, as the encoder does, and then there is nothing to learn.
        found = np.argwhere(is_step & (np.abs(surprises) > _LEAST_PROBABILITY).any())
        rows, sides = found[np.linspace(0, len(found) - 1, min(len(found), _MOST_STEPS), dtype=int)].T
        steps = _steps(examples["early"][rows], examples["neighbours"][rows, sides])
        unfitted = cls(steps, sides, examples["type"][rows], np.empty(0), phrase_share)
        likeness = unfitted._likeness(steps, sides, unfitted.step_types) + _RIDGE * np.eye(len(rows))
        return unfitted._replace(weights=np.linalg.solve(likeness, surprises[rows, sides]))

    def ends(self, encoded: Encoded, scheme: TriggerScheme, units: Units, heads: Integers, types: Integers) -> Integers:
        """The first unit of each trigger, and in a second row its last."""
        ends, sides, types = np.tile(heads, 2), np.repeat([LEFT, RIGHT], len(heads)), np.tile(types, 2)
        growing, probabilities = np.arange(len(ends)), goes_on(encoded, scheme, units, heads).T.ravel()
        for _ in range(_FARTHEST):
            beside = units.neighbours(ends[growing], sides[growing])
            if len(self.steps):
                steps = _steps(early_states(encoded, units, ends[growing]), early_states(encoded, units, beside))
                learnt = (self._likeness(steps, sides[growing], types[growing]) * self.weights).sum(axis=1)
                probabilities = probabilities + learnt + self.phrase_share * eventness(encoded, units, beside)
            is_inside = (probabilities > _LEAST_PROBABILITY) & (beside >= 0)
            if not len(growing := growing[is_inside]):
                break
            ends[growing], probabilities = beside[is_inside], np.zeros(len(growing), np.float32)
        return ends.reshape(2, -1)

    def _likeness(self, steps: Floats, sides: Integers, types: Integers) -> NDArray[np.float64]:
        biases = _SHARED_BIAS + _OWN_BIAS * (types[:, None] == self.step_types)
        likeness: NDArray[np.float64] = np.square(steps @ self.steps.T + biases) * (sides[:, None] == self.sides)
        return likeness


def _steps(own: Floats, neighbours: Floats) -> Floats:
    return np.concatenate([_OWN_WORD_SCALE * own, neighbours], axis=1, dtype=np.float32)


def early_states(encoded: Encoded, units: Units, own: Integers) -> Floats:
    """The state at the gate of each of these units, or zeros for -1."""
    return normalized(encoded.token_states[units.rows[own]] * (own >= 0)[..., None])


def eventness(encoded: Encoded, units: Units, own: Integers) -> NDArray[np.float64]:
    """How far each of these units looks like an event at the gate, from 0 to 1, or 0 for -1."""
    return sigmoid(encoded.event_logits[units.rows[own]] / 2) * (own >= 0)


def goes_on(encoded: Encoded, scheme: TriggerScheme, units: Units, own: Integers) -> Floats:
    """For candidates, what the encoder adds on each side to the probability that a trigger goes on beyond them."""
    rows = encoded.candidates.searchsorted(np.column_stack([units.first_words[own], units.last_words[own]]))
    shares: Floats = _TRUST * encoded.rows[rows, [scheme.boundary.start + 1, scheme.ending.start + 1]]
    return shares
