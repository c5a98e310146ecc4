"""Sequences of different lengths, kept one after another in the rows of one array.

Matrix products run over all these rows at once, with no padding. Attention and the LSTM need to know which rows
belong together. They are given *slots*: for a group of sequences, a matrix of row numbers with a column for each.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Booleans = NDArray[np.bool_]

TOKENS_AT_ONCE = 1000
"""More tokens in one call would be no faster, and would take more memory."""


def starts_of(lengths: Integers) -> Integers:
    """Give the first row of each sequence."""
    starts: Integers = lengths.cumsum() - lengths
    return starts


def ranges(starts: Integers | int, lengths: Integers) -> Integers:
    """List the numbers in all these ranges, one range after another."""
    numbers: Integers = np.arange(lengths.sum()) + (starts - starts_of(lengths)).repeat(lengths)
    return numbers


def portions(sizes: Sequence[int] | Integers, limit: int) -> Iterator[slice]:
    """Cut a list of items with these sizes into parts that are about equal, and not far above the limit."""
    ends = np.cumsum(sizes)
    if len(ends):
        count = int(ends[-1]) // limit + 1
        cuts = sorted({0, *ends.searchsorted(np.arange(1, count) * ends[-1] / count).tolist(), len(ends)})
        yield from map(slice, cuts, cuts[1:])


def at_least_two(numbers: Integers) -> Integers:
    """Repeat a lone number. The kernel for a product with one row adds in another order, and so rounds differently."""
    return numbers if len(numbers) > 1 else numbers.repeat(2)


def slots(lengths: Integers, order: Integers, cuts: list[int]) -> list[Integers]:
    """Put the rows of the sequences side by side, in this order, and cut that into groups.

    The `cuts` begin with 0 and end with the number of sequences. In a group, a shorter sequence repeats its last row.
    """
    starts, lengths = starts_of(lengths)[order], lengths[order]
    heights = np.maximum(np.maximum.reduceat(lengths, cuts[:-1]), 2)  # see `at_least_two`
    rows = starts + np.minimum(np.arange(heights.max())[:, None], lengths - 1)
    return [rows[:height, first:end] for height, (first, end) in zip(heights.tolist(), pairwise(cuts), strict=True)]


def places_in(groups: Sequence[Integers]) -> Integers:
    """Say where each row first comes when the slots of all groups are read in order."""
    rows = np.concatenate(groups, axis=None)
    places = np.full(rows.max() + 1, len(rows))
    np.minimum.at(places, rows, np.arange(len(rows)))
    return places


def attention_inputs(lengths: Integers, query_counts: Integers | None = None) -> dict[str, Any]:
    """Make the inputs that tell a graph which rows attend to which. Without `query_counts`, all tokens are queries.

    Only sequences of one length share a group. Keys are thus never padded, and each sum has the same terms
    in the same order whatever else is in the batch.
    """
    order = lengths.argsort(kind="stable")
    cuts = [0, *(1 + np.flatnonzero(np.diff(lengths[order]))).tolist(), len(lengths)]
    keys = slots(lengths, order, cuts)
    queries = keys if query_counts is None else slots(query_counts, order, cuts)
    return {
        "token_positions": ranges(0, lengths),
        "key_slots": keys,
        "query_slots": queries,
        "places": places_in(queries),
    }
