"""Running a taught model: its new types beside the trained ones, and the corrections to both."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from eventnugget.detectors.calibration import Calibration
from eventnugget.detectors.transformer.encoder import Encoded
from eventnugget.detectors.transformer.packing import Integers
from eventnugget.detectors.transformer.teaching.boundaries import Boundaries
from eventnugget.detectors.transformer.teaching.clues import Kind, Table, read_alone
from eventnugget.detectors.transformer.teaching.corrections import Corrections
from eventnugget.detectors.transformer.teaching.gate import Gate
from eventnugget.detectors.transformer.teaching.scorer import LEAST_LOGIT, Doubles, Network, Scorer
from eventnugget.detectors.transformer.teaching.space import TypeSpace, Units, sigmoid
from eventnugget.detectors.transformer.teaching.sureness import THRESHOLD, Sureness
from eventnugget.detectors.transformer.teaching.topics import Topics
from eventnugget.detectors.transformer.triggers import Trigger, TriggerScheme
from eventnugget.document import Nugget

if TYPE_CHECKING:
    from eventnugget.detectors.transformer.model import TransformerModel

_LEAST_SCORE = 0.02
"""No threshold brings a taught type's less likely words into the results."""
_LEAST_TRAINED_LOGIT = -3.0
"""Where a correction starts from, for a trained type that the model gave the word a lower score or none."""
_DIGITS = 4


@dataclass(frozen=True)
class Learnt:
    """All that teaching adds to a model folder."""

    names: list[str]
    """The types that the network was trained on, and then the taught ones."""
    table: Table
    network: Network
    topics: Topics
    gate: Gate
    corrections: Corrections
    boundaries: Boundaries
    sureness: Sureness

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            parts: list[Any] = [Network, Topics, Gate, Corrections, Boundaries, Sureness]
            fitted = (part(*(stored[field] for field in part._fields)) for part in parts)
            return cls(stored["names"].tolist(), stored["table"], *fitted)

    def to_bytes(self) -> bytes:
        content, parts = (
            io.BytesIO(),
            (self.network, self.topics, self.gate, self.corrections, self.boundaries, self.sureness),
        )
        arrays: dict[str, Any] = {name: array for part in parts for name, array in part._asdict().items()}
        np.savez(content, names=self.names, table=self.table, **arrays)
        return content.getvalue()


