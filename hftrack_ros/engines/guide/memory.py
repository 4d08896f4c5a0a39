"""SAM 2.1's memory: how a crop and its mask are stored, and how a new crop attends to what is stored."""

import numpy as np

from hftrack_ros.engines.guide.graph import Dense, Heads, StepGraph, Value
from hftrack_ros.engines.guide.layout import Layout
from hftrack_ros.engines.guide.weights import Weights


def memorise(graph: StepGraph, weights: Weights, layout: Layout) -> list[Value]:
    """From a crop's tokens and its mask, which runs from -10 to 10, to tokens of 64 channels."""
    coder, order, side = weights / "memory_encoder", layout.order(16), layout.size
    features, x = graph.input(np.float32, layout.tokens, 256), graph.input(np.float32, side, side)

    def convolve(tokens: Value, side: int, conv: Weights, stride: int, groups: int = 1) -> Value:
        kernel = conv["weight"]
        maps = graph.transpose(graph.reshape(tokens, 1, side, side, -1), 0, 3, 1, 2)
        pads = (kernel.shape[-1] // 2,) * 4
        maps = graph.op("Conv", maps, kernel, conv["bias"], strides=(stride,) * 2, pads=pads, group=groups)
        return graph.reshape(graph.transpose(maps, 0, 2, 3, 1), -1, len(kernel))

    for index in range(4):
        layer = coder / "mask_downsampler.layers" / index
        x = graph.op(
            "Gelu", graph.norm(convolve(x, side >> index, layer / "conv", 2), layer / "layer_norm", 1e-6)
        )
    seen = graph.linear(graph.rows(features, order.argsort()), Dense.read(coder / "feature_projection"))
    x = graph.add(seen, graph.linear(x, Dense.read(coder / "mask_downsampler.final_conv")))
    for index in range(2):
        layer = coder / "memory_fuser.layers" / index
        mixed = graph.norm(
            convolve(x, layout.side, layer / "depthwise_conv", 1, 256), layer / "layer_norm", 1e-6
        )
        hidden = graph.op("Gelu", graph.linear(mixed, Dense.read(layer / "pointwise_conv1")))
        (name, matrix, bias), scale = Dense.read(layer / "pointwise_conv2"), layer["scale"]
        x = graph.add(x, graph.linear(hidden, Dense(name, matrix * scale[:, None], bias * scale)))
    return [graph.rows(graph.linear(x, Dense.read(coder / "projection")), order)]


def attend(graph: StepGraph, weights: Weights, layout: Layout) -> list[Value]:
    """From a crop's tokens and the remembered ones to the crop's tokens as the decoder takes them.

    A remembered token comes as its content with the codes of place and age, its bare content, and its place.
    """
    x = graph.add(graph.input(np.float32, layout.tokens, 256), 0.1 * layout.sine_positions(256))
    coded, contents = graph.input(np.float32, None, 64), graph.input(np.float32, None, 64)
    places = graph.input(np.int64, None)
    everywhere, angles = np.arange(layout.tokens), layout.rotary_angles()

    def turned(tokens: Value, layer: Weights, where: Value | np.ndarray = everywhere) -> Value:
        return graph.rotate(graph.linear(tokens, Dense.read(layer)), where, angles)

    def output(attention: Weights) -> Dense:  # with one head, nothing stands between these two layers
        return Dense.read(attention / "v_proj").then(Dense.read(attention / "o_proj"))

    for index in range(4):
        layer = weights / "memory_attention.layers" / index
        own, cross = layer / "self_attn", layer / "cross_attn_image"
        normed = graph.norm(x, layer / "layer_norm1")
        query, keys = turned(normed, own / "q_proj"), turned(normed, own / "k_proj")
        x = graph.add(x, graph.attention(query, keys, graph.linear(normed, output(own)), Heads(1, 256, 256)))
        query = turned(graph.norm(x, layer / "layer_norm2"), cross / "q_proj")
        keys = turned(coded, cross / "k_proj", places)
        mixed = graph.attention(query, keys, contents, Heads(1, 256, 64, remembered=True))
        x = graph.add(x, graph.linear(mixed, output(cross)))
        widen, narrow = _without_dead_units(Dense.read(layer / "linear1"), Dense.read(layer / "linear2"))
        hidden = graph.op("Relu", graph.linear(graph.norm(x, layer / "layer_norm3"), widen))
        x = graph.add(x, graph.linear(hidden, narrow))
    return [graph.norm(x, weights / "memory_attention.layer_norm")]


def _without_dead_units(first: Dense, second: Dense) -> tuple[Dense, Dense]:
    """Weight decay has all but emptied some hidden units that never fire in training."""
    alive = np.linalg.norm(first.matrix, axis=1) * np.linalg.norm(second.matrix, axis=0) > 0.03
    return first._replace(matrix=first.matrix[alive], bias=first.bias[alive]), second._replace(
        matrix=second.matrix[:, alive]
    )
