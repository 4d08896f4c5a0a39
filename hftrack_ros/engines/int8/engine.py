"""Runs the int8 graphs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.base import Batch, Found
from hftrack_ros.engines.int8.exported import Graphs
from hftrack_ros.engines.int8.runtime import Session, open_session
from hftrack_ros.models.config import ModelConfig


def with_alpha(crop: np.ndarray) -> np.ndarray:
    """One BGR crop as the graphs take it: (1, S, S, 4)."""
    return cv2.cvtColor(crop, cv2.COLOR_BGR2BGRA)[None]


class Int8Engine:
    """Runs each target alone: that keeps its activations in the CPU's cache, and its ranges its own."""

    def __init__(self, config: ModelConfig, graphs: Graphs, threads: int = 1) -> None:
        self.config = config
        self._unopened, self._threads, self._lock = dict(graphs), threads, threading.Lock()
        self._sessions: dict[str, tuple[Session, list[str]]] = {}  # each with the names of its inputs
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        for name in "encode_template", "frames":  # only poor frames with events need the third
            self._open(name)

    def encode_template(self, crop: np.ndarray, size: np.ndarray, voxels: np.ndarray | None) -> np.ndarray:
        batch = None if voxels is None else voxels[None]
        return self._run("encode_template", crops=with_alpha(crop), sizes=size[None], voxels=batch)[0]

    def search(self, templates: list[list[Any]], crops: Batch, voxels: Batch | None, queries: Batch) -> Found:
        def answer(i: int) -> list[np.ndarray]:
            return self._run(
                "frames" if voxels is None else "events",
                templates=np.stack(templates[i], 1),
                crops=with_alpha(crops[i]),
                queries=queries[i][None],
                voxels=None if voxels is None else voxels[i][None],
            )

        # A small network spreads badly over threads, and whole targets spread well.
        each = self._pool.map if self._pool and len(crops) > 1 else map
        return Found(*map(np.concatenate, zip(*each(answer, range(len(crops))), strict=True)))

    def _run(self, graph: str, **given: np.ndarray | None) -> list[np.ndarray]:
        session, inputs = self._sessions.get(graph) or self._open(graph)
        return session.run(None, {name: given[name] for name in inputs})

    def _open(self, graph: str) -> tuple[Session, list[str]]:
        with self._lock:
            if graph not in self._sessions:
                session = open_session(self._unopened.pop(graph), self._threads)
                shapes = {each.name: each.shape for each in session.get_inputs()}
                self._check_config(graph, shapes)
                self._sessions[graph] = session, list(shapes)
        return self._sessions[graph]

    def _check_config(self, graph: str, shapes: dict[str, list[int]]) -> None:
        """A file from release 0.3.0 has no checksum over its config, so an edit shows only here."""
        size = self.config.template_size if graph == "encode_template" else self.config.search_size
        stated = {"crops": size, "templates": self.config.templates}
        if any(shapes[name][1] != length for name, length in stated.items() if name in shapes):
            raise HftrackError(
                "the exported model is corrupt: its config does not fit its graphs; export it again"
            )
