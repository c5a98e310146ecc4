"""Writing a trained network as the files of a model folder. Nothing in them depends on the version of PyTorch.

The graphs take the tokens of many windows as plain rows. `packing.py` makes the inputs that say which belong together.
"""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from eventnugget.detectors.transformer.design import ARGUMENTS_FILE, LOWER_FILE, TYPE_SPACE_FILE, UPPER_FILE
from eventnugget.detectors.transformer.embeddings import EMBEDDINGS_FILE
from eventnugget.detectors.transformer.packing import Integers
from eventnugget.detectors.transformer.training.graph import ONNXRUNTIME, Graph
from eventnugget.detectors.transformer.training.layers import Layer, RotaryLayer, rotate_half
from eventnugget.detectors.transformer.training.network import ArgumentTagger, Network
from eventnugget.detectors.transformer.training.quantization import as_array, observe, quantize_rows

_HIDDEN = np.array(-1e30, np.float32)
_LSTM_GATES = [0, 3, 1, 2]
"""PyTorch's input, forget, cell and output gates, in the order that ONNX wants."""


def export(network: Network, sample: Sequence[Integers] = ()) -> dict[str, bytes]:
    """Give the files by name. Their weights are float, or int8 if there is a `sample` of windows to scale them for."""
    observed = observe(network, sample) if sample else {}
    table, scales = quantize_rows(as_array(network.embeddings), 127)
    files = {
        LOWER_FILE: _lower_graph(Graph(network, observed), network),
        UPPER_FILE: _upper_graph(Graph(network, observed), network),
        EMBEDDINGS_FILE: _npz({"table": table, "scales": scales}),
    }
    if network.arguments:
        files[ARGUMENTS_FILE] = _argument_graph(Graph(network, observed), network.arguments)
    if network.type_space:
        tensors = network.type_space.state_dict(prefix="type_space.")
        files[TYPE_SPACE_FILE] = _npz({name: as_array(tensor).astype(np.float16) for name, tensor in tensors.items()})
    return files


class _Projections(NamedTuple):
    """What attention reads. The keys and values are those of every token."""

    queries: str
    keys: str
    values: str
    query_positions: str


def _lower_graph(graph: Graph, network: Network) -> bytes:
    """Build the graph that takes token vectors, and gives each token's state and its two gate logits."""
    states = graph.input("vectors", 2, TensorProto.FLOAT)
    if network.positions is not None:
        states = graph.op(
            "Add", states, graph.op("Gather", graph.parameter(network.positions), graph.input("token_positions"))
        )
    states = _full_layers(graph, network.lower, graph.norm(states, network.embedding_norm))
    return graph.serialize(states, graph.float_linear(graph.norm(states, network.last_norm), network.gate_head))


def _upper_graph(graph: Graph, network: Network) -> bytes:
    """Build the graph that takes the tokens' states, and gives each candidate's probabilities and its last state."""
    every, candidates = graph.input("states", 2, TensorProto.FLOAT), graph.input("candidates")
    layers = cast(Sequence[Layer], network.upper)
    # Layers without a norm before their attention all read the same states, which are then rounded only once.
    readers: dict[str, list[nn.Linear]] = {}
    for layer in layers:
        readers.setdefault(_attention_input(graph, layer, every), []).extend([layer.k_proj, layer.v_proj])
    projected = [output for value, linears in readers.items() for output in graph.linears(value, *linears)]
    states, positions = (graph.op("Gather", each, candidates) for each in (every, graph.input("token_positions")))
    for layer, keys, values in zip(layers, projected[::2], projected[1::2], strict=True):
        queries = graph.linear(_attention_input(graph, layer, states), layer.q_proj)
        states = _layer(graph, layer, states, _Projections(queries, keys, values, positions))

    states = graph.norm(states, network.last_norm)
    weight = graph.constant(as_array(network.label_weight()), "label_head.weight")
    logits = graph.op("Gemm", states, weight, graph.parameter(network.label_head.bias), transB=1)
    groups = (
        graph.op("Softmax", graph.op("Slice", logits, *(graph.constant([n]) for n in (group.start, group.stop, 1))))
        for group in network.scheme.groups
    )
    return graph.serialize(graph.op("Concat", *groups, axis=1), states)


