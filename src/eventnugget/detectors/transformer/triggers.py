"""What the network says about a word, and how that becomes nuggets."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eventnugget.detectors.calibration import Calibration
from eventnugget.detectors.transformer.spans import LEAST_PROBABILITY, Floats, ranked_spans
from eventnugget.detectors.transformer.windows import Integers
from eventnugget.document import Nugget, Realis


class Predictions(NamedTuple):
    """The words of a passage that might be triggers, with a row of probabilities for each."""

    word_offsets: Integers
    """Of all words of the passage."""
    candidates: Integers
    rows: Floats


class TriggerScheme:
    """The columns of a word's row, which are distributions side by side.

    - `tags`: no event, or one of the sets of types that training saw on a trigger. A double tag is one
      choice, so two types that merely compete for a word are never both given to it.
    - `boundary`: the word begins a trigger, or continues the one before it.
    - `realis`: empty for a model without realis.
    - `ending`: the word ends a trigger, or the trigger goes on.
    """

    def __init__(self, type_sets: Sequence[Sequence[str]], realis: Sequence[str]) -> None:
        self.type_sets = [tuple(names) for names in type_sets]
        self.types = sorted({name for names in type_sets for name in names})
        self.realis_values = [Realis(value) for value in realis]
        self.tags = slice(0, 1 + len(type_sets))
        self.boundary = slice(self.tags.stop, self.tags.stop + 2)
        self.realis = slice(self.boundary.stop, self.boundary.stop + len(realis))
        self.ending = slice(self.realis.stop, self.realis.stop + 2)
        self.width: int = self.ending.stop
        self.groups = [g for g in (self.tags, self.boundary, self.realis, self.ending) if g.stop > g.start]
        self.membership = np.array(
            [[name in names for name in self.types] for names in [(), *self.type_sets]], np.float32
        )

    def column_names(self) -> list[Sequence[str]]:
        return [(), *self.type_sets, "begins", "continues", *self.realis_values, "ends", "goes on"]

    def likeliest_labels(self, row: Floats) -> tuple[tuple[str, ...], Realis | None]:
        realis = self.realis_values[row[self.realis].argmax()] if self.realis_values else None
        return self.type_sets[row[1 : self.tags.stop].argmax()], realis

    def join_within_tokens(self, rows: Floats, shares_with_next: Integers) -> None:
        """Allow no boundary between words that were read from one token, as Chinese characters often are."""
        rows[shares_with_next + 1, self.boundary] = (0, 1)
        rows[shares_with_next, self.ending] = (0, 1)

    def decode(
        self, passage: str, predictions: Predictions, calibration: Calibration, threshold: float
    ) -> Iterator[tuple[int, Nugget]]:
        """Each nugget, after the number of the candidate that it starts with."""
        # No type can score more than the event as a whole, so unlikely words are settled here.
        event = 1 - predictions.rows[:, 0]
        least = LEAST_PROBABILITY if calibration.score(LEAST_PROBABILITY) < threshold else 0
        likely = np.flatnonzero(event >= least)
        if not len(likely):
            return
        words, rows = predictions.candidates[likely].tolist(), predictions.rows[likely]
        begins, ends = rows[:, self.boundary.start].tolist(), rows[:, self.ending.start].tolist()
        for span in ranked_spans(words, event[likely].tolist(), begins, ends):
            row = rows[span.first] if span.first == span.last else rows[span.words].mean(axis=0)
            types, realis = self.likeliest_labels(row)
            for name in types:
                score = calibration.score(span.score(row[self.tags] @ self.membership[:, self.types.index(name)]))
                if score >= threshold:
                    start = int(predictions.word_offsets[words[span.first], 0])
                    end = int(predictions.word_offsets[words[span.last], 1])
                    sureness = calibration.realis_score(float(row[self.realis].max())) if realis else None
                    nugget = Nugget(start, end, passage[start:end], name, realis, score, realis_score=sureness)
                    yield int(likely[span.first]), nugget
