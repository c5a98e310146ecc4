"""What the network says about the words around a trigger, and how that becomes arguments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from eventnugget.detectors.transformer.design import ArgumentDesign
from eventnugget.detectors.transformer.encoder import Encoded
from eventnugget.detectors.transformer.packing import (
    TOKENS_AT_ONCE,
    Floats,
    Integers,
    at_least_two,
    attention_inputs,
    places_in,
    portions,
    ranges,
    slots,
    starts_of,
)
from eventnugget.detectors.transformer.runtime import start_session
from eventnugget.detectors.transformer.spans import LEAST_PROBABILITY, best_spans
from eventnugget.detectors.transformer.triggers import Trigger
from eventnugget.detectors.transformer.windows import FARTHEST, Tokenized, Words
from eventnugget.document import Argument

INSIDE, BEGINS, ENDS = range(3)
"""The three probabilities that a word gets for each role. The last two hold given that it is inside."""
OPEN_TYPE = ""
"""Stands for all open types, which share their roles."""
_EVENTS_IN_A_GROUP = 4
"""The LSTM is no faster on more at once, and they would need more padding."""
# Multilingual vocabularies have tokens such as "2004.", so their models and the students of those take in the stop.
_STRAY_START, _STRAY_END = re.compile(r"[.,] +(?=\w)"), re.compile(r"\d[.,;:]")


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
    def of(cls, design: ArgumentDesign) -> Self:
        roles = dict(sorted(design.roles.items())) | {OPEN_TYPE: design.open_roles}
        return cls(design.columns, roles, whole_window=design.whole_window)


class Cells(NamedTuple):
    """The words of some events' contexts, event after event. A word comes once for each event that sees it."""

    events: Integers
    first_words: Integers
    last_words: Integers
    """Words that share a token, as Chinese characters often do, are one cell."""
    probabilities: Floats
    """The network's output, which has the shape (cells, 3, columns)."""


