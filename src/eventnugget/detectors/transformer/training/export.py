"""Writing a trained network as an int8 ONNX graph for one window.

The graph is built directly, from standard operators only. onnxruntime fuses them when it loads the
model, and nothing in the file depends on the version of PyTorch that trained it.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from eventnugget.detectors.transformer.training.network import Layer, Network

_OPSET, _IR_VERSION = 20, 9
# Without VNNI, x86 adds two products of an activation (up to 255) and a weight in 16 bits.
# 2 * 255 * 64 fits; with full 8-bit weights the sum would saturate and results would be silently wrong.
_LARGEST_WEIGHT = 64


def export(network: Network) -> bytes:
    graph = _Graph({parameter: name for name, parameter in network.named_parameters()})
    states = _embed(graph, network)
    for layer in network.lower:
        states = _layer(graph, cast(Layer, layer), states, states)

    gate_logits = graph.linear(states, _array(network.gate_head.weight), _array(network.gate_head.bias))
    passed = graph.op("Greater", graph.reshape(gate_logits, [-1]), "gates")
    kept = graph.reshape(graph.op("NonZero", passed), [-1])
    kept_rows = graph.reshape(kept, [-1, 1])
    own = graph.op("Gather", states, kept)
    for number, layer in enumerate(network.upper):
        if number:
            states = graph.op("ScatterND", states, kept_rows, own)
        own = _layer(graph, cast(Layer, layer), states, own)

    weight, bias = _array(network.label_weight()), _array(network.label_head.bias)
    groups = (graph.op("Softmax", graph.linear(own, weight[g], bias[g])) for g in network.scheme.groups)
    return graph.serialise(kept, graph.op("Concat", *groups, axis=1), network.scheme.width)


def _embed(graph: "_Graph", network: Network) -> str:
    table, scales = _quantise_rows(_array(network.pieces.weight), 127)
    rows = graph.op("Gather", graph.constant(table, "pieces.int8"), "pieces")
    row_scales = graph.op("Gather", graph.constant(scales[:, None], "pieces.scales"), "pieces")
    vectors = graph.op("Mul", graph.op("Cast", rows, to=TensorProto.FLOAT), row_scales)
    zero = graph.constant(np.array([0]))
    positions = graph.op("Slice", graph.parameter(network.positions), zero, graph.op("Shape", "pieces"))
    return graph.norm(graph.op("Add", vectors, positions), network.embedding_norm)


def _layer(graph: "_Graph", layer: Layer, states: str, own: str) -> str:
    """The new states of the pieces `own`, which attend to all of `states`."""
    width = layer.query.out_features
    head_width = width // layer.heads

    def by_head(projected: str, order: list[int]) -> str:
        return graph.op("Transpose", graph.reshape(projected, [-1, layer.heads, head_width]), perm=order)

    queries = by_head(graph.int8_linear(own, layer.query, factor=head_width**-0.5), [1, 0, 2])
    keys = by_head(graph.int8_linear(states, layer.key), [1, 2, 0])
    values = by_head(graph.int8_linear(states, layer.value), [1, 0, 2])
    attended = graph.op("MatMul", graph.op("Softmax", graph.op("MatMul", queries, keys)), values)
    attended = graph.reshape(graph.op("Transpose", attended, perm=[1, 0, 2]), [-1, width])
    own = graph.norm(graph.op("Add", graph.int8_linear(attended, layer.mix), own), layer.mix_norm)
    expanded = graph.op("Gelu", graph.int8_linear(own, layer.expand))
    return graph.norm(graph.op("Add", graph.int8_linear(expanded, layer.contract), own), layer.final_norm)


class _Graph:
    """ONNX nodes under construction. Values are passed around by name."""

    def __init__(self, parameter_names: dict[nn.Parameter, str]) -> None:
        self._names = parameter_names
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: NDArray[Any], name: str = "") -> str:
        name = name or f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def parameter(self, value: Tensor, factor: float = 1.0) -> str:
        return self.constant(_array(value) * np.float32(factor), self._names[cast(nn.Parameter, value)])

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        return self.op("Reshape", value, self.constant(np.array(shape, np.int64)))

    def norm(self, value: str, norm: nn.LayerNorm) -> str:
        scale, bias = self.parameter(norm.weight), self.parameter(norm.bias)
        return self.op("LayerNormalization", value, scale, bias, epsilon=norm.eps)

    def linear(self, value: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        return self.op("Gemm", value, self.constant(weight), self.constant(bias), transB=1)

    def int8_linear(self, value: str, linear: nn.Linear, factor: float = 1.0) -> str:
        name = self._names[cast(nn.Parameter, linear.weight)]
        weight, scales = _quantise_rows(_array(linear.weight) * np.float32(factor), _LARGEST_WEIGHT)
        activations, scale, zero = (f"{name}.input_{part}" for part in ("uint8", "scale", "zero"))
        self._nodes.append(helper.make_node("DynamicQuantizeLinear", [value], [activations, scale, zero]))
        product = self.op("MatMulInteger", activations, self.constant(weight.T, f"{name}.int8"), zero)
        scale = self.op("Mul", scale, self.constant(scales, f"{name}.scales"))
        rescaled = self.op("Mul", self.op("Cast", product, to=TensorProto.FLOAT), scale)
        return self.op("Add", rescaled, self.parameter(linear.bias, factor))

    def serialise(self, kept: str, probabilities: str, columns: int) -> bytes:
        describe = helper.make_tensor_value_info
        inputs = [describe("pieces", TensorProto.INT64, ["n"]), describe("gates", TensorProto.FLOAT, ["n"])]
        outputs = [
            describe(kept, TensorProto.INT64, ["candidates"]),
            describe(probabilities, TensorProto.FLOAT, ["candidates", columns]),
        ]
        graph = helper.make_graph(self._nodes, "eventnugget", inputs, outputs, self._constants)
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", _OPSET)])
        content: bytes = model.SerializeToString()
        return content


def _array(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.detach().float().cpu().numpy()


def _quantise_rows(matrix: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = (np.maximum(np.abs(matrix).max(axis=1), 1e-8) / largest).astype(np.float32)
    return np.round(matrix / scales[:, None]).astype(np.int8), scales
