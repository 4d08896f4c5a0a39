"""SAM 2.1 tiny's image encoder: a Hiera trunk and a feature pyramid (Ravi et al. 2024)."""

import cv2
import numpy as np

from hftrack_ros.engines.guide.graph import Dense, Heads, StepGraph, Value
from hftrack_ros.engines.guide.layout import CELL, Layout
from hftrack_ros.engines.guide.weights import Weights

MEAN, DEVIATION = np.array([[103.53, 116.28, 123.675], [57.375, 57.12, 58.395]], np.float32)  # BGR
STAGES = (0,), (1, 2), (3, 4, 5, 6, 7, 8, 9), (10, 11)  # their blocks
GLOBAL_BLOCKS = 5, 7, 9
HEAD = 96  # channels; each stage has twice the heads of the one before


def encode(graph: StepGraph, weights: Weights, layout: Layout) -> list[Value]:
    """From a BGR crop to tokens of stride 4, 8 and 16, with 32, 64 and 256 channels."""
    trunk, neck = weights / "vision_encoder.backbone", weights / "vision_encoder.neck.convs"
    x, levels = _embed(graph, trunk, layout), []
    for stage, blocks in enumerate(STAGES):
        for index in blocks:
            windows = (layout.size // CELL if index <= 3 else layout.across) ** 2
            windows = 1 if index in GLOBAL_BLOCKS else windows
            heads = Heads(
                2**stage, HEAD, HEAD, windows, exact=index <= 3
            )  # int8 gains little in small windows
            x = _block(graph, trunk / "blocks" / index, x, heads, pools=0 < index == blocks[0])
        lateral = Dense.read(neck / (3 - stage))
        if stage < 2:
            lateral = lateral.then(Dense.read(weights / f"mask_decoder.conv_s{stage}"))
        levels.append(graph.linear(x, lateral))
    merged = graph.add(graph.reshape(levels[2], -1, 4, 256), graph.reshape(levels[3], -1, 1, 256))
    return [*levels[:2], graph.reshape(merged, -1, 256)]


def _embed(graph: StepGraph, trunk: Weights, layout: Layout) -> Value:
    size, order = layout.size, layout.order(4)
    planes = graph.op("Cast", graph.transpose(graph.input(np.uint8, size, size, 3), 2, 0, 1), to=1)
    planes = graph.add(planes, -MEAN.reshape(1, 3, 1, 1))
    kernel = trunk["patch_embed.projection.weight"][:, ::-1] / DEVIATION[:, None, None]
    maps = graph.op(
        "Conv", planes, kernel, trunk["patch_embed.projection.bias"], strides=(4, 4), pads=(3,) * 4
    )
    coarse = trunk["pos_embed"][0].transpose(1, 2, 0)
    positions = cv2.resize(coarse, (size // 4,) * 2, interpolation=cv2.INTER_CUBIC)
    positions += np.tile(trunk["pos_embed_window"][0].transpose(1, 2, 0), (size // CELL, size // CELL, 1))
    tokens = graph.rows(graph.reshape(graph.transpose(maps, 0, 2, 3, 1), -1, HEAD), order)
    return graph.add(tokens, positions.reshape(-1, HEAD)[order])


def _block(graph: StepGraph, block: Weights, x: Value, heads: Heads, pools: bool) -> Value:
    width, normed = heads.number * HEAD, graph.norm(x, block / "layer_norm1", 1e-6)
    to_query, to_key, to_value = Dense.read(block / "attn.qkv").split(3)
    query, output = graph.linear(normed, to_query), Dense.read(block / "attn.proj")
    if pools:
        x, query = (
            graph.op("ReduceMax", graph.reshape(each, -1, 4, width), axes=(1,), keepdims=0)
            for each in (graph.linear(normed, Dense.read(block / "proj")), query)
        )
    if to_key.matrix.shape[1] == HEAD:
        # With tokens as narrow as a head, every head can attend to the tokens themselves. The layers for keys
        # and values then move to the side of the queries, which are fewer.
        query = graph.reshape(graph.linear(query, _by_head(to_key.matrix.T, 0 * to_key.bias, 1)), -1, HEAD)
        mixed = graph.reshape(graph.attention(query, normed, normed, heads._replace(number=1)), -1, width)
        output = _by_head(to_value.matrix, to_value.bias, 0).then(output)
    else:
        mixed = graph.attention(query, graph.linear(normed, to_key), graph.linear(normed, to_value), heads)
    x = graph.add(x, graph.linear(mixed, output))
    hidden = graph.linear(graph.norm(x, block / "layer_norm2", 1e-6), Dense.read(block / "mlp.proj_in"))
    return graph.add(x, graph.linear(graph.op("Gelu", hidden), Dense.read(block / "mlp.proj_out")))


def _by_head(matrix: np.ndarray, bias: np.ndarray, axis: int) -> Dense:
    """A layer that gives each head its own square of `matrix`, which holds them along `axis`."""
    count = len(bias) // HEAD
    diagonal = np.kron(np.eye(count, dtype=np.float32), np.ones((HEAD, HEAD), np.float32))
    return Dense("", np.concatenate([matrix] * count, 1 - axis) * diagonal, bias)
