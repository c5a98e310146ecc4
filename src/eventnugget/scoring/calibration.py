"""How far a detector's probabilities are from how often it is right."""

from collections.abc import Iterable
from itertools import pairwise
from operator import itemgetter


def expected_calibration_error(scores: Iterable[float], right: Iterable[bool], bins: int = 10) -> float:
    """Return the mean gap between probability and accuracy, in points, over bins of equal count. No scores give 0."""
    # Sorting by the score alone keeps tied scores from being binned by whether they are right.
    ranked = sorted(zip(scores, right, strict=True), key=itemgetter(0))
    edges = [len(ranked) * number // bins for number in range(bins + 1)]
    gaps = (sum(float(score) - bool(is_right) for score, is_right in ranked[a:b]) for a, b in pairwise(edges))
    return 100 * sum(map(abs, gaps)) / max(len(ranked), 1)
