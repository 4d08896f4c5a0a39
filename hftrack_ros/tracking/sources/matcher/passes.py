"""Runs the network on one frame for many tracks, in as few batches as their requests allow."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import Region, around, crop
from hftrack_ros.engines.base import Engine
from hftrack_ros.events.types import Events
from hftrack_ros.events.voxels import voxel_grid
from hftrack_ros.tracking.sources.matcher.candidates import Measuring, ScoreMap, SearchRequest

K = TypeVar("K")
T = TypeVar("T")


class Passes:
    """One step before one engine."""

    def __init__(self, engine: Engine, events: Events | None) -> None:
        self._engine, self.model, self._events = engine, engine.config, events

    def encode_template(self, image: np.ndarray, box: Box) -> object:
        model = self.model
        region = around(box, model.template_factor)
        voxels = self._voxels(region, model.template_size) if model.uses_events else None
        size = np.array([box.w / region.side, box.h / region.side], np.float32)
        return self._engine.encode_template(crop(image, region, model.template_size), size, voxels)

    def run(self, measuring: Mapping[K, Measuring[T]]) -> dict[K, T]:
        """Answers each generator's requests until it returns."""
        results: dict[K, T] = {}
        answers: dict[K, Any] = dict.fromkeys(measuring)  # None starts a generator
        while answers:
            requests = {}
            for key, answer in answers.items():
                try:
                    requests[key] = measuring[key].send(answer)
                except StopIteration as done:
                    results[key] = done.value
            answers = self.answer(requests)
        return {key: results[key] for key in measuring}

    def answer(self, requests: dict[K, SearchRequest]) -> dict[K, ScoreMap]:
        """One batch for the requests with events, and one for those without."""
        size, answers = self.model.search_size, {}
        batches: dict[bool, dict[K, SearchRequest]] = {}
        for key, request in requests.items():
            batches.setdefault(request.query is not None and bool(self._events), {})[key] = request
        blank = np.zeros((1, self.model.query_width), np.float32)
        for fused, batch in batches.items():
            wanted = batch.values()
            found = self._engine.search(
                [each.templates for each in wanted],
                [self._crop(each) for each in wanted],
                [self._voxels(each.region, size) for each in wanted] if fused else None,
                [blank if each.query is None else each.query for each in wanted],
            )
            for key, scores, boxes, query in zip(batch, *found, strict=True):
                answers[key] = ScoreMap(batch[key].region, scores, boxes, query if fused else None)
        return answers

    def _crop(self, request: SearchRequest) -> np.ndarray:
        region, size = request.region, self.model.search_size
        pixels = crop(request.image, region, size)
        if request.hide:
            x, y, w, h = request.hide
            corners = np.array([[x, y], [x + w, y + h]]) - region[:2]
            (left, top), (right, bottom) = (corners * size / region.side).round().clip(0, size).astype(int)
            if (inside := pixels[top:bottom, left:right]).size:
                inside[:] = inside[[0, -1]].mean((0, 1))
        return pixels

    def _voxels(self, region: Region, crop_size: int) -> np.ndarray:
        return voxel_grid(self._events or Events.empty(), region, crop_size // self.model.event_shrink)