class TaughtTypes:
    """Gives the triggers of a taught model. One instance may be used from many threads."""

    def __init__(
        self, learnt: Learnt, space: TypeSpace, scheme: TriggerScheme, calibration: Calibration, shown: Sequence[str]
    ) -> None:
        """`shown` lists the types that the model reports, which with `--only` lack the trained ones."""
        self.learnt, self._space, self._scheme, self._calibration = learnt, space, scheme, calibration
        self._shown, self._trained = set(shown), len(scheme.types)
        self._scorer = (
            Scorer(learnt.table, space, learnt.network, learnt.topics) if learnt.names[self._trained :] else None
        )
        self._corrects_trained = learnt.corrections.changes[..., : self._trained].any()
        self._disputed_tokens = np.zeros(len(space.embeddings.table), bool)
        is_written = (
            (learnt.table["kind"] == Kind.COUNTER_EXAMPLE) & learnt.table["is_native"] & ~learnt.table["is_correction"]
        )
        self._disputed_tokens[learnt.table["token"][is_written]] = True

    def triggers(self, model: "TransformerModel", encoded: Encoded, threshold: float) -> list[Trigger]:
        """All nuggets in the order of the text.

        The taught types keep their own threshold where that is lower. One that the user has given filters later.
        """
        candidates = np.flatnonzero(encoded.passed_extra_gate & (np.diff(encoded.token_rows, prepend=-1) != 0))
        # A correction may lift a nugget over the threshold.
        found = model.triggers(encoded, 0 if self._corrects_trained and len(candidates) else threshold)
        if len(candidates):
            units = Units(encoded.tokenized)
            own = units.of_words(encoded.candidates[candidates])
            views, events = self._space.read(encoded, units, candidates)
            # A word that someone wrote a counter-example for must not take its sense from the sentence beside it.
            if len(disputed := np.flatnonzero(self._disputed_tokens[encoded.tokenized.tokens[units.rows[own]]])):
                alone = read_alone(model, units, own[disputed])
                events[disputed] = alone["event"]
                for field, view in views._asdict().items():
                    view[disputed] = alone[field]
            changes = self.learnt.corrections(views, lambda some: self._space.contexts(units, own[some]))
            scores = np.zeros_like(changes)
            if self._corrects_trained:
                corrected = self._corrected(found, encoded, units, own, changes)
                found = [each for each in corrected if (each.nugget.score or 0) >= threshold]
                lifts = changes[:, : self._trained]
                scores[:, : self._trained] = np.where(lifts > 0, sigmoid(_LEAST_TRAINED_LOGIT + lifts), 0)
            if self._scorer:
                logits = self._scorer(views, events, units.topic_tokens(own)) + changes[:, self._trained :]
                scores[:, self._trained :] = taught_scores(self._scorer, logits, self.learnt.sureness)
            scores = scores.round(_DIGITS)
            least = np.full(scores.shape[1], max(min(threshold, THRESHOLD), _LEAST_SCORE))
            least[: self._trained] = max(threshold, _LEAST_SCORE)
            found += self._decode(encoded, units, candidates, scores * (scores >= least))
        kept = (each for each in found if each.nugget.type in self._shown)
        passages = encoded.tokenized.words.passage_numbers[encoded.candidates]
        return sorted(kept, key=lambda each: (passages[each.candidate], each.nugget.start, each.nugget.end))

    def _corrected(
        self, found: list[Trigger], encoded: Encoded, units: Units, own: Integers, changes: Doubles
    ) -> Iterator[Trigger]:
        """Apply the changes to the nuggets of trained types, and zero those that are used up by it."""
        for trigger in found:
            covered, number = units.of_trigger(encoded, trigger), self._scheme.types.index(trigger.nugget.type)
            of_words = changes[slice(*own.searchsorted([covered.start, covered.stop])), number]
            if of_words.any():
                change = of_words[np.abs(of_words).argmax()]
                score = round(float(sigmoid(trained_logits(trigger.nugget.score) + change)), _DIGITS)
                trigger = trigger._replace(nugget=replace(trigger.nugget, score=score))
                of_words[:] = 0
            yield trigger

    def _decode(self, encoded: Encoded, units: Units, candidates: Integers, scores: Doubles) -> Iterator[Trigger]:
        """Make a nugget of each score above 0, unless it touches a better one of its type."""
        rows, types = scores.nonzero()
        if not len(rows):
            return
        candidates, scores = candidates[rows], scores[rows, types]
        heads = units.of_words(encoded.candidates[candidates])
        firsts, lasts = self.learnt.boundaries.ends(encoded, self._scheme, units, heads, types)
        stretches = encoded.tokenized.words.stretches(units.first_words[firsts], units.last_words[lasts])
        # Numbering with a gap after each passage keeps the triggers of two passages from touching.
        firsts, lasts = firsts + units.passages[heads], lasts + units.passages[heads]
        taken: set[tuple[int, int]] = set()
        for n in np.argsort(-scores, kind="stable").tolist():
            if taken.isdisjoint((types[n], place) for place in range(firsts[n] - 1, lasts[n] + 2)):
                taken.update((types[n], place) for place in range(firsts[n], lasts[n] + 1))
                of_realis = encoded.rows[candidates[n], self._scheme.realis].tolist()
                realis, sureness = self._scheme.realis_of(of_realis, self._calibration)
                (start, end, text), name = stretches[n], self.learnt.names[types[n]]
                nugget = Nugget(start, end, text, name, realis, scores.item(n), realis_score=sureness)
                yield Trigger(candidates.item(n), nugget)


def taught_scores(scorer: Scorer, logits: Doubles, sureness: Sureness) -> Doubles:
    """Each word's score for its best taught type and for those that go with it. For all others it is 0."""
    return np.where(scorer.go_together[logits.argmax(axis=1)] & (logits > LEAST_LOGIT), sureness(logits), 0)


def trained_logits(scores: Any) -> Doubles:
    """Turn the scores of a trained type into the logits that corrections are added to."""
    clipped = np.asarray(scores, np.float64).clip(1e-4, 1 - 1e-4)
    logits: Doubles = np.log(clipped / (1 - clipped)).clip(_LEAST_TRAINED_LOGIT)
    return logits
