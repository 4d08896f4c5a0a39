"""Runs the network on one frame for many tracks, in as few batches as their requests allow."""

import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import Region, around, crop, resample
from hftrack_ros.engines.base import Engine
from hftrack_ros.events.types import Events
from hftrack_ros.events.voxels import voxel_grid
from hftrack_ros.tracking.sources.matcher.candidates import Measuring, ScoreMap, SearchRequest, Template
from hftrack_ros.tracking.sources.matcher.colour import as_bgr

K = TypeVar("K")
T = TypeVar("T")

_MOST_ASPECT = 5.0


class Passes:
    """One step before one engine."""

    def __init__(self, engine: Engine, events: Events | None) -> None:
        self._engine, self.model, self._events = engine, engine.config, events

    def encode_template(self, image: np.ndarray, box: Box, like: Template | None = None) -> Template:
        """The networks have seen no thin targets, so the crops for one are squeezed along it."""
        model, aspect = self.model, box.w / box.h
        stretch = (
            math.sqrt(aspect / min(max(aspect, 1 / _MOST_ASPECT), _MOST_ASPECT))
            if like is None
            else like.stretch
        )
        region = around(box, model.template_factor)
        voxels = self._voxels(region, model.template_size, stretch) if model.uses_events else None
        size = np.array([box.w / stretch, box.h * stretch], np.float32) / region.side
        return Template(
            self._engine.encode_template(_crop(image, region, model.template_size, stretch), size, voxels),
            stretch,
        )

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
                [[template.tokens for template in each.templates] for each in wanted],
                [self._search_crop(each) for each in wanted],
                [self._voxels(each.region, size, each.templates[0].stretch) for each in wanted]
                if fused
                else None,
                [blank if each.query is None else each.query for each in wanted],
            )
            for key, scores, boxes, query in zip(batch, *found, strict=True):
                if (stretch := batch[key].templates[0].stretch) != 1:
                    middle = np.array([0.5, 0.5, 0, 0])
                    boxes = middle + (boxes - middle) * np.tile([stretch, 1 / stretch], 2)
                answers[key] = ScoreMap(batch[key].region, scores, boxes, query if fused else None)
        return answers

    def _search_crop(self, request: SearchRequest) -> np.ndarray:
        size, stretch = self.model.search_size, request.templates[0].stretch
        pixels = _crop(request.image, request.region, size, stretch)
        if request.hide:
            x, y, w, h = request.hide.moved(_stretched(request.region, stretch), Box(0, 0, size, size))
            left, top, right, bottom = (max(round(each), 0) for each in (x, y, x + w, y + h))
            if (inside := pixels[top:bottom, left:right]).size:
                inside[:] = inside[[0, -1]].mean((0, 1))
        return pixels

    def _voxels(self, region: Region, crop_size: int, stretch: float) -> np.ndarray:
        """Events fit square crops only."""
        events = self._events if self._events and stretch == 1 else Events.empty()
        return voxel_grid(events, region, crop_size // self.model.event_shrink)


def _stretched(region: Region, stretch: float) -> Box:
    left, top, side = region
    return Box.at(left + side / 2, top + side / 2, side * stretch, side / stretch)


def _crop(image: np.ndarray, region: Region, size: int, stretch: float) -> np.ndarray:
    if stretch == 1:
        return crop(image, region, size)
    area = _stretched(region, stretch)
    return as_bgr(resample(image, area.centre, (area.w / size, area.h / size), size))
