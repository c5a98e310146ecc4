"""Where a score contradicts a clue, the least change that puts it right, for that word and those much like it.

There are two support vector machines, each starting from the scores as they stand. The first reaches the word in
its sense, wherever it occurs. The second reaches little more than the same word in the clue's own sentence, and
settles what the first has left. Both kernels are exactly 0 between words that are not much alike.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from eventnugget.detectors.transformer.packing import Floats, Integers
from eventnugget.detectors.transformer.teaching.clues import ALL_TYPES, Kind, Table
from eventnugget.detectors.transformer.teaching.scorer import LEAST_LOGIT, Doubles
from eventnugget.detectors.transformer.teaching.space import Views

_RIGHT_LOGIT, _WRONG_LOGIT = 0.3, -3.0
"""An example must score at least the first, and a counter-example at most the second."""
_PASSING_LOGIT = -0.4
"""This is a little above the threshold of taught types."""
_FEARED_LOGIT = 2.0
"""A counter-example is read alone, but was written because its word scores about this much among other sentences."""
_WORST_LOGITS = (-3.0, 4.0)
"""What a trained type may score in a row's document, if the row has it and if it does not. That score is unknown here,
and is often far from the one in the sentence alone."""
_LEAD = 1.0
"""Against the other taught types, an example only has to win by this much."""
_CONFIRMED_LOGIT, _CORRECTED_ROWS_CHANGE = 0.5, 1.0
"""Someone who writes a counter-example means a sense of the word. But a wrong row in a table is often the exception,
so beyond its own sentence it only casts a vote, as do the rows that were confirmed."""
_LARGEST_CHANGE = 30
_SAME_SENSE, _SAME_SENTENCE = 0.55, 0.8
"""For each kernel, the cosine at which it leaves 0."""
_PASSES = 60
_TOLERANCE = 0.05


class Corrections(NamedTuple):
    """The words whose clues change the scores, with the change that each makes to the logit of each type."""

    states: Floats
    spellings: Floats
    contexts: Floats
    changes: Doubles
    """Its axes are the two kernels, the words and the types."""

    @classmethod
    def fitted(cls, table: Table, logits: Doubles, trained_types: int) -> tuple[Self, Integers]:
        """Also return the rows that are used. `logits` has each row's score for every type, the trained ones first."""
        signs = _signs(table, logits.shape[1], trained_types)
        # A long table mostly confirms words that the model never got wrong, and those need no change.
        is_mistaken = (signs * logits < 0).any(axis=1)
        is_wanted = ~table["is_correction"] | (table["type"] >= trained_types) | (signs <= 0).all(axis=1)
        rows = np.flatnonzero(is_wanted | np.isin(table["token"], table["token"][is_mistaken]))
        table, signs, logits = table[rows], signs[rows], logits[rows]
        states, spellings, contexts = (table[field].astype(np.float32) for field in ("state", "spelling", "context"))

        is_correction, is_taught = table["is_correction"], np.arange(signs.shape[1]) >= trained_types
        types = table["type"][:, None]
        is_aimed = (types == ALL_TYPES) | (types == np.arange(len(is_taught)))
        is_aimed &= (table["kind"] == Kind.COUNTER_EXAMPLE)[:, None] & (signs < 0) & is_taught & (logits > LEAST_LOGIT)
        logits[is_aimed] = logits[is_aimed].clip(_FEARED_LOGIT)
        targets = np.where(signs > 0, _RIGHT_LOGIT, _WRONG_LOGIT)
        own = np.where(signs > 0, logits.clip(_RIGHT_LOGIT), np.inf)[:, trained_types:].min(axis=1, initial=np.inf)
        is_outdone = (signs < 0) & np.isfinite(own)[:, None] & is_taught & ~is_aimed
        targets = np.where(is_outdone, own[:, None] - _LEAD, targets)
        # The scorer knows how far an example of a taught type reaches, so it asks for less beyond its sentence.
        votes = np.where((signs > 0) & is_taught, logits.clip(_PASSING_LOGIT, _RIGHT_LOGIT), targets)
        votes = np.where((signs > 0) & is_correction[:, None], _CONFIRMED_LOGIT, votes)
        limits = np.where(is_correction, _CORRECTED_ROWS_CHANGE, _LARGEST_CHANGE)
        unchanged = logits.copy()
        of_senses = _fit(np.hstack([states, spellings]), _SAME_SENSE, signs, logits, votes, limits)
        is_unknown = is_correction[:, None] & ~is_taught
        logits += is_unknown * (np.where(signs > 0, *_WORST_LOGITS) - unchanged)
        limits[:] = _LARGEST_CHANGE
        of_sentences = _fit(np.hstack([states, contexts]), _SAME_SENTENCE, signs, logits, targets, limits)
        changes = np.stack([of_senses, of_sentences])
        used = np.flatnonzero(changes.any(axis=(0, 2)))
        return cls(states[used], spellings[used], contexts[used], changes[:, used]), rows[used]

    def __call__(self, views: Views, contexts: Callable[[Integers], Floats]) -> Doubles:
        """What to add to the logit of each word for each type. `contexts` gives those of the few that need one."""
        of_states, of_spellings = views.state @ self.states.T, views.spelling @ self.spellings.T
        changes: Doubles = _kernel(of_states + of_spellings, _SAME_SENSE) @ self.changes[0]
        may_be_reached = (_kernel(of_states + of_spellings, _SAME_SENTENCE) > 0) & self.changes[1].any(axis=1)
        if len(near := np.flatnonzero(may_be_reached.any(axis=1))):
            likeness = _kernel(of_states[near] + contexts(near) @ self.contexts.T, _SAME_SENTENCE)
            changes[near] += (likeness * may_be_reached[near]) @ self.changes[1]
        return changes


