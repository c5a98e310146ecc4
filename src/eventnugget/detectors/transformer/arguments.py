"""What the network says about the words around a trigger, and how that becomes arguments."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from eventnugget.detectors.transformer.design import ArgumentDesign
from eventnugget.detectors.transformer.spans import LEAST_PROBABILITY, Floats, ranked_spans
from eventnugget.detectors.transformer.windows import Context
from eventnugget.document import Argument

INSIDE, BEGINS, ENDS = range(3)
"""The three probabilities that a word gets for each role. The last two hold given that it is inside."""
OPEN_TYPE = ""
"""Stands for all open types, which share their roles."""


class RoleScheme:
    """Each role has a column of its own, so arguments may overlap, and one phrase may hold several roles.

    A role has a further column for each depth at which training saw its arguments inside one another.
    """

    def __init__(self, columns: Sequence[str], roles: Mapping[str, Sequence[str]], *, whole_window: bool) -> None:
        self.columns, self.roles = list(columns), {name: list(allowed) for name, allowed in roles.items()}
        self.whole_window = whole_window
        """Whether arguments are looked for beyond the trigger's sentence."""
        self.type_numbers = {name: number for number, name in enumerate(roles)}
        self.allowed = np.array([[role in allowed for role in columns] for allowed in roles.values()], bool)

    @classmethod
    def of(cls, design: ArgumentDesign, roles: Mapping[str, Sequence[str]]) -> Self:
        return cls(
            design.columns,
            dict(sorted(roles.items())) | {OPEN_TYPE: design.open_roles},
            whole_window=design.whole_window,
        )

    def decode(
        self, passage: str, context: Context, type_name: str, probabilities: Floats, threshold: float
    ) -> tuple[Argument, ...]:
        """`probabilities` has the shape (tokens of the context, 3, columns)."""
        of_words = probabilities[context.word_tokens]
        is_possible = self.allowed[self.type_numbers[type_name]] & (of_words[:, INSIDE].max(axis=0) >= threshold)
        found: dict[tuple[int, int, str], Argument] = {}
        for column in np.flatnonzero(is_possible):
            words = np.flatnonzero(of_words[:, INSIDE, column] >= LEAST_PROBABILITY)
            inside, begins, ends = of_words[words, :, column].T.tolist()
            for span in ranked_spans(words.tolist(), inside, begins, ends):
                score = round(span.score(sum(inside[span.words]) / (1 + span.last - span.first)), 4)
                if score >= threshold:
                    start = int(context.word_offsets[words[span.first], 0])
                    end = int(context.word_offsets[words[span.last], 1])
                    role = self.columns[column]
                    found.setdefault((start, end, role), Argument(role, start, end, passage[start:end], score))
        return tuple(found[key] for key in sorted(found))
