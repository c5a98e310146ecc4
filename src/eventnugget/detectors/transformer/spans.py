"""The decoder: from what the network says of each word to spans, for triggers and arguments alike.

The limits here are fixed, so that a user's threshold chooses among spans and never moves their boundaries.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

LEAST_PROBABILITY = 0.02
"""A less likely word is never part of a longer span."""
_HOPELESS = 1e-3


class WordSpan(NamedTuple):
    first: int
    last: int
    certainty: float
    """The probability that these are its boundaries."""

    @property
    def words(self) -> slice:
        return slice(self.first, self.last + 1)

    def score(self, probability: float) -> float:
        """Doubt about the boundaries counts half, as a span that is a word too long is still mostly right."""
        return float(probability * self.certainty**0.5)


def ranked_spans(positions: list[int], inside: list[float], begins: list[float], ends: list[float]) -> list[WordSpan]:
    """The likeliest spans that do not overlap, over some of a text's words, which stand at `positions`."""
    linked = [
        positions[n + 1] == positions[n] + 1 and min(inside[n], inside[n + 1]) >= LEAST_PROBABILITY
        for n in range(len(positions) - 1)
    ]
    spans = _possible_spans(begins, ends, [*linked, False])
    taken, chosen = [False] * len(inside), []
    for span in sorted(spans, key=lambda s: -s.certainty * (inside[s.first] * inside[s.last]) ** 0.5):
        if not any(taken[span.words]):
            taken[span.words] = [True] * (1 + span.last - span.first)
            chosen.append(span)
    return sorted(chosen)


def _possible_spans(begins: list[float], ends: list[float], linked: list[bool]) -> Iterator[WordSpan]:
    for first, so_far in enumerate(begins):
        for last in range(first, len(begins)):
            # Beginnings and ends each describe the whole span, so they are averaged, geometrically.
            yield WordSpan(first, last, (so_far * ends[last]) ** 0.5)
            if not linked[last] or so_far < _HOPELESS:
                break
            so_far *= (1 - ends[last]) * (1 - begins[last + 1])
