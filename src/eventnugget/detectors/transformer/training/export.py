"""Writing a trained network as an ONNX graph for one window."""

from typing import NamedTuple, cast

import numpy as np
import torch
from onnx import TensorProto

from eventnugget.detectors.transformer.training.graph import Graph, as_array, quantise_rows
from eventnugget.detectors.transformer.training.layers import BertLayer, Layer, RotaryLayer, quarter_turn
from eventnugget.detectors.transformer.training.network import Network

_HIDDEN = np.array(-1e30, np.float32)


class _Pieces(NamedTuple):
    states: str
    positions: str


def export(network: Network, *, int8: bool) -> bytes:
    graph = Graph(network, int8=int8)
    length = graph.reshape(graph.op("Shape", "pieces"), [])
    positions = graph.op("Range", graph.constant(np.array(0)), length, graph.constant(np.array(1)))
    every = _Pieces(_embed(graph, network, positions), positions)
    for layer in network.lower:
        every = _layer(graph, cast(Layer, layer), every, every)

    gate = network.gate_head
    gate_logits = graph.head(graph.norm(every.states, network.last_norm), as_array(gate.weight), as_array(gate.bias))
    passed = graph.op("Greater", graph.reshape(gate_logits, [-1]), "gates")
    kept = graph.reshape(graph.op("NonZero", passed), [-1])
    kept_rows = graph.reshape(kept, [-1, 1])
    own = _Pieces(graph.op("Gather", every.states, kept), kept)
    for number, layer in enumerate(network.upper):
        if number:
            every = every._replace(states=graph.op("ScatterND", every.states, kept_rows, own.states))
        own = _layer(graph, cast(Layer, layer), every, own)

    final = graph.norm(own.states, network.last_norm)
    weight, bias = as_array(network.label_weight()), as_array(network.label_head.bias)
    groups = (graph.op("Softmax", graph.head(final, weight[g], bias[g])) for g in network.scheme.groups)
    return graph.serialise(kept, graph.op("Concat", *groups, axis=1), network.scheme.width)


def _embed(graph: Graph, network: Network, positions: str) -> str:
    """The table is int8 in a float model too: a scale for each row loses next to nothing."""
    table, scales = quantise_rows(as_array(network.pieces.weight), 127)
    rows = graph.op("Gather", graph.constant(table, "pieces.int8"), "pieces")
    row_scales = graph.op("Gather", graph.constant(scales[:, None], "pieces.scales"), "pieces")
    vectors = graph.op("Mul", graph.op("Cast", rows, to=TensorProto.FLOAT), row_scales)
    if network.positions is not None:
        vectors = graph.op("Add", vectors, graph.op("Gather", graph.parameter(network.positions), positions))
    return graph.norm(vectors, network.embedding_norm)


def _layer(graph: Graph, layer: Layer, every: _Pieces, own: _Pieces) -> _Pieces:
    """The pieces `own` after they have attended to `every` piece."""
    if isinstance(layer, RotaryLayer):
        normed = every._replace(states=graph.norm(every.states, layer.attention_norm))
        own_normed = normed if own is every else own._replace(states=graph.norm(own.states, layer.attention_norm))
        states = graph.op("Add", _attend(graph, layer, normed, own_normed), own.states)
        inputs = graph.norm(states, layer.expand_norm)
        expanded = graph.op("Gelu", graph.linear(inputs, layer.expand))
        expanded = graph.op("Mul", expanded, graph.linear(inputs, layer.modulate))
        return own._replace(states=graph.op("Add", graph.linear(expanded, layer.contract), states))
    assert isinstance(layer, BertLayer)
    states = graph.norm(graph.op("Add", _attend(graph, layer, every, own), own.states), layer.mix_norm)
    contracted = graph.linear(graph.op("Gelu", graph.linear(states, layer.expand)), layer.contract)
    return own._replace(states=graph.norm(graph.op("Add", contracted, states), layer.final_norm))


def _attend(graph: Graph, layer: Layer, every: _Pieces, own: _Pieces) -> str:
    shape = [-1, layer.heads, layer.head_width]
    queries = graph.reshape(graph.linear(own.states, layer.query, factor=layer.head_width**-0.5), shape)
    keys, values = (graph.reshape(graph.linear(every.states, part), shape) for part in (layer.key, layer.value))
    if isinstance(layer, RotaryLayer):
        queries, keys = _turn(graph, layer, queries, own.positions), _turn(graph, layer, keys, every.positions)
    scores = graph.op(
        "MatMul", graph.op("Transpose", queries, perm=[1, 0, 2]), graph.op("Transpose", keys, perm=[1, 2, 0])
    )
    if isinstance(layer, RotaryLayer):
        distances = graph.op("Abs", graph.op("Sub", graph.reshape(own.positions, [-1, 1]), every.positions))
        too_far = graph.op("Greater", graph.op("Cast", distances, to=TensorProto.FLOAT), graph.parameter(layer.reach))
        scores = graph.op("Where", too_far, graph.constant(_HIDDEN), scores)
    attended = graph.op("MatMul", graph.op("Softmax", scores), graph.op("Transpose", values, perm=[1, 0, 2]))
    merged = graph.reshape(graph.op("Transpose", attended, perm=[1, 0, 2]), [-1, layer.query.out_features])
    return graph.linear(merged, layer.mix)


def _turn(graph: Graph, layer: RotaryLayer, by_head: str, positions: str) -> str:
    cosines, sines = (
        graph.op("Gather", graph.op(kind, graph.parameter(layer.angles)), graph.reshape(positions, [-1, 1]))
        for kind in ("Cos", "Sin")
    )
    turned = graph.op("MatMul", by_head, graph.constant(as_array(quarter_turn(torch.eye(layer.head_width)))))
    return graph.op("Add", graph.op("Mul", by_head, cosines), graph.op("Mul", turned, sines))
