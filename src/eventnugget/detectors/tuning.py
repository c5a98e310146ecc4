"""Choosing a detector's threshold on labelled documents."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from eventnugget.detectors.detector import Detector
from eventnugget.document import Document
from eventnugget.scoring import Scores, Side, score
from eventnugget.scoring.comparison import TYPE, TYPE_AND_REALIS

_THRESHOLDS = [step / 20 for step in range(1, 17)]


def quality(scores: Scores) -> float:
    """The mean F1 of type and of type with realis, where gold has realis."""
    micro = scores.micro
    return fmean(micro[name].f1 or 0 for name in (TYPE, TYPE_AND_REALIS) if name in scores.combinations)


def best_threshold(detector: Detector, dev: Sequence[Document]) -> tuple[float, Scores]:
    gold = Side.from_documents(dev)
    found = list(detector.pipe(dev, threshold=_THRESHOLDS[0]))

    def scores_at(threshold: float) -> Scores:
        kept = (
            replace(document, nuggets=tuple(n for n in document.nuggets or () if (n.score or 0) >= threshold))
            for document in found
        )
        return score(gold, kept)

    # Among equals the most moderate threshold wins: a small dev set has many ties.
    results = ((threshold, scores_at(threshold)) for threshold in _THRESHOLDS)
    return max(results, key=lambda result: (quality(result[1]), -abs(result[0] - 0.45)))