class ArgumentFinder:
    """Runs the argument layers over the contexts that have events. One instance may be used from many threads."""

    def __init__(self, design: ArgumentDesign, graph: bytes) -> None:
        self._scheme, self._threshold, self._run = RoleScheme.of(design), design.threshold, start_session(graph)

    def __call__(self, encoded: Encoded, triggers: Sequence[Trigger]) -> list[tuple[Argument, ...]]:
        """Find the arguments of each trigger. A type that the network was not trained on counts as an open type."""
        tokenized, numbers = encoded.tokenized, self._scheme.type_numbers
        candidates = np.array([trigger.candidate for trigger in triggers], np.int64)
        types = np.array([numbers.get(trigger.nugget.type, numbers[OPEN_TYPE]) for trigger in triggers], np.int64)
        starts, ends = tokenized.contexts(encoded.candidates[candidates], whole_window=self._scheme.whole_window)
        found: list[dict[tuple[int, int, str], Argument]] = [{} for _ in triggers]
        # Contexts of about one length go together, which leaves attention fewer groups and the LSTM less padding.
        order = (ends - starts).argsort(kind="stable")
        for part in portions((ends - starts)[order], TOKENS_AT_ONCE):
            events = at_least_two(order[part])
            cells = self.tag(encoded, candidates[events], types[events])
            for event, argument in self._decode(tokenized.words, cells, types[events]):
                found[events[event]].setdefault((argument.start, argument.end, argument.role), argument)
        return [tuple(own[key] for key in sorted(own)) for own in found]

    def tag(self, encoded: Encoded, candidates: Integers, types: Integers) -> Cells:
        """Run the network for events with these candidates as their triggers, and these numbers of types."""
        tokenized, triggers = encoded.tokenized, encoded.candidates[candidates]
        starts, ends = tokenized.contexts(triggers, whole_window=self._scheme.whole_window)
        windows, lengths = tokenized.word_windows[triggers], ends - starts + 2
        # Events with one context share the layers' work on it.
        first_rows = starts + tokenized.shifts[windows]
        _, distinct, contexts = np.unique(first_rows, return_index=True, return_inverse=True)
        rows = _framed_rows(tokenized, windows[distinct], first_rows[distinct], lengths[distinct])

        tokens, first_words, last_words = tokenized.words_by_token
        firsts = tokens.searchsorted(starts)
        counts = tokens.searchsorted(ends) - firsts
        words, events = ranges(firsts, counts), np.arange(len(counts)).repeat(counts)
        cell_rows = tokens[words] + (starts_of(lengths) + 1 - starts)[events]

        distances = ranges(starts - 1 - tokenized.first_tokens[triggers], lengths)
        inputs = {
            "states": encoded.token_states.take(rows, axis=0),
            "trigger_states": encoded.states[candidates],
            "types": types,
            "tokens": ranges(starts_of(lengths[distinct])[contexts], lengths),
            "distances": distances.clip(-FARTHEST, FARTHEST) + FARTHEST,
        }
        (probabilities,) = self._run(inputs | attention_inputs(lengths[distinct]) | _lstm_inputs(lengths, cell_rows))
        return Cells(events, first_words[words], last_words[words], probabilities)

    def _decode(self, words: Words, cells: Cells, types: Integers) -> Iterator[tuple[int, Argument]]:
        """Give each argument with the number of its event."""
        is_likely = (cells.probabilities[:, INSIDE] >= LEAST_PROBABILITY) & self._scheme.allowed[types[cells.events]]
        columns, likely = is_likely.T.nonzero()
        inside, begins, ends = cells.probabilities[likely, :, columns].T
        # There is a gap after each event and each column, so that no span crosses from one to the next.
        positions = likely + cells.events[likely] + columns * (len(cells.events) + len(types))
        spans = best_spans(positions, inside, begins, ends)
        scores = spans.scores(spans.means(inside)).astype(float).round(4)
        is_sure = scores >= self._threshold
        firsts, lasts = likely[spans.firsts[is_sure]], likely[spans.lasts[is_sure]]
        for event, column, stretch, score in zip(
            cells.events[firsts].tolist(),
            columns[spans.firsts[is_sure]].tolist(),
            words.stretches(cells.first_words[firsts], cells.last_words[lasts]),
            scores[is_sure].tolist(),
            strict=True,
        ):
            yield event, Argument(self._scheme.columns[column], *_trimmed(*stretch), score)


def _trimmed(start: int, end: int, text: str) -> tuple[int, int, str]:
    """Leave out the sentence's own punctuation at the edges of an argument."""
    if text[0].isalnum() and text[-1].isalnum():
        return start, end, text
    first = stray.end() if (stray := _STRAY_START.match(text)) else 0
    last = 1 if _STRAY_END.fullmatch(text[-2:]) else 0
    return start + first, end - last, text[first : len(text) - last]


def _framed_rows(tokenized: Tokenized, windows: Integers, first_rows: Integers, lengths: Integers) -> Integers:
    """List the rows of these contexts, each between its window's opening and closing token, as an encoder expects."""
    rows, openings = ranges(first_rows - 1, lengths), tokenized.openings[windows]
    rows[starts_of(lengths)], rows[lengths.cumsum() - 1] = openings, openings + tokenized.lengths[windows] - 1
    return rows


def _lstm_inputs(lengths: Integers, wanted: Integers) -> dict[str, Any]:
    """Make the inputs that group events of about one length for the LSTM, and pick the `wanted` rows of its output."""
    order, count = lengths.argsort(), max(len(lengths) // _EVENTS_IN_A_GROUP, 1)
    cuts = [number * len(lengths) // count for number in range(count + 1)]
    group_slots, events = slots(lengths, order, cuts), np.arange(len(lengths)).repeat(lengths)
    in_order = lengths[order].astype(np.int32)
    return {
        "events": events,
        "lstm_slots": group_slots,
        "lstm_lengths": [in_order[first:end] for first, end in pairwise(cuts)],
        "wanted_places": places_in(group_slots)[wanted],
        "wanted_events": events[wanted],
    }
