"""Runs the guide's steps in ONNX Runtime, with the linear layers in int8."""

from typing import Any

import numpy as np

from hftrack_ros.engines.guide import onnx_file
from hftrack_ros.engines.guide.engine import Definition, Runner
from hftrack_ros.engines.guide.graph import Dense, StepGraph, Value
from hftrack_ros.engines.guide.layout import Layout
from hftrack_ros.engines.guide.onnx_file import CONTRIB
from hftrack_ros.engines.guide.weights import Weights
from hftrack_ros.engines.int8.runtime import open_session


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

    def attention(
        self, query: Value, key: Value, value: Value, heads: int = 1, bias: Value | None = None
    ) -> Value:
        if bias is None:
            return self.op("MultiHeadAttention", query, key, value, num_heads=heads, domain=CONTRIB)
        logits = self.op("FusedMatMul", query, key, transB=1, alpha=1 / 16, domain=CONTRIB)
        return self.op("MatMul", self.op("Softmax", self.add(logits, bias)), value)

    def rotate(self, x: Value, places: Value | np.ndarray, angles: np.ndarray) -> Value:
        column = self.op("Reshape", places, np.array([-1, 1]))
        x, table = self.reshape(x, -1, 1, 2 * angles.shape[1]), (np.cos(angles), np.sin(angles))
        return self.op("RotaryEmbedding", x, column, *table, interleaved=1, domain=CONTRIB)

    def _constant(self, array: np.ndarray) -> Value:
        name = f"constant{len(self.parts)}"
        self.parts.append(onnx_file.constant(name, array))
        return name


class Int8Graph(OnnxGraph):
    def linear(self, x: Value, layer: Dense, exact: bool = False) -> Value:
        if exact:
            return super().linear(x, layer)
        steps = np.abs(layer.matrix).max(1).clip(1e-12) / 64
        whole = np.rint(layer.matrix / steps[:, None]).astype(np.int8).T
        return self.op("DynamicQuantizeMatMul", x, whole, steps, "", layer.bias, domain=CONTRIB)


def compile_step(
    step: Definition, weights: Weights, layout: Layout, threads: int = 1, kind: type[OnnxGraph] = Int8Graph
) -> Runner:
    graph = kind()
    outputs, names = step(graph, weights, layout), graph.inputs
    model = onnx_file.model(graph.parts, outputs)
    del graph
    session = open_session(model, threads)
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))
