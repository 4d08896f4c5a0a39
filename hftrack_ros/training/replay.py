"""Runs a training pass as one CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor


class Replay:
    """A small model's pass is thousands of kernels, which take longer to launch than to run.

    The work must keep its shapes and never wait for the host. It may draw from torch's generator.
    """

    def __init__(self, work: Callable[[], dict[str, Tensor]]) -> None:
        self._work, self._stream = work, torch.cuda.Stream()
        self._graph: torch.cuda.CUDAGraph | None = None
        self._results: dict[str, Tensor] = {}

    def __call__(self) -> dict[str, Tensor]:
        if not self._results:  # the first call chooses kernels and makes room for the gradients
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                self._results = self._work()
            torch.cuda.synchronize()
            return self._results
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._results = self._work()
        self._graph.replay()
        return {name: value.clone() for name, value in self._results.items()}
