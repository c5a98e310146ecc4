"""Choosing a detector's threshold on labelled documents."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from eventnugget.detectors.model import Model, TrainingJob
from eventnugget.document import Document
from eventnugget.scoring import Scores, Side, score
from eventnugget.scoring.comparison import TYPE, TYPE_AND_REALIS

_THRESHOLDS = [step / 20 for step in range(1, 17)]
_USUAL_THRESHOLD = 0.45


def quality(scores: Scores) -> float:
    """The mean F1 of type and of type with realis, where gold has realis."""
    micro = scores.micro
    return fmean(micro[name].f1 or 0 for name in (TYPE, TYPE_AND_REALIS) if name in scores.combinations)


def noise(dev: Sequence[Document]) -> float:
    """About what one nugget moves F1 by. A choice that gains no more on dev has only been lucky."""
    return 100 / sum(len(document.nuggets or ()) for document in dev)


def best_threshold(model: Model, job: TrainingJob) -> tuple[float, Scores]:
    dev = job.dev
    gold = Side.from_documents(dev)
    found = job.detect(model, dev, _THRESHOLDS[0])

    def scores_at(threshold: float) -> Scores:
        kept = (
            replace(document, nuggets=tuple(n for n in document.nuggets or () if (n.score or 0) >= threshold))
            for document in found
        )
        return score(gold, kept)

    def merit(result: tuple[float, Scores]) -> tuple[bool, float]:
        """Each 0.1 from the usual threshold must gain a nugget, or a small dev set would pick wild values."""
        threshold, scores = result
        return quality(scores) > 0, quality(scores) - noise(dev) * abs(threshold - _USUAL_THRESHOLD) / 0.1

    return max(((threshold, scores_at(threshold)) for threshold in _THRESHOLDS), key=merit)
