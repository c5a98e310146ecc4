"""The one pass of the encoder over a batch of windows, from which triggers, arguments and coreference are all read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eventnugget.detectors.manifest import Files
from eventnugget.detectors.transformer.design import LOWER_FILE, UPPER_FILE
from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.packing import (
    TOKENS_AT_ONCE,
    Booleans,
    Floats,
    Integers,
    at_least_two,
    attention_inputs,
    portions,
    ranges,
)
from eventnugget.detectors.transformer.runtime import start_session
from eventnugget.detectors.transformer.windows import Tokenized

ExtraGate = Callable[[Tokenized, Floats, Floats], Booleans]
"""Takes the windows, each token's state at the gate and its two gate logits, and says which other tokens pass."""

_LOWER_TOKENS_AT_ONCE = 700
"""The lower layers work on every token, so they reach their full speed with fewer, which takes less memory."""


class Encoded(NamedTuple):
    """What the encoder made of some passages. The *candidates* are the words that went through the upper layers."""

    tokenized: Tokenized
    token_states: Floats
    """The state of each row of the windows after the lower layers."""
    candidates: Integers
    """The candidates' numbers among the words, in order. Each later field has an entry for each candidate."""
    gate_margins: Floats
    """How far each logit was above the model's own gate. It is at most 0 if only an `ExtraGate` let the word pass."""
    rows: Floats
    """Each candidate's probabilities, laid out by the `TriggerScheme`."""
    states: Floats
    """Each candidate's state after the last layer."""
    passed_extra_gate: Booleans = np.empty(0, bool)
    event_logits: Floats = np.empty(0, np.float32)
    """The gate's logit that each row of the windows is an event of any type."""

    @property
    def token_rows(self) -> Integers:
        """The row of each candidate in `token_states` and in `tokenized.tokens`."""
        return self.tokenized.word_rows[self.candidates]


class Encoder:
    """The lower layers, the gate and the upper layers. One instance may be used from many threads."""

    def __init__(self, files: Files, gate: float, row_width: int) -> None:
        # Opening a part briefly takes a multiple of its size. In this order, each reuses what the one before has freed.
        self._upper, self._lower = start_session(files[UPPER_FILE]), start_session(files[LOWER_FILE])
        self.embeddings = Embeddings.from_files(files)
        self._gate, self._row_width = gate, row_width

    def __call__(self, tokenized: Tokenized, extra_gate: ExtraGate | None = None) -> Encoded:
        states, logits = self.lower_layers(tokenized.tokens, tokenized.lengths)
        margins = logits[:, 0] - np.float32(self._gate)
        is_extra = extra_gate(tokenized, states, logits) if extra_gate else np.zeros(len(states), bool)
        candidates = np.flatnonzero(((margins > 0) | is_extra)[tokenized.word_rows] & tokenized.has_token)
        # Several words may be read from one token.
        token_rows, of_words = np.unique(tokenized.word_rows[candidates], return_inverse=True)
        rows, last_states = self.upper_layers(states, tokenized.lengths, token_rows)
        own = token_rows[of_words]
        of_candidates = margins[own], rows[of_words], last_states[of_words], is_extra[own]
        return Encoded(tokenized, states, candidates, *of_candidates, logits[:, 1])

    def lower_layers(self, tokens: Integers, lengths: Integers) -> tuple[Floats, Floats]:
        """Give each token's state, and its logits of being an event: of one of the model's types, and of any type."""
        states, logits = (np.empty((len(tokens), width), np.float32) for width in (self.embeddings.width, 2))
        first_rows = np.append(0, lengths.cumsum())
        for part in portions(lengths, _LOWER_TOKENS_AT_ONCE):
            rows = slice(first_rows[part.start], first_rows[part.stop])
            inputs = attention_inputs(lengths[part]) | {"vectors": self.embeddings.vectors(tokens[rows])}
            states[rows], logits[rows] = self._lower(inputs)
        return states, logits

    def upper_layers(self, states: Floats, lengths: Integers, chosen: Integers) -> tuple[Floats, Floats]:
        """Give the probabilities and the last states of the `chosen` rows. Windows with none of them cost nothing."""
        widths, ends = (self._row_width, self.embeddings.width), lengths.cumsum()
        probabilities, last_states = (np.empty((len(chosen), width), np.float32) for width in widths)
        windows = ends.searchsorted(chosen, side="right")
        needed = np.flatnonzero(np.bincount(windows))
        for part in portions(lengths[needed], TOKENS_AT_ONCE):
            own = needed[part]
            queries = at_least_two(np.arange(*windows.searchsorted([own[0], own[-1] + 1])))
            rows = ranges(ends[own] - lengths[own], lengths[own])
            inputs = attention_inputs(lengths[own], np.bincount(own.searchsorted(windows[queries])))
            inputs |= {"states": states.take(rows, axis=0), "candidates": rows.searchsorted(chosen[queries])}
            probabilities[queries], last_states[queries] = self._upper(inputs)
        return probabilities, last_states
