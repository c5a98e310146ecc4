"""An ONNX graph under construction, from standard operators only.

onnxruntime fuses them when it loads the model, and nothing in the file depends on the version of PyTorch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

_OPSET, _IR_VERSION = 20, 9
# Without VNNI, x86 adds two products of an activation (up to 255) and a weight in 16 bits.
# 2 * 255 * 64 fits; with full 8-bit weights the sum would saturate and results would be silently wrong.
_LARGEST_WEIGHT = 64


class Graph:
    """Values are passed around by name."""

    def __init__(self, network: nn.Module, *, int8: bool) -> None:
        self._names = {value: name for name, value in [*network.named_parameters(), *network.named_buffers()]}
        self._int8 = int8
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, TensorProto] = {}

    def op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: NDArray[Any], name: str = "") -> str:
        name = name or f"constant{len(self._constants)}"
        self._constants[name] = numpy_helper.from_array(value, name)
        return name

    def parameter(self, value: Tensor, factor: float = 1.0) -> str:
        """Named as in the network, so that training can go on from the exported model."""
        return self.constant(np.asarray(as_array(value) * np.float32(factor)), self._names[value])

    def reshape(self, value: str, shape: Sequence[int]) -> str:
        return self.op("Reshape", value, self.constant(np.array(shape, np.int64)))

    def norm(self, value: str, norm: nn.LayerNorm | nn.Identity) -> str:
        if isinstance(norm, nn.Identity):
            return value
        scale, bias = self.parameter(norm.weight), self.parameter(norm.bias)
        return self.op("LayerNormalization", value, scale, bias, epsilon=norm.eps)

    def head(self, value: str, weight: NDArray[np.float32], bias: NDArray[np.float32]) -> str:
        return self.op("Gemm", value, self.constant(weight), self.constant(bias), transB=1)

    def linear(self, value: str, linear: nn.Linear, factor: float = 1.0) -> str:
        if not self._int8:
            weights = (self.parameter(part, factor) for part in (linear.weight, linear.bias))
            return self.op("Gemm", value, *weights, transB=1)
        name = self._names[linear.weight]
        weight, scales = quantise_rows(as_array(linear.weight) * np.float32(factor), _LARGEST_WEIGHT)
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
        graph = helper.make_graph(self._nodes, "eventnugget", inputs, outputs, list(self._constants.values()))
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=[helper.make_opsetid("", _OPSET)])
        content: bytes = model.SerializeToString()
        return content


def as_array(tensor: Tensor) -> NDArray[np.float32]:
    return tensor.detach().float().cpu().numpy()


def quantise_rows(matrix: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = (np.maximum(np.abs(matrix).max(axis=1), 1e-8) / largest).astype(np.float32)
    return np.round(matrix / scales[:, None]).astype(np.int8), scales