def _fit(vectors: Floats, least: float, signs: Doubles, logits: Doubles, targets: Doubles, limits: Doubles) -> Doubles:
    """Find each row's changes by coordinate descent, and apply them to `logits`."""
    sizes = np.zeros_like(logits)

    def steps(rows: int | slice) -> Doubles:
        shortfalls = signs[rows] * (targets[rows] - logits[rows])
        best: Doubles = (sizes[rows] + shortfalls).clip(0, limits[rows, None])
        return best - sizes[rows]

    for _ in range(_PASSES):
        if not (unsettled := np.flatnonzero(np.abs(steps(slice(None))).max(axis=1) > _TOLERANCE).tolist()):
            break
        for row in unsettled:
            if (step := steps(row)).any():
                likeness = _kernel(vectors @ vectors[row], least)
                near = np.flatnonzero(likeness)
                sizes[row] += step
                logits[near] += likeness[near, None] * (signs[row] * step)
    return signs * sizes


def _kernel(two_cosines: Floats, least: float) -> Doubles:
    likeness: Doubles = ((two_cosines.astype(np.float64) / 2 - least) / (1 - least)).clip(0)
    return likeness


def _signs(table: Table, type_count: int, trained_types: int) -> Doubles:
    """For each row and type: 1 if the word must have the type, -1 if it must not, and 0 if the clues do not say."""
    keys, spans = np.unique(table["key"], return_inverse=True)
    signs, types, is_example = np.zeros((len(keys), type_count)), table["type"], table["kind"] == Kind.EXAMPLE
    signs[spans[types == ALL_TYPES]] = -1
    signs[spans[is_example & (types >= trained_types)], trained_types:] = -1
    signs[spans[types != ALL_TYPES], types[types != ALL_TYPES]] = np.where(is_example, 1, -1)[types != ALL_TYPES]
    # The other words of an example's trigger may be "the" or "was", which say nothing either way. But any word of a
    # counter-example could bring back the type that it speaks against.
    of_other_words = np.where(is_example[:, None], 0, signs[spans].clip(max=0))
    return np.where(table["is_head"][:, None], signs[spans], of_other_words)
