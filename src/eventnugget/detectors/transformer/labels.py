"""What the network says about a word, and how that becomes nuggets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eventnugget.detectors.transformer.windows import Integers
from eventnugget.document import Nugget, Realis

Floats = NDArray[np.float32]

# Fixed, so that a user's threshold chooses among nuggets and never moves their boundaries.
_LEAST_EVENT_PROBABILITY_TO_JOIN = 0.3


@dataclass(frozen=True)
class Predictions:
    """The words of a passage that might be triggers, with a row of probabilities for each."""

    word_offsets: Integers
    """All words of the passage."""
    candidates: Integers
    rows: Floats


class LabelScheme:
    """The columns of a word's row: three distributions side by side.

    - `tags`: no event, or one of the sets of types that training saw on a trigger. A double tag is one
      choice, so two types that merely compete for a word are never both given to it.
    - `boundary`: the word begins a trigger, or continues the one before it.
    - `realis`: empty for a model without realis.
    """

    def __init__(self, type_sets: Sequence[Sequence[str]], realis: Sequence[str]) -> None:
        self.type_sets = [tuple(names) for names in type_sets]
        self.types = sorted({name for names in type_sets for name in names})
        self.realis_values = [Realis(value) for value in realis]
        self.tags = slice(0, 1 + len(type_sets))
        self.boundary = slice(self.tags.stop, self.tags.stop + 2)
        self.realis = slice(self.boundary.stop, self.boundary.stop + len(realis))
        self.width: int = self.realis.stop
        self.groups = [group for group in (self.tags, self.boundary, self.realis) if group.stop > group.start]
        self.membership = np.array(
            [[name in names for name in self.types] for names in [(), *self.type_sets]], np.float32
        )

    def column_names(self) -> list[object]:
        return [(), *self.type_sets, "begins", "continues", *self.realis_values]

    def decode(self, passage: str, predictions: Predictions, threshold: float) -> list[Nugget]:
        # No type can score more than the event as a whole, so unlikely words are settled here.
        least = min(threshold, _LEAST_EVENT_PROBABILITY_TO_JOIN) - 1e-4
        likely = 1 - predictions.rows[:, 0] >= least
        words, rows = predictions.candidates[likely], predictions.rows[likely]
        nuggets = []
        for first, last in self._triggers(words, rows):
            start = int(predictions.word_offsets[words[first], 0])
            end = int(predictions.word_offsets[words[last], 1])
            row = rows[first] if first == last else rows[first : last + 1].mean(axis=0)
            tags = row[self.tags]
            realis = self.realis_values[row[self.realis].argmax()] if self.realis_values else None
            for name in self.type_sets[tags[1:].argmax()]:
                score = round(float(tags @ self.membership[:, self.types.index(name)]), 4)
                if score >= threshold:
                    nuggets.append(Nugget(start, end, passage[start:end], name, realis, score))
        return nuggets

    def _triggers(self, words: Integers, rows: Floats) -> Iterator[tuple[int, int]]:
        """The first and last row of each run of words that belong together."""
        if not len(words):
            return iter(())
        joinable = 1 - rows[:, 0] >= _LEAST_EVENT_PROBABILITY_TO_JOIN
        continues = rows[1:, self.boundary.start + 1] > 0.5
        joined = (words[1:] == words[:-1] + 1) & joinable[1:] & joinable[:-1] & continues
        lasts = np.flatnonzero(~joined).tolist()
        return zip([0, *(last + 1 for last in lasts)], [*lasts, len(words) - 1], strict=True)
