"""How much of a score, or of a difference between two, could be luck in the choice of documents."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventnugget.errors import InputError
from eventnugget.scoring.scores import Scores

_SEED = 12345
_CONFIDENCE_PERCENTILES = (2.5, 97.5)

Counts = NDArray[np.float64]
"""A document's row holds the credit under each measure, then for each the count of both sides together."""


class Interval(NamedTuple):
    """The bounds of a 95% interval of micro F1."""

    low: float
    high: float


class Difference(NamedTuple):
    """The first system's micro F1 minus the second's, in points, with its 95% interval and p-value."""

    difference: float
    low: float
    high: float
    p_value: float


def confidence_intervals(scores: Scores, *, samples: int = 1000) -> dict[str, Interval]:
    """Find 95% percentile bootstrap intervals of micro F1, for nuggets and arguments, by resampling documents."""
    counts = _counts(scores, _ids(scores))
    f1 = np.array([_f1(weights @ counts) for weights in _resamples(len(counts), samples)])
    bounds = np.percentile(f1, _CONFIDENCE_PERCENTILES, axis=0).T.tolist()
    return {name: Interval(*pair) for name, pair in zip(scores.overall, bounds, strict=True)}


def paired_test(first: Scores, second: Scores, *, samples: int = 1000) -> dict[str, Difference]:
    """Find a paired bootstrap interval of the difference, and a two-sided p by approximate randomisation."""
    if (first.signature, list(first.overall)) != (second.signature, list(second.overall)):
        raise InputError("the two systems were scored differently; score both against the same gold, alike")
    ids = sorted({*_ids(first), *_ids(second)})
    a, b = _counts(first, ids), _counts(second, ids)
    total_a, total_b, gap = a.sum(axis=0), b.sum(axis=0), b - a
    observed = _f1(total_a) - _f1(total_b)
    resampled = np.array([_f1(weights @ a) - _f1(weights @ b) for weights in _resamples(len(ids), samples)])
    low, high = np.percentile(resampled, _CONFIDENCE_PERCENTILES, axis=0)

    rng = np.random.default_rng(_SEED)
    swaps = (rng.integers(0, 2, len(ids)) @ gap for _ in range(samples))
    by_luck = np.array([_f1(total_a + swap) - _f1(total_b - swap) for swap in swaps])
    p_values = (1 + (np.abs(by_luck) >= np.abs(observed) - 1e-9).sum(axis=0)) / (1 + samples)
    rows = np.stack([observed, low, high, p_values], axis=1).tolist()
    return {name: Difference(*row) for name, row in zip(first.overall, rows, strict=True)}


def _ids(scores: Scores) -> list[str]:
    if len(scores.comparisons) < 2:
        raise InputError("resampling needs at least two documents; score a corpus of several")
    return [comparison.id for comparison in scores.comparisons]


def _counts(scores: Scores, ids: list[str]) -> Counts:
    rows = {}
    for c in scores.counted:
        measures = [(c.credit[name], len(c.system), len(c.gold)) for name in scores.combinations]
        measures += [c.argument_counts] if scores.arguments else []
        rows[c.id] = [credit for credit, _, _ in measures] + [system + gold for _, system, gold in measures]
    nothing = [0.0] * (2 * len(scores.overall))
    return np.array([rows.get(document_id, nothing) for document_id in ids], np.float64)


def _resamples(documents: int, samples: int) -> Iterator[Counts]:
    if samples < 1:
        raise InputError(f"the number of samples is {samples}; give 1 or more")
    rng = np.random.default_rng(_SEED)
    for _ in range(samples):
        yield np.bincount(rng.integers(0, documents, documents), minlength=documents).astype(np.float64)


def _f1(totals: Counts) -> Counts:
    measures = len(totals) // 2
    f1: Counts = 200 * totals[:measures] / np.maximum(totals[measures:], 1)
    return f1
