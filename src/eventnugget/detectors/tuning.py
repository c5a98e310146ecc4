"""Calibrating a model's scores and choosing its thresholds, from what it finds in labelled documents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

from eventnugget.detectors.calibration import Calibration, Scaling
from eventnugget.document import Document, Nugget
from eventnugget.scoring import Scores, Side, score
from eventnugget.scoring.comparison import TYPE, TYPE_AND_REALIS

LOWEST_THRESHOLD = 0.05
_THRESHOLDS = [step / 20 for step in range(1, 17)]
_USUAL_THRESHOLD = 0.45


class Tuning(NamedTuple):
    calibration: Calibration
    threshold: float
    argument_threshold: float
    scores: Scores


def tune(dev: Sequence[Document], found: Sequence[Document]) -> Tuning:
    """`found` is what an uncalibrated model finds in `dev`, with both its thresholds at their lowest."""
    gold, calibration = Side.from_documents(dev), calibrate(dev, found)
    found = _changed(found, lambda nugget: replace(nugget, score=calibration.score(nugget.score or 0)))

    def best(kept: Callable[[float, Nugget], Nugget | None], merit: Callable[[Scores], float]) -> float:
        """Each 0.1 from the usual threshold must gain a nugget, or a small dev set would pick wild values."""
        merits = {value: merit(score(gold, _changed(found, partial(kept, value)))) for value in _THRESHOLDS}
        return max(merits, key=lambda t: (merits[t] > 0, merits[t] - noise(dev) * abs(t - _USUAL_THRESHOLD) / 0.1))

    threshold = best(_if_sure, _trigger_quality)
    found = _changed(found, partial(_if_sure, threshold))
    argument_threshold = (
        best(_with_sure_arguments, _argument_quality) if score(gold, found).arguments else _USUAL_THRESHOLD
    )
    found = _changed(found, partial(_with_sure_arguments, argument_threshold))
    return Tuning(calibration, threshold, argument_threshold, score(gold, found))


def calibrate(gold: Sequence[Document], found: Sequence[Document]) -> Calibration:
    judged = list(judgements(gold, found))
    stated = [(nugget.realis_score or 0, right) for nugget, _, right in judged if right is not None]
    return Calibration(
        Scaling.fitted([nugget.score or 0 for nugget, _, _ in judged], [right for _, right, _ in judged]),
        Scaling.fitted([probability for probability, _ in stated], [right for _, right in stated]),
    )


def judgements(gold: Sequence[Document], found: Sequence[Document]) -> Iterator[tuple[Nugget, bool, bool | None]]:
    """Each nugget found, whether it overlaps a gold one of its type, and whether it has that one's realis, if any."""
    for wanted, document in zip(gold, found, strict=True):
        at_offset = {(n.type, offset): n for n in wanted.nuggets or () for offset in range(n.start, n.end)}
        for nugget in document.nuggets or ():
            match = next(
                filter(None, (at_offset.get((nugget.type, at)) for at in range(nugget.start, nugget.end))), None
            )
            yield nugget, bool(match), match.realis == nugget.realis if match and match.realis else None


def quality(scores: Scores) -> float:
    """One figure to compare models by. Arguments, where gold has them, count a third."""
    triggers = _trigger_quality(scores)
    return (2 * triggers + _argument_quality(scores)) / 3 if scores.arguments else triggers


def noise(dev: Sequence[Document]) -> float:
    """About what one nugget moves F1 by. A choice that gains no more on dev has only been lucky."""
    return 100 / sum(len(document.nuggets or ()) for document in dev)


def _trigger_quality(scores: Scores) -> float:
    """The mean F1 of type and of type with realis, where gold has realis."""
    micro = scores.micro
    return fmean(micro[name].f1 or 0 for name in (TYPE, TYPE_AND_REALIS) if name in scores.combinations)


def _argument_quality(scores: Scores) -> float:
    return (scores.arguments and scores.arguments.f1) or 0


def _changed(documents: Sequence[Document], change: Callable[[Nugget], Nugget | None]) -> list[Document]:
    return [replace(d, nuggets=tuple(filter(None, map(change, d.nuggets or ())))) for d in documents]


def _if_sure(threshold: float, nugget: Nugget) -> Nugget | None:
    return nugget if (nugget.score or 0) >= threshold else None


def _with_sure_arguments(threshold: float, nugget: Nugget) -> Nugget:
    sure = nugget.arguments and tuple(each for each in nugget.arguments if (each.score or 0) >= threshold)
    return replace(nugget, arguments=sure)
