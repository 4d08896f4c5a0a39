"""One step as one CUDA graph, its transfers from and to pinned memory included."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

ALIGNMENT = 512  # bytes


class Replay:
    """Takes batches of the examples' shapes and types. All inputs share one buffer, and so one transfer."""

    def __init__(
        self,
        step: Callable[..., Tensor | Sequence[Tensor]],
        examples: list[np.ndarray],
        stream: torch.cuda.Stream,
        pool: Any,
    ) -> None:
        """Replays with one `pool` share their working memory, and must not run at the same time."""
        self._step, self._stream = step, stream
        starts = [0, *accumulate(each.nbytes + -each.nbytes % ALIGNMENT for each in examples)]
        self._layout = [
            (slice(start, start + each.nbytes), torch.from_numpy(each).dtype, each.shape)
            for start, each in zip(starts, examples, strict=False)
        ]
        self._buffer = torch.zeros(starts[-1], dtype=torch.uint8).pin_memory()
        self._inputs = [each.numpy() for each in self._split(self._buffer)]
        self._held: dict[int, list[np.ndarray]] = {}
        with torch.no_grad():
            # The libraries choose kernels and make their workspaces on first use, which a graph cannot hold.
            with torch.cuda.stream(stream):
                self._run()
                self._results = [torch.empty(e.shape, dtype=e.dtype, pin_memory=True) for e in self._run()]
            self._graph = torch.cuda.CUDAGraph()
            # Other threads of the program may go on using the GPU meanwhile.
            with torch.cuda.graph(self._graph, pool, stream, capture_error_mode="thread_local"):
                for target, result in zip(self._results, self._run(), strict=True):
                    target.copy_(result, non_blocking=True)
        self._outputs = [result.numpy() for result in self._results]

    def __call__(self, batches: list[Any]) -> list[np.ndarray]:
        for target, batch in zip(self._inputs, batches, strict=True):
            for row, item in enumerate(batch):
                if not isinstance(item, list):
                    target[row] = item
                elif list(map(id, item)) != list(map(id, self._held.get(row, []))):
                    # A target's templates, which seldom change. Holding them keeps their ids unique.
                    target[row], self._held[row] = item, item.copy()
        with torch.cuda.stream(self._stream):
            self._graph.replay()
        self._stream.synchronize()
        return [output.copy() for output in self._outputs]

    def _split(self, buffer: Tensor) -> list[Tensor]:
        return [buffer[part].view(dtype).view(shape) for part, dtype, shape in self._layout]

    def _run(self) -> Sequence[Tensor]:
        results = self._step(*self._split(self._buffer.to(self._stream.device, non_blocking=True)))
        return [results] if isinstance(results, Tensor) else results


class SideBySide(nn.Module):
    """Runs a head's towers at once, each on a stream of its own: one alone fills a fraction of a GPU."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.towers = nn.ModuleList(head.children())
        self.streams = [torch.cuda.Stream() for _ in self.towers]

    def forward(self, features: Tensor) -> Tensor:
        features = features.contiguous(memory_format=torch.channels_last)
        main, maps = torch.cuda.current_stream(), []
        for tower, stream in zip(self.towers, self.streams, strict=True):
            stream.wait_stream(main)
            with torch.cuda.stream(stream):
                maps.append(tower(features))
        for stream in self.streams:
            main.wait_stream(stream)
        return torch.cat(maps, 1).float()
