"""The videos of `hftrack track` and `hftrack label`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.files import PathLike
from hftrack_ros.datasets.footage import Footage
from hftrack_ros.datasets.tables import ABSENT
from hftrack_ros.outputs.overlay import draw_overlay
from hftrack_ros.outputs.result_files import Line
from hftrack_ros.pipeline.step import Step
from hftrack_ros.recordings.video_writer import write_video
from hftrack_ros.tracking.target import State, Target


@contextmanager
def overlay_video(
    path: Path, inputs: Iterable[PathLike | None], score_maps: bool
) -> Iterator[Callable[[Step, str], None]]:
    """Yield a function that has a step drawn with a caption, and encoded, while the next is tracked."""

    def draw(step: Step, caption: str) -> None:
        between = [each.box for estimates in step.between for each in estimates.targets]
        picture = draw_overlay(step.frame.image, step.targets, step.events, caption, score_maps, between)
        write(picture, step.frame.stamp)

    with write_video(path, inputs) as write, ThreadPoolExecutor(1) as thread:
        last = thread.submit(lambda: None)

        def film(step: Step, caption: str) -> None:
            nonlocal last
            last.result()
            last = thread.submit(draw, step, caption)

        yield film
        last.result()


def labelled_pictures(
    footage: Footage, frames: range, lines: Iterable[Line]
) -> Iterator[tuple[np.ndarray, int]]:
    """Each frame with its labels drawn in, and its stamp. A box's number is the two passes' overlap."""
    labels = defaultdict(list)
    for line in lines:
        if line.state != ABSENT:
            agreement = line.score or 0.0
            labels[line.frame].append(
                Target(line.id, Box(*line.box), agreement, State(line.state), confidence=agreement)
            )
    for frame in frames:
        yield draw_overlay(footage.frame(frame), labels[frame], status=f"frame {frame}"), footage.stamp(frame)
