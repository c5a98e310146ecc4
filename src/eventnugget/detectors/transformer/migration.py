"""Model folders of format 1, which release 0.1.0 wrote, in today's terms. The folder itself is never changed.

Such a graph looks up its own token vectors, gives no states, and in the oldest models does not say where
triggers end. Its tensors have other names, and its shapes are not in the manifest.
"""

from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from eventnugget.detectors.calibration import Calibration
from eventnugget.detectors.manifest import Files, Manifest
from eventnugget.detectors.transformer.design import GRAPH_FILE, Design, Shapes
from eventnugget.detectors.transformer.encoder import Encoded, Encoder
from eventnugget.detectors.transformer.runtime import start_session
from eventnugget.detectors.transformer.spans import Floats
from eventnugget.detectors.transformer.triggers import TriggerScheme
from eventnugget.detectors.transformer.windows import Integers

_LEAST_PROBABILITY_TO_JOIN = 0.3
_RENAMED = {
    "query": "q_proj",
    "key": "k_proj",
    "value": "v_proj",
    "mix": "o_proj",
    "mix_norm": "attention_norm",
    "expand_norm": "mlp_norm",
    "final_norm": "mlp_norm",
    "contract": "down_proj",
    "modulate": "up_proj",
}


def design_of(manifest: Manifest) -> Design:
    stored = {name: manifest.settings[name] for name in ("type_sets", "window", "gate")}
    return Design(**stored, calibration=Calibration(realis=None))


def encoder_of(manifest: Manifest, files: Files, scheme: TriggerScheme) -> Encoder:
    run, marks_ends = start_session(files[GRAPH_FILE]), manifest.settings.get("marks_ends", False)

    def encode(tokens: Integers, gates: Floats) -> Encoded:
        kept, rows = run({"pieces": tokens, "gates": gates[:, 0].copy()})
        if not marks_ends:
            rows = _with_ends(rows, np.searchsorted(np.flatnonzero(gates[:, 0] < np.inf), kept), scheme)
        return Encoded(kept, rows, rows[:, :0], rows[:0, :0])

    return encode


def _with_ends(rows: Floats, word_numbers: Integers, scheme: TriggerScheme) -> Floats:
    """A word that likely continues a trigger joins the word before it, and these boundaries are certain."""
    is_likely = 1 - rows[:, 0] >= _LEAST_PROBABILITY_TO_JOIN
    is_likely[0] = False  # the opening token
    joins = (np.diff(word_numbers) == 1) & is_likely[1:] & is_likely[:-1] & (rows[1:, scheme.boundary.stop - 1] > 0.5)
    continues, goes_on = np.append(False, joins), np.append(joins, False)
    rows[:, scheme.boundary] = np.column_stack([~continues, continues])
    return np.column_stack([rows, ~goes_on, goes_on])


def tensors_of(graph: Any, stored: dict[str, NDArray[Any]]) -> tuple[dict[str, NDArray[Any]], Shapes]:
    """For training to go on from the model. `stored` holds the constants of its ONNX `graph`, as floats."""

    def nodes(operator: str) -> list[Any]:
        return [node for node in graph.node if node.op_type == operator]

    head_width = next(int(shape[2]) for node in nodes("Reshape") if len(shape := stored[node.input[1]]) == 3)
    names = _RENAMED | {"expand": "up_proj" if "positions" in stored else "gate_proj"}
    tensors = {
        regex.sub(r"(?<=\d\.)\w+", lambda match: names.get(match[0], match[0]), name): tensor
        for name, tensor in stored.items()
    }
    tensors["embeddings"] = stored["pieces.int8"] * stored["pieces.scales"]
    gate, *groups = (node for node in nodes("Gemm") if not node.input[1].endswith(".weight"))
    for kind, position in (("weight", 1), ("bias", 2)):
        tensors[f"gate_head.{kind}"] = stored[gate.input[position]].repeat(2, axis=0)
        tensors[f"label_head.{kind}"] = np.concatenate([stored[node.input[position]] for node in groups])
    lower, upper = (sum(n.startswith(part) and n.endswith(".mix.bias") for n in stored) for part in ("lower", "upper"))
    epsilon = nodes("LayerNormalization")[0].attribute[0].f
    return tensors, Shapes(head_width=head_width, epsilon=epsilon, lower_layers=lower, upper_layers=upper)
