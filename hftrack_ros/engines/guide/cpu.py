"""Runs the guide's steps in ONNX Runtime, with the linear layers and the large attentions in int8."""

from typing import Any

import numpy as np

from hftrack_ros.engines.guide import onnx_file
from hftrack_ros.engines.guide.engine import Definition, Runner
from hftrack_ros.engines.guide.graph import Dense, Heads, StepGraph, Value
from hftrack_ros.engines.guide.layout import Layout
from hftrack_ros.engines.guide.onnx_file import CONTRIB
from hftrack_ros.engines.guide.weights import Weights
from hftrack_ros.engines.int8.runtime import open_session

# Of a signed byte. An x86 without VNNI adds two byte products in 16 bits, and 2 * 255 * 64 just fits.
LIMIT = 64


class OnnxGraph(StepGraph):
    """In float32."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.inputs: list[Value] = []

    def input(self, dtype: type, *shape: int | None) -> Value:
        self.inputs.append(f"input{len(self.inputs)}")
        self.parts.append(onnx_file.graph_input(self.inputs[-1], dtype, shape))
        return self.inputs[-1]

    def op(self, kind: str, *inputs: Value | np.ndarray, **attributes: Any) -> Value:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        if kind == "Gelu":
            attributes["domain"] = CONTRIB
        output = f"{kind}{len(self.parts)}"
        self.parts.append(onnx_file.node(kind, names, output, **attributes))
        return output

    def linear(self, x: Value, layer: Dense, exact: bool = False) -> Value:
        return self.op("Gemm", x, layer.matrix, layer.bias, transB=1)

    def attention(self, query: Value, key: Value, value: Value, heads: Heads) -> Value:
        query, key = (self.reshape(x, heads.windows, -1, heads.number * heads.width) for x in (query, key))
        value = self.reshape(value, heads.windows, -1, heads.number * heads.value_width)
        mixed = self.op("MultiHeadAttention", query, key, value, num_heads=heads.number, domain=CONTRIB)
        return self.reshape(mixed, -1, heads.number * heads.value_width)

    def rotate(self, x: Value, places: Value | np.ndarray, angles: np.ndarray) -> Value:
        column = self.op("Reshape", places, np.array([-1, 1]))
        x, table = self.reshape(x, -1, 1, 2 * angles.shape[1]), (np.cos(angles), np.sin(angles))
        turned = self.op("RotaryEmbedding", x, column, *table, interleaved=1, domain=CONTRIB)
        return self.reshape(turned, -1, 2 * angles.shape[1])

    def _constant(self, array: np.ndarray) -> Value:
        name = f"constant{len(self.parts)}"
        self.parts.append(onnx_file.constant(name, array))
        return name


class Int8Graph(OnnxGraph):
    """Activations find their range on every call: fixed ranges are no faster, and would need calibration."""

    def linear(self, x: Value, layer: Dense, exact: bool = False) -> Value:
        if exact:
            return super().linear(x, layer)
        steps = np.abs(layer.matrix).max(1).clip(1e-12) / LIMIT
        whole = np.rint(layer.matrix / steps[:, None]).astype(np.int8).T
        return self.op("DynamicQuantizeMatMul", x, whole, steps, "", layer.bias, domain=CONTRIB)

    def attention(self, query: Value, key: Value, value: Value, heads: Heads) -> Value:
        """Each query's largest share becomes 255. Shares that round to nothing go to the mean value."""
        if heads.exact:
            return super().attention(query, key, value, heads)

        def split(x: Value, width: int, *order: int) -> Value:
            return self.transpose(self.reshape(x, heads.windows, -1, heads.number, width), *order)

        mean = self.op("ReduceMean", value, axes=(0,))
        key, key_step = self._to_bytes(key)
        value, value_step = self._to_bytes(self.op("Sub", value, mean))
        query, key = split(query, heads.width, 0, 2, 1, 3), split(key, heads.width, 0, 2, 3, 1)
        scale = self.op("Mul", key_step, _scalar(heads.width**-0.5))
        shares = self.op("Softmax", self.op("DynamicQuantizeMatMul", query, key, scale, domain=CONTRIB))
        rows = self.op("Flatten", shares, axis=3)
        steps = self.op("Mul", self.op("ReduceMax", rows, axes=(1,), keepdims=0), _scalar(1 / 255))
        whole = self.op("Reshape", self.op("QuantizeLinear", rows, steps, axis=0), self.op("Shape", shares))
        value = split(value, heads.value_width, 0, 2, 1, 3)
        mixed = self.op("MatMulIntegerToFloat", whole, value, _scalar(1), value_step, domain=CONTRIB)
        mixed = self.op("Mul", mixed, self.reshape(steps, heads.windows, heads.number, -1, 1))
        return self.add(
            self.reshape(self.transpose(mixed, 0, 2, 1, 3), -1, heads.number * heads.value_width), mean
        )

    def _to_bytes(self, x: Value) -> tuple[Value, Value]:
        """Signed bytes, and the size of their step."""
        high, low = (self.op(kind, x, keepdims=0) for kind in ("ReduceMax", "ReduceMin"))
        step = self.op("Div", self.op("Max", high, self.op("Neg", low), _scalar(1e-6)), _scalar(LIMIT))
        return self.op("QuantizeLinear", x, step, np.array(0, np.int8)), step


def _scalar(value: float) -> np.ndarray:
    return np.array(value, np.float32)


def compile_step(
    step: Definition, weights: Weights, layout: Layout, threads: int = 1, kind: type[OnnxGraph] = Int8Graph
) -> Runner:
    graph = kind()
    outputs, names = step(graph, weights, layout), graph.inputs
    model = onnx_file.model(graph.parts, outputs)
    del graph
    session = open_session(model, threads, plan_memory=False)
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))