def _argument_graph(graph: Graph, tagger: ArgumentTagger) -> bytes:
    """Build the graph that takes the contexts' states, and gives probabilities of the shape (cells, 3, columns).

    After the layers, there is a row for each event and each token of its context.
    """
    states = _full_layers(graph, tagger.layers, graph.input("states", 2, TensorProto.FLOAT))
    read = graph.linear(graph.norm(states, tagger.last_norm), tagger.token_proj)
    types, triggers = graph.input("types"), graph.input("trigger_states", 2, TensorProto.FLOAT)
    type_marks = graph.op("Gather", graph.parameter(tagger.types), types)
    marks = graph.op("Add", graph.float_linear(triggers, tagger.trigger_proj), type_marks)
    states = graph.op("Gather", read, graph.input("tokens"))
    for table, rows in ((graph.parameter(tagger.distances), "distances"), (marks, "events")):
        states = graph.op("Add", states, graph.op("Gather", table, graph.input(rows)))
    directions = zip(tagger.rightwards, tagger.leftwards, strict=True)
    weights = [_bilstm_weights(graph, cast(Sequence[nn.LSTM], both)) for both in directions]
    width = tagger.token_proj.out_features

    def of_group(slots: str, lengths: str) -> str:
        padded = graph.op("Gather", states, slots)
        for own in weights:
            both = graph.op("LSTM", padded, *own, lengths, direction="bidirectional", hidden_size=width // 2)
            padded = graph.op("Add", padded, graph.reshape(graph.op("Transpose", both, perm=[0, 2, 1, 3]), [0, 0, -1]))
        return graph.reshape(padded, [-1, width])

    groups = [graph.list_input("lstm_slots"), graph.list_input("lstm_lengths", TensorProto.INT32)]
    wanted = graph.op("Gather", graph.for_each(groups, of_group), graph.input("wanted_places"))
    gains = graph.op(
        "Gather", graph.parameter(tagger.type_gains), graph.op("Gather", types, graph.input("wanted_events"))
    )
    logits = graph.float_linear(graph.op("Mul", wanted, gains), tagger.role_head)
    return graph.serialize(graph.op("Sigmoid", graph.reshape(logits, [0, 3, -1])))


def _bilstm_weights(graph: Graph, directions: Sequence[nn.LSTM]) -> tuple[str, str, str]:
    """Stack the weights of both directions as ONNX wants them. onnxruntime does that once, when it loads the graph."""
    width = directions[0].hidden_size
    order = graph.constant(np.arange(4 * width).reshape(4, width)[_LSTM_GATES].reshape(1, -1))

    def stacked(name: str) -> str:
        parts = (graph.op("Gather", graph.parameter(lstm.get_parameter(name)), order) for lstm in directions)
        return graph.op("Concat", *parts, axis=0)

    biases = graph.op("Concat", stacked("bias_ih_l0"), stacked("bias_hh_l0"), axis=1)
    return stacked("weight_ih_l0"), stacked("weight_hh_l0"), biases


def _full_layers(graph: Graph, layers: nn.ModuleList, states: str) -> str:
    """Apply layers that update every token."""
    # Declared even where there is no layer to read them, so that callers always give the same inputs.
    positions, *_ = graph.input("token_positions"), *_attention_inputs(graph)
    for layer in cast(Sequence[Layer], layers):
        inputs = _attention_input(graph, layer, states)
        queries, keys, values = graph.linears(inputs, layer.q_proj, layer.k_proj, layer.v_proj)
        states = _layer(graph, layer, states, _Projections(queries, keys, values, positions))
    return states


def _attention_inputs(graph: Graph) -> tuple[str, str, str]:
    return graph.list_input("query_slots"), graph.list_input("key_slots"), graph.input("places")


def _attention_input(graph: Graph, layer: Layer, states: str) -> str:
    return graph.norm(states, layer.attention_norm) if isinstance(layer, RotaryLayer) else states


def _layer(graph: Graph, layer: Layer, states: str, projections: _Projections) -> str:
    """Give the new states of the tokens that the queries came from."""
    states = graph.op("Add", graph.linear(_attention(graph, layer, projections), layer.o_proj), states)
    if isinstance(layer, RotaryLayer):
        gates, neurons = graph.linears(graph.norm(states, layer.mlp_norm), layer.gate_proj, layer.up_proj)
        gated = graph.op("Mul", graph.op(layer.activation.title(), gates), neurons)
        return graph.op("Add", graph.linear(gated, layer.down_proj), states)
    states = graph.norm(states, layer.attention_norm)
    change = graph.feed_forward(states, layer.up_proj, layer.activation, layer.down_proj)
    return graph.norm(graph.op("Add", change, states), layer.mlp_norm)


def _attention(graph: Graph, layer: Layer, projections: _Projections) -> str:
    queries, keys, values = (graph.reshape(each, [-1, layer.heads, layer.head_width]) for each in projections[:3])
    positions = graph.input("token_positions")
    if isinstance(layer, RotaryLayer):
        queries, keys = (
            _rotate(graph, layer, queries, projections.query_positions),
            _rotate(graph, layer, keys, positions),
        )

    def of_group(query_slots: str, key_slots: str) -> str:
        # Rows are gathered as (tokens, windows, heads, channels), which `transBatch` reads by window and head.
        product = partial(graph.op, "FusedMatMul", transBatchB=1, domain=ONNXRUNTIME)
        own, others = graph.op("Gather", queries, query_slots), graph.op("Gather", keys, key_slots)
        scores = product(own, others, transBatchA=1, transB=1, alpha=layer.head_width**-0.5)
        if isinstance(layer, RotaryLayer):
            own = graph.op("Gather", projections.query_positions, query_slots)
            scores = _within_reach(graph, layer, scores, own, graph.op("Gather", positions, key_slots))
        attended = product(graph.op("Softmax", scores), graph.op("Gather", values, key_slots))
        return graph.reshape(graph.op("Transpose", attended, perm=[2, 0, 1, 3]), [-1, layer.q_proj.out_features])

    *groups, places = _attention_inputs(graph)
    return graph.op("Gather", graph.for_each(groups, of_group), places)


def _within_reach(graph: Graph, layer: RotaryLayer, scores: str, query_positions: str, key_positions: str) -> str:
    """Hide the keys that are too far from a query. The positions have the shape of their slots."""
    own = graph.reshape(graph.op("Transpose", query_positions), [0, 1, -1, 1])
    others = graph.reshape(graph.op("Transpose", key_positions), [0, 1, 1, -1])
    distances = graph.op("Cast", graph.op("Abs", graph.op("Sub", own, others)), to=TensorProto.FLOAT)
    too_far = graph.op("Greater", distances, graph.parameter(layer.reach))
    return graph.op("Where", too_far, graph.constant(_HIDDEN), scores)


def _rotate(graph: Graph, layer: RotaryLayer, by_head: str, positions: str) -> str:
    cosines, sines = (
        graph.op("Gather", graph.op(kind, graph.parameter(layer.angles)), graph.reshape(positions, [-1, 1]))
        for kind in ("Cos", "Sin")
    )
    rotated = graph.op("MatMul", by_head, graph.constant(as_array(rotate_half(torch.eye(layer.head_width)))))
    return graph.op("Add", graph.op("Mul", by_head, cosines), graph.op("Mul", rotated, sines))


def _npz(arrays: Mapping[str, Any]) -> bytes:
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()
