"""From a network's probabilities to nuggets, and the choice of a threshold."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventnugget.detectors.transformer.labels import LabelScheme, Predictions

probabilities = st.floats(0, 1, width=32) | st.sampled_from([0.0, 0.5, 1.0])


def decode(words, threshold, marks_ends=True):
    """`words` holds each word's probability of being an event, of beginning it and of ending it."""
    scheme = LabelScheme([["A"]], [], marks_ends=marks_ends)
    rows = np.array([[1 - e, e, b, 1 - b, z, 1 - z] for e, b, z in words], np.float32).reshape(-1, 6)
    numbers = np.arange(len(words))
    predictions = Predictions(np.stack([2 * numbers, 2 * numbers + 1], axis=1), numbers, rows[:, : scheme.width])
    return scheme.decode(" ".join("abcdefghijkl"[: len(words)]), predictions, threshold)


@pytest.mark.parametrize(
    ("words", "triggers"),
    [
        ([(1, 1, 0), (1, 0, 0), (1, 0, 1)], ["a b c"]),
        ([(1, 1, 1), (1, 1, 1)], ["a", "b"]),
        ([(1, 1, 0), (0, 0, 0), (1, 0, 1)], []),  # a trigger has no gap
        ([(0.9, 1, 0), (1, 0.3, 1)], ["a b"]),
        ([(0.2, 1, 0), (1, 0.8, 1)], ["b"]),
        ([(1, 1, 0.8), (1, 0.4, 1)], ["a", "b"]),  # the first word's end outvotes the second's doubt
    ],
)
def test_beginnings_and_ends_decide_a_span_together(words, triggers):
    assert [nugget.text for nugget in decode(words, 0.5)] == triggers


@given(st.lists(st.tuples(probabilities, probabilities, probabilities), max_size=12), probabilities, st.booleans())
def test_nuggets_never_overlap_and_a_threshold_only_chooses_among_them(words, threshold, marks_ends):
    every = decode(words, 0, marks_ends)
    assert all(before.end < after.start for before, after in pairwise(every))
    assert sum(len(nugget.text.split()) for nugget in every) == len(words)
    assert decode(words, threshold, marks_ends) == [nugget for nugget in every if nugget.score >= threshold]
