"""What the network says about a word, and how that becomes nuggets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.transformer import spans
from eventnugget.detectors.transformer.spans import Floats
from eventnugget.detectors.transformer.windows import Integers
from eventnugget.document import Nugget, Realis


@dataclass(frozen=True)
class Predictions:
    """The words of a passage that might be triggers, with a row of probabilities for each."""

    word_offsets: Integers
    """All words of the passage."""
    candidates: Integers
    rows: Floats


class LabelScheme:
    """The columns of a word's row: distributions side by side.

    - `tags`: no event, or one of the sets of types that training saw on a trigger. A double tag is one
      choice, so two types that merely compete for a word are never both given to it.
    - `boundary`: the word begins a trigger, or continues the one before it.
    - `realis`: empty for a model without realis.
    - `ending`: the word ends a trigger, or the trigger goes on. Empty unless the model `marks_ends`.
    """

    def __init__(self, type_sets: Sequence[Sequence[str]], realis: Sequence[str], *, marks_ends: bool = True) -> None:
        self.type_sets = [tuple(names) for names in type_sets]
        self.types = sorted({name for names in type_sets for name in names})
        self.realis_values = [Realis(value) for value in realis]
        self.tags = slice(0, 1 + len(type_sets))
        self.boundary = slice(self.tags.stop, self.tags.stop + 2)
        self.realis = slice(self.boundary.stop, self.boundary.stop + len(realis))
        self.marks_ends = marks_ends
        self.ending = slice(self.realis.stop, self.realis.stop + 2 * marks_ends)
        self.width: int = self.ending.stop
        self.groups = [g for g in (self.tags, self.boundary, self.realis, self.ending) if g.stop > g.start]
        self.membership = np.array(
            [[name in names for name in self.types] for names in [(), *self.type_sets]], np.float32
        )

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        settings = manifest.settings
        return cls(settings["type_sets"], manifest.realis, marks_ends=settings.get("marks_ends", False))

    def column_names(self) -> list[Sequence[str]]:
        return [(), *self.type_sets, "begins", "continues", *self.realis_values, "ends", "goes on"][: self.width]

    def likeliest_labels(self, row: Floats) -> tuple[tuple[str, ...], Realis | None]:
        realis = self.realis_values[row[self.realis].argmax()] if self.realis_values else None
        return self.type_sets[row[1 : self.tags.stop].argmax()], realis

    def decode(self, passage: str, predictions: Predictions, threshold: float) -> list[Nugget]:
        # No type can score more than the event as a whole, so unlikely words are settled here.
        least = spans.LEAST_PROBABILITY_TO_RANK if self.marks_ends else spans.LEAST_PROBABILITY_TO_JOIN
        likely = 1 - predictions.rows[:, 0] >= min(threshold, least) - 1e-4
        words, rows = predictions.candidates[likely], predictions.rows[likely]
        nuggets = []
        for first, last, certainty in self._triggers(words, rows):
            start = int(predictions.word_offsets[words[first], 0])
            end = int(predictions.word_offsets[words[last], 1])
            row = rows[first] if first == last else rows[first : last + 1].mean(axis=0)
            types, realis = self.likeliest_labels(row)
            for name in types:
                # Doubt about boundaries counts half: a nugget that is a word too long is still mostly right.
                score = round(float(row[self.tags] @ self.membership[:, self.types.index(name)]) * certainty**0.5, 4)
                if score >= threshold:
                    nuggets.append(Nugget(start, end, passage[start:end], name, realis, score))
        return nuggets

    def inside_piece(self, rows: Floats, shares_with_next: Integers) -> None:
        """Allow no boundary between words that were read from one piece, as Chinese characters often are."""
        rows[shares_with_next + 1, self.boundary] = (0, 1)
        if self.marks_ends:
            rows[shares_with_next, self.ending] = (0, 1)

    def _triggers(self, words: Integers, rows: Floats) -> list[spans.Trigger]:
        if not len(words):
            return []
        event, adjacent = 1 - rows[:, 0], np.diff(words) == 1
        if self.marks_ends:
            return spans.ranked_spans(event, rows[:, self.boundary.start], rows[:, self.ending.start], adjacent)
        return spans.joined_spans(event, rows[:, self.boundary.start + 1], adjacent)
