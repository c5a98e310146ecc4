"""One of our own models as a base. Its graph names each constant after the parameter that it came from."""

from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from eventnugget.detectors.manifest import Manifest
from eventnugget.detectors.transformer.labels import LabelScheme
from eventnugget.detectors.transformer.model import GRAPH_FILE, TOKENIZER_FILE
from eventnugget.detectors.transformer.training.base import Base, below
from eventnugget.errors import InputError


def from_model(folder: Path) -> Base:
    manifest = Manifest.read(folder)
    if manifest.architecture != "transformer":
        raise InputError(f"{folder}: a {manifest.architecture} model; --base takes a transformer")
    files = manifest.read_files(folder)
    graph = onnx.load_from_string(files[GRAPH_FILE]).graph
    if any(tensor.external_data for tensor in graph.initializer):
        raise InputError(f"{folder}: its graph names other files; give a model that `eventnugget train` wrote")
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    nodes = {
        kind: [node for node in graph.node if node.op_type == kind]
        for kind in ("Gemm", "Reshape", "LayerNormalization")
    }

    weights = dict(stored)
    for name in stored:
        if name.endswith(".weight.int8"):
            own = name.removesuffix(".int8")
            weights[own] = (stored[name] * stored[f"{own}.scales"]).T.contiguous()
    weights["pieces.weight"] = stored["pieces.int8"] * stored["pieces.scales"]
    head_width = next(int(shape[2]) for node in nodes["Reshape"] if len(shape := stored[node.input[1]]) == 3)
    for name in weights:
        if name.endswith((".query.weight", ".query.bias")):
            weights[name] = weights[name] * head_width**0.5  # the export folds the attention's scale into these
    gate, *labels = (node for node in nodes["Gemm"] if not node.input[1].endswith(".weight"))
    for kind, position in (("weight", 1), ("bias", 2)):
        weights[f"gate_head.{kind}"] = stored[gate.input[position]]
        weights[f"label_head.{kind}"] = torch.cat([stored[node.input[position]] for node in labels])

    lower, upper = (
        [below(f"{part}.{n}.", weights) for n in range(sum(k.endswith(".mix.bias") for k in below(part, weights)))]
        for part in ("lower", "upper")
    )
    return Base(
        tokenizer=files[TOKENIZER_FILE].decode(),
        weights=weights,
        layers=lower + upper,
        head_width=head_width,
        epsilon=nodes["LayerNormalization"][0].attribute[0].f,
        most_pieces=manifest.settings["window"],
        full_layers=len(lower),
        scheme=LabelScheme.of(manifest),
    )
