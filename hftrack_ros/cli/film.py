"""The overlay video of `hftrack track`."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from hftrack_ros.core.files import PathLike
from hftrack_ros.outputs.overlay import draw_overlay
from hftrack_ros.pipeline.step import Step
from hftrack_ros.recordings.video_writer import write_video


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
