"""Grouping likely words into triggers.

The limits here are fixed, so that a user's threshold chooses among nuggets and never moves their boundaries.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

LEAST_PROBABILITY_TO_RANK = 0.02
LEAST_PROBABILITY_TO_JOIN = 0.3
_HOPELESS = 1e-3


class Trigger(NamedTuple):
    first: int
    last: int
    certainty: float
    """That these are its boundaries."""


def ranked_spans(event: Floats, begins: Floats, ends: Floats, adjacent: Flags) -> list[Trigger]:
    """The likeliest spans that do not overlap. `adjacent` says whether each word touches the next."""
    events, taken, chosen = event.tolist(), [False] * len(event), []
    linked = [*_linked(event, adjacent, LEAST_PROBABILITY_TO_RANK).tolist(), False]
    spans = _possible_spans(begins.tolist(), ends.tolist(), linked)
    for span in sorted(spans, key=lambda s: -s.certainty * (events[s.first] * events[s.last]) ** 0.5):
        words = slice(span.first, span.last + 1)
        if not any(taken[words]):
            taken[words] = [True] * (words.stop - words.start)
            chosen.append(span)
    return sorted(chosen)


def joined_spans(event: Floats, continues: Floats, adjacent: Flags) -> list[Trigger]:
    """For a model that does not mark ends: a word that likely continues a trigger joins the word before it."""
    joined = _linked(event, adjacent, LEAST_PROBABILITY_TO_JOIN) & (continues[1:] > 0.5)
    lasts = [*np.flatnonzero(~joined).tolist(), len(event) - 1]
    return [Trigger(before + 1, last, 1.0) for before, last in zip([-1, *lasts], lasts, strict=False)]


def _linked(event: Floats, adjacent: Flags, least: float) -> Flags:
    linked: Flags = adjacent & (event[1:] >= least) & (event[:-1] >= least)
    return linked


def _possible_spans(begins: list[float], ends: list[float], linked: list[bool]) -> Iterator[Trigger]:
    for first, so_far in enumerate(begins):
        for last in range(first, len(begins)):
            # Beginnings and ends each describe the whole span, so they are averaged, geometrically.
            yield Trigger(first, last, (so_far * ends[last]) ** 0.5)
            if not linked[last] or so_far < _HOPELESS:
                break
            so_far *= (1 - ends[last]) * (1 - begins[last + 1])
