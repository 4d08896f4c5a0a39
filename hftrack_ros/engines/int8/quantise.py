"""Rewrites a float graph to int8.

Convolutions take activation ranges from calibration scenes, and hand bytes straight to each other.
Linear layers find their input's range on every call, and put out floats. The rest stays float.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from onnx import NodeProto, helper

from hftrack_ros.engines.int8.graph import Graph, attributes
from hftrack_ros.engines.int8.runtime import open_session

# An x86 without VNNI adds two byte products in 16 bits, with saturation: 2 * 255 * 64 just fits.
# The limit holds on every CPU, so that all give the same accuracy. Depthwise kernels add in 32 bits.
DENSE_LIMIT, DEPTHWISE_LIMIT = 64, 127
FEW_CHANNELS = 8  # layers this narrow are cheap, and are the first or last: they stay float
PIXELS = "crops"


@dataclass
class Spread:
    """One tensor's values over the calibration scenes, channel by channel."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray

    def grid(self) -> tuple[float, int]:
        """The step and zero point of its bytes."""
        low, high = min(float(self.low.min()), 0.0), max(float(self.high.max()), 1e-6)
        step = (high - low) / 255
        return step, round(-low / step)


def round_weights(
    weights: np.ndarray, limit: int, floor: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers within the limit, and the step of each output channel, which is the first axis."""
    rows = weights.reshape(len(weights), -1)
    steps = np.maximum(np.abs(rows).max(1) / limit, np.maximum(floor, 1e-12)).astype(np.float32)
    return np.rint(rows / steps[:, None]).astype(np.int8).reshape(weights.shape), steps


def is_depthwise(conv: NodeProto) -> bool:
    return attributes(conv).get("group", 1) > 1


class Quantiser:
    """Quantises one graph in place."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.readers = graph, graph.readers()
        self.spreads: dict[str, Spread] = {}
        self.bytes: dict[str, list[str]] = {}  # a float tensor -> its bytes, step and zero point
        self.nodes: list[NodeProto] = []

    def run(self, feeds: Iterable[dict[str, np.ndarray]]) -> None:
        convs = [node for node in self.graph.nodes if self._is_int8_conv(node)]
        results = {self._result(conv) for conv in convs}
        sums = []
        for node in self.graph.nodes:
            if node.op_type == "Add" and results.issuperset(node.input):  # a residual between convolutions
                sums.append(node)
                results.add(node.output[0])
        self._calibrate(sorted(results | {conv.input[0] for conv in convs}), feeds)
        for conv in convs:
            self._equalise(conv)
        rewrite = {conv.output[0]: self._conv for conv in convs} | {add.output[0]: self._sum for add in sums}
        rewrite |= {node.output[0]: self._linear for node in self.graph.nodes if self._is_int8_linear(node)}
        made: set[str] = set()
        for node in self.graph.nodes:
            if node.output[0] in rewrite:
                made.add(rewrite[node.output[0]](node))
            elif node.output[0] not in made:  # else a ReLU or a bias that the node before it took in
                self.nodes.append(node)
        self.graph.nodes = self.nodes

    def _is_int8_conv(self, node: NodeProto) -> bool:
        # A spectrum spans too many orders of magnitude for a byte.
        if node.op_type != "Conv" or "/ffe/" in node.name:
            return False
        outputs, inputs = self.graph.kernel(node)[0].shape[:2]
        if is_depthwise(node):
            return inputs == 1 and outputs == attributes(node)["group"]
        return node.input[0] == PIXELS + "/float" or min(inputs, outputs) >= FEW_CHANNELS

    def _is_int8_linear(self, node: NodeProto) -> bool:
        weights = self.graph.constants.get(node.input[1]) if node.op_type == "MatMul" else None
        return weights is not None and weights.ndim == 2 and "/ffe/" not in node.name

    def _only_reader(self, node: NodeProto, kind: str) -> NodeProto | None:
        readers = self.readers[node.output[0]]
        return readers[0] if len(readers) == 1 and readers[0].op_type == kind else None

    def _result(self, conv: NodeProto) -> str:
        """A convolution's output after its ReLU, which the bytes' range does for nothing."""
        return (self._only_reader(conv, "Relu") or conv).output[0]

    def _calibrate(self, names: list[str], feeds: Iterable[dict[str, np.ndarray]]) -> None:
        if not names:
            return
        session = open_session(self.graph.serialise(names))
        seen = [
            [
                (each.min((0, 2, 3)), each.max((0, 2, 3)), each.mean((0, 2, 3)))
                for each in session.run(names, feed)
            ]
            for feed in feeds
        ]
        for name, scenes in zip(names, zip(*seen, strict=True), strict=True):
            low, high, mean = np.array(scenes).transpose(1, 0, 2)
            self.spreads[name] = Spread(low.min(0), high.max(0), mean.mean(0))

    def _equalise(self, conv: NodeProto) -> None:
        """Amplifies the quiet channels between two convolutions, so that they use more of the byte.

        It goes half way on a log scale, which leaves room for a channel that the scenes did not excite.
        """
        name = self._result(conv)
        if not all(map(self._is_int8_conv, self.readers[name])):
            return
        spread = self.spreads[name]
        reach = np.maximum(spread.high, -spread.low) + 1e-12
        gain = np.sqrt(np.minimum(reach.max() / reach, 64))
        weights, bias = self.graph.kernel(conv)
        self.graph.set_kernel(conv, weights * gain[:, None, None, None], bias * gain)
        self.spreads[name] = Spread(spread.low * gain, spread.high * gain, spread.mean * gain)
        for reader in self.readers[name]:
            weights, bias = self.graph.kernel(reader)
            shape = (-1, 1, 1, 1) if is_depthwise(reader) else (1, -1, 1, 1)
            self.graph.set_kernel(reader, weights / gain.reshape(shape), bias)

    def _emit(self, kind: str, inputs: list[str], output: str, **more: object) -> None:
        self.nodes.append(helper.make_node(kind, inputs, [output], output, **more))  # type: ignore[arg-type]

    def _declare(self, name: str, step: float, zero: int) -> list[str]:
        self.bytes[name] = [name + "/bytes", self.graph.constant(step), self.graph.constant(zero, np.uint8)]
        return self.bytes[name]

    def _read(self, name: str) -> list[str]:
        if name == PIXELS + "/float":
            return [PIXELS + "/planes", *self._declare(name, 1.0, 0)[1:]]
        if name not in self.bytes:
            output, *grid = self._declare(name, *self.spreads[name].grid())
            self._emit("QuantizeLinear", [name, *grid], output)
        return self.bytes[name]

    def _conv(self, conv: NodeProto) -> str:
        source, name = self._read(conv.input[0]), self._result(conv)
        step, (weights, bias) = self.graph.constants[source[1]], self.graph.kernel(conv)
        depthwise = is_depthwise(conv)
        # The floor keeps the bias of a channel with next to no weights within 32 bits.
        limit, floor = DEPTHWISE_LIMIT if depthwise else DENSE_LIMIT, np.abs(bias) / step / 2**30
        whole, steps = round_weights(weights, limit, floor)
        # Rounding shifts each output's mean; the bias takes that back.
        error, mean = (
            (weights - whole * steps[:, None, None, None]).sum((2, 3)),
            self.spreads[conv.input[0]].mean,
        )
        bias = bias + (error[:, 0] * mean if depthwise else error @ mean)
        constant = self.graph.constant
        kernel = [constant(whole, np.int8), constant(steps), constant(np.zeros(len(steps)), np.int8)]
        output, *grid = self._declare(name, *self.spreads[name].grid())
        offsets = constant(np.rint(bias / step / steps), np.int32)
        self._emit("QLinearConv", [*source, *kernel, *grid, offsets], output, **attributes(conv))
        self._emit("DequantizeLinear", self.bytes[name], name)
        return name

    def _sum(self, add: NodeProto) -> str:
        name, (first, second) = add.output[0], map(self._read, add.input)
        output, *grid = self._declare(name, *self.spreads[name].grid())
        self._emit("QLinearAdd", [*first, *second, *grid], output, domain="com.microsoft")
        self._emit("DequantizeLinear", self.bytes[name], name)
        return name

    def _linear(self, product: NodeProto) -> str:
        weights = self.graph.constants[product.input[1]]
        whole, steps = round_weights(weights.T, DENSE_LIMIT)
        inputs = [product.input[0], self.graph.constant(whole.T, np.int8), self.graph.constant(steps)]
        name = product.output[0]
        if add := self._only_reader(product, "Add"):
            bias = add.input[0] if add.input[1] == name else add.input[1]
            if bias in self.graph.constants and self.graph.constants[bias].shape == steps.shape:
                inputs, name = [*inputs, "", bias], add.output[0]
        self._emit("DynamicQuantizeMatMul", inputs, name, domain="com.microsoft")
        return name
