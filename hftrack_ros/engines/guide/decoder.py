"""SAM 2.1's mask decoder: a few query tokens and the crop's tokens attend to each other."""

import numpy as np

from hftrack_ros.engines.guide.graph import Dense, Heads, StepGraph, Value
from hftrack_ros.engines.guide.layout import Layout, fourier_positions
from hftrack_ros.engines.guide.weights import Weights

MASKS = 4  # the first is for a prompt that leaves no doubt; the others are a whole, a part and a smaller part


def decode(graph: StepGraph, weights: Weights, layout: Layout) -> list[Value]:
    """From the encoder's three levels and a prompt's tokens to logits, qualities, pointers and presence."""
    decoder, count = weights / "mask_decoder", layout.tokens
    fine, middle = graph.input(np.float32, 16 * count, 32), graph.input(np.float32, 4 * count, 64)
    image = graph.add(graph.input(np.float32, count, 256), weights["prompt_encoder.no_mask_embed.weight"])
    asked = np.vstack([decoder[f"{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")])
    start = graph.op("Concat", asked, graph.input(np.float32, None, 256), axis=0)
    frequencies = weights["shared_image_embedding.positional_embedding"]
    positions = fourier_positions((layout.places + 0.5) / layout.side, frequencies)
    queries, image = _exchange(graph, decoder / "transformer", start, image, positions)

    def upscale(tokens: Value, conv: Weights, detail: Value) -> Value:
        kernel = conv["weight"]
        layer = Dense(
            conv.prefix, kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)), np.tile(conv["bias"], 4)
        )
        return graph.add(graph.reshape(graph.linear(tokens, layer), -1, kernel.shape[1]), detail)

    def head(layers: Weights, *rows: int) -> Value:
        x = graph.rows(queries, rows)
        for name in "proj_in", "layers.0":
            x = graph.op("Relu", graph.linear(x, Dense.read(layers / name), exact=True))
        return graph.linear(x, Dense.read(layers / "proj_out"), exact=True)

    image = graph.norm(
        upscale(image, decoder / "upscale_conv1", middle), decoder / "upscale_layer_norm", 1e-6
    )
    image = graph.op("Gelu", upscale(graph.op("Gelu", image), decoder / "upscale_conv2", fine))
    kernels = [head(decoder / "output_hypernetworks_mlps" / index, 2 + index) for index in range(MASKS)]
    logits = graph.op("MatMul", image, graph.transpose(graph.op("Concat", *kernels, axis=0), 1, 0))
    logits = graph.transpose(graph.rows(logits, layout.order(4).argsort()), 1, 0)
    return [
        graph.reshape(logits, MASKS, 4 * layout.side, -1),
        graph.op("Sigmoid", head(decoder / "iou_prediction_head", 1)),
        head(weights / "object_pointer_proj", *range(2, 2 + MASKS)),
        head(decoder / "pred_obj_score_head", 0),
    ]


def _exchange(
    graph: StepGraph, transformer: Weights, start: Value, image: Value, positions: np.ndarray
) -> tuple[Value, Value]:
    """The two-way transformer. Projections of the few queries cost little, and stay exact."""

    def attention(layer: Weights, *inputs: Value, width: int = 16, of_image: str = "") -> Value:
        query, key, value = (
            graph.linear(x, Dense.read(layer / f"{role}_proj"), exact=role not in of_image)
            for role, x in zip("qkv", inputs, strict=True)
        )
        mixed = graph.attention(query, key, value, Heads(8, width, width, exact=True))
        return graph.linear(mixed, Dense.read(layer / "o_proj"), "q" not in of_image)

    def read_image(layer: Weights, norm: Weights) -> Value:
        found = attention(layer, graph.add(queries, start), placed, image, of_image="kv")
        return graph.norm(graph.add(queries, found), norm)

    queries = start
    for index in range(2):
        layer, placed = transformer / "layers" / index, graph.add(image, positions)
        marked = graph.add(queries, start) if index else start
        mixed = attention(layer / "self_attn", marked, marked, queries, width=32)
        queries = graph.norm(graph.add(queries, mixed) if index else mixed, layer / "layer_norm1")
        queries = read_image(layer / "cross_attn_token_to_image", layer / "layer_norm2")
        hidden = graph.op("Relu", graph.linear(queries, Dense.read(layer / "mlp.proj_in")))
        mixed = graph.linear(hidden, Dense.read(layer / "mlp.proj_out"))
        queries = graph.norm(graph.add(queries, mixed), layer / "layer_norm3")
        marked = graph.add(queries, start)
        found = attention(layer / "cross_attn_image_to_token", placed, marked, queries, of_image="q")
        image = graph.norm(graph.add(image, found), layer / "layer_norm4")
    placed = graph.add(image, positions)
    return read_image(transformer / "final_attn_token_to_image", transformer / "layer_norm_final_attn"), image
