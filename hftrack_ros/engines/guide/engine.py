"""The guide's engine: what happens between the network's four steps, whatever runs them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from hftrack_ros.engines.guide.base import MOST_MEMORIES, MOST_POINTERS, Segments
from hftrack_ros.engines.guide.decoder import decode
from hftrack_ros.engines.guide.encoder import encode
from hftrack_ros.engines.guide.graph import Dense, StepGraph, Value
from hftrack_ros.engines.guide.layout import Layout, fourier_positions
from hftrack_ros.engines.guide.memory import attend, memorise
from hftrack_ros.engines.guide.weights import Weights

Definition = Callable[[StepGraph, Weights, Layout], list[Value]]
Runner = Callable[..., list[np.ndarray]]
Compiler = Callable[[Definition, Weights, Layout], Runner]

STABLE_MARGIN, STABLE_SHARE = 0.05, 0.98  # SAM's own test of whether a mask's edge is sharp


class Features(NamedTuple):
    fine: np.ndarray
    middle: np.ndarray
    coarse: np.ndarray


class SamEngine:
    """A `GuideEngine`."""

    def __init__(self, weights: Weights, size: int, compiler: Compiler) -> None:
        self.size, layout = size, Layout(size)
        self._encode, self._attend, self._decode, self._memorise = (
            compiler(step, weights, layout) for step in (encode, attend, decode, memorise)
        )
        prompts = weights / "prompt_encoder"
        self._frequencies = prompts["shared_embedding.positional_embedding"]
        self._kinds, self._no_point = prompts["point_embed.weight"], prompts["not_a_point_embed.weight"]
        self._no_memory = weights["no_memory_embedding"][0]
        self._positions = layout.sine_positions(64)
        self._ages = weights["memory_temporal_positional_encoding"][:, 0, 0]  # the last is an anchor's
        periods = 10000 ** (np.arange(128) // 2 / 64)
        angles = np.arange(1, MOST_POINTERS + 1)[:, None] / MOST_POINTERS / periods
        project = Dense.read(weights / "temporal_positional_encoding_projection_layer")
        waves = np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
        self._pointer_ages = project(waves).repeat(4, 0)

    def encode(self, crop: np.ndarray) -> Features:
        return Features(*self._encode(np.ascontiguousarray(crop)))

    def prompt(self, features: Any, points: np.ndarray, kinds: Sequence[int]) -> Segments:
        marks = fourier_positions((np.asarray(points) + 0.5) / self.size, self._frequencies)
        tokens = np.vstack([marks + self._kinds[list(kinds)], self._no_point])
        found = self._segments(features, features.coarse + self._no_memory, tokens)
        if len(kinds) == 1:
            return _chosen(found, slice(1, None))
        sure, possible = (
            np.count_nonzero(found.logits[0] > edge) for edge in (STABLE_MARGIN, -STABLE_MARGIN)
        )
        best = 0 if sure >= STABLE_SHARE * possible else 1 + int(found.qualities[1:].argmax())
        return _chosen(found, slice(best, best + 1))._replace(pointers=found.pointers[:1])

    def memorise(self, features: Any, logits: np.ndarray, prompted: bool = False) -> np.ndarray:
        logits = cv2.resize(logits.astype(np.float32, copy=False), (self.size, self.size))
        mask = np.where(logits > 0, np.float32(10), np.float32(-10)) if prompted else 10 * np.tanh(logits / 2)
        return self._memorise(features.coarse, mask)[0]

    def recall(
        self, features: Any, anchors: Sequence[Any], recent: Sequence[Any], pointers: Sequence[np.ndarray]
    ) -> Segments:
        recent = list(recent)[:MOST_MEMORIES]
        memories, ages = [*anchors, *recent], self._ages[[-1] * len(anchors) + list(range(len(recent)))]
        parts = np.array(list(pointers)[:MOST_POINTERS], np.float32).reshape(-1, 64)  # four tokens a pointer
        contents = np.concatenate([*memories, parts])
        codes = np.concatenate([*(self._positions + ages[:, None]), self._pointer_ages[: len(parts)]])
        places = np.arange(len(contents), dtype=np.int64) % len(self._positions)
        places[len(contents) - len(parts) :] = 0  # which turns nothing: a pointer has no place
        (informed,) = self._attend(features.coarse, contents + codes, contents, places)
        return _chosen(self._segments(features, informed, self._no_point.repeat(2, 0)), slice(1, None))

    def _segments(self, features: Features, coarse: np.ndarray, tokens: np.ndarray) -> Segments:
        logits, qualities, pointers, presence = self._decode(features.fine, features.middle, coarse, tokens)
        return Segments(logits, qualities[0], pointers, presence.item())


def _chosen(found: Segments, which: slice) -> Segments:
    return Segments(found.logits[which], found.qualities[which], found.pointers[which], found.presence)
