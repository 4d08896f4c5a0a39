"""Synthetic clips as a source of batches."""

from typing import Literal

import torch
from pydantic import Field

from hftrack_ros.models.config import ModelConfig, Strict
from hftrack_ros.training.batch import Batch
from hftrack_ros.training.synthetic.bank import Bank, Material
from hftrack_ros.training.synthetic.clips import Shoot


class SyntheticData(Strict):
    """Clips composed from these folders."""

    kind: Literal["synthetic"] = "synthetic"
    materials: list[Material] = Field(min_length=1)


class SyntheticSource:
    """Each call gives a new batch, drawn by torch's generator. It is valid until the next call."""

    def __init__(self, bank: Bank, model: ModelConfig, count: int, frames: int) -> None:
        self._make = lambda: Shoot(bank, model, count).batch(frames)
        self._graph = None
        if bank.photos.is_cuda:
            # A batch is thousands of small kernels, which take longer to launch than to run.
            self._make()
            torch.cuda.empty_cache()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._batch = self._make()

    def __call__(self) -> Batch:
        if self._graph is None:
            return self._make()
        self._graph.replay()
        return self._batch
