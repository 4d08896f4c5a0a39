"""Runs a network from CUDA graphs: one for each step and batch size, all captured before the first frame."""

from typing import Any

import numpy as np
import torch

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.base import Batch, Found
from hftrack_ros.engines.cuda.half import to_half
from hftrack_ros.engines.cuda.replay import Replay, SideBySide
from hftrack_ros.engines.export.scenes import scenes
from hftrack_ros.engines.steps import EncodeTemplate, Search, Step
from hftrack_ros.models.network import Network

MAX_BATCH = 8  # more targets take several replays, which bounds the number of graphs


class CudaEngine:
    """Takes the network over, and changes it."""

    def __init__(self, network: Network) -> None:
        self.config = network.config
        to_half(network.eval().requires_grad_(False))
        network.head = SideBySide(network.head)  # type: ignore[assignment]
        network.cuda()
        torch.cuda.synchronize()
        self._encode_template, self._search = EncodeTemplate(network), Search(network)
        self._stream, self._pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self._replays: dict[tuple[Step, int, int], Replay] = {}
        self._capture()

    def encode_template(self, crop: np.ndarray, size: np.ndarray, voxels: np.ndarray | None) -> np.ndarray:
        given = (crop, size) if voxels is None else (crop, size, voxels)
        return self._run(self._encode_template, [[array] for array in given])[0][0]

    def search(self, templates: list[list[Any]], crops: Batch, voxels: Batch | None, queries: Batch) -> Found:
        given: list[Any] = [templates, crops, np.array(queries, np.float16)]
        if voxels is not None:
            given.append(voxels)
        parts = [
            self._run(self._search, [batch[first : first + MAX_BATCH] for batch in given])
            for first in range(0, len(crops), MAX_BATCH)
        ]
        found = Found(*map(np.concatenate, zip(*parts, strict=True)))
        if not np.isfinite(found.boxes).all():
            raise HftrackError("this model overflows half precision on the GPU: use device cpu")
        return found

    def _capture(self) -> None:
        """A capture takes many frames' time, which a second target or a search must not cost."""
        config = self.config
        (crops, voxels), sizes, search = next(scenes(config, 1))
        template = self.encode_template(crops[0], sizes[0], None if voxels is None else voxels[0])
        for count in range(MAX_BATCH, 0, -1):  # the largest first, so that the others fit in its memory
            templates = [[template] * config.templates] * count
            queries = np.zeros((count, 1, config.query_width), np.float32)
            self.search(templates, search.crops.repeat(count, 0), None, queries)
            if search.voxels is not None:
                self.search(templates, search.crops.repeat(count, 0), search.voxels.repeat(count, 0), queries)

    def _run(self, step: Step, batches: list[Any]) -> list[np.ndarray]:
        key = step, len(batches), len(batches[0])
        if key not in self._replays:
            self._replays[key] = Replay(
                step, [np.array(batch) for batch in batches], self._stream, self._pool
            )
        return self._replays[key](batches)
