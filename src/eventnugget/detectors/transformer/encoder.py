"""The one pass of the encoder over a window, from which triggers, arguments and coreference are all read."""

from collections.abc import Callable
from typing import NamedTuple

from eventnugget.detectors.transformer.embeddings import Embeddings
from eventnugget.detectors.transformer.runtime import start_session
from eventnugget.detectors.transformer.spans import Floats
from eventnugget.detectors.transformer.windows import Integers


class Encoded(NamedTuple):
    candidates: Integers
    """The positions of the tokens that passed the gate."""
    rows: Floats
    """The probabilities of each candidate, laid out by the `TriggerScheme`."""
    candidate_states: Floats
    """After the last layer."""
    token_states: Floats
    """Of every token, after the lower layers."""


Encoder = Callable[[Integers, Floats], Encoded]
"""Takes a window's tokens, and for each the two logits to beat: as an event of the model's types, and of any type."""


def open_encoder(graph: bytes, embeddings: Embeddings) -> Encoder:
    run = start_session(graph)
    return lambda tokens, gates: Encoded(*run({"vectors": embeddings.vectors(tokens), "gates": gates}))
