"""SAM 2.1 tiny's image encoder: a Hiera trunk and a feature pyramid (Ravi et al. 2024)."""

import cv2
import numpy as np

from hftrack_ros.engines.guide.graph import Dense, StepGraph, Value
from hftrack_ros.engines.guide.layout import CELL, Layout
from hftrack_ros.engines.guide.weights import Weights

MEAN, DEVIATION = np.float32([[103.53, 116.28, 123.675], [57.375, 57.12, 58.395]])  # BGR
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
            x = _block(graph, trunk / "blocks" / index, x, 2**stage, windows, 0 < index == blocks[0])
        lateral = Dense.read(neck / (3 - stage))
        if stage < 2:
            lateral = lateral.then(Dense.read(weights / f"mask_decoder.conv_s{stage}"))
        levels.append(graph.linear(x, lateral))
    merged = graph.add(graph.reshape(levels[2], -1, 4, 256), graph.reshape(levels[3], -1, 1, 256))
    return [*levels[:2], graph.reshape(merged, -1, 256)]


def _embed(graph: StepGraph, trunk: Weights, layout: Layout) -> Value:
    size, order = layout.size, layout.order(4)
    pixels = graph.add(graph.op("Cast", graph.input(np.uint8, size, size, 3), to=1), -MEAN)
    planes = graph.reshape(graph.transpose(pixels, 2, 0, 1), 1, 3, size, size)
    kernel = trunk["patch_embed.projection.weight"][:, ::-1] / DEVIATION[:, None, None]
    maps = graph.op(
        "Conv", planes, kernel, trunk["patch_embed.projection.bias"], strides=(4, 4), pads=(3,) * 4
    )
    coarse = trunk["pos_embed"][0].transpose(1, 2, 0)
    positions = cv2.resize(coarse, (size // 4,) * 2, interpolation=cv2.INTER_CUBIC)
    positions += np.tile(trunk["pos_embed_window"][0].transpose(1, 2, 0), (size // CELL, size // CELL, 1))
    tokens = graph.rows(graph.reshape(graph.transpose(maps, 0, 2, 3, 1), -1, HEAD), order)
    return graph.add(tokens, positions.reshape(-1, HEAD)[order])


def _block(graph: StepGraph, block: Weights, x: Value, heads: int, windows: int, pools: bool) -> Value:
    width = heads * HEAD

    def pool(tokens: Value) -> Value:
        return graph.op("ReduceMax", graph.reshape(tokens, -1, 4, width), axes=(1,), keepdims=0)

    normed = graph.norm(x, block / "layer_norm1", 1e-6)
    query, key, value = (graph.linear(normed, part) for part in Dense.read(block / "attn.qkv").split(3))
    if pools:
        x, query = pool(graph.linear(normed, Dense.read(block / "proj"))), pool(query)
    query, key, value = (graph.reshape(each, windows, -1, width) for each in (query, key, value))
    mixed = graph.reshape(graph.attention(query, key, value, heads), -1, width)
    x = graph.add(x, graph.linear(mixed, Dense.read(block / "attn.proj")))
    hidden = graph.linear(graph.norm(x, block / "layer_norm2", 1e-6), Dense.read(block / "mlp.proj_in"))
    return graph.add(x, graph.linear(graph.op("Gelu", hidden), Dense.read(block / "mlp.proj_out")))
