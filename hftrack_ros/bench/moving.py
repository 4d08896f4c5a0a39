"""What the detector behind `--moving` costs, and how often it finds a video's labelled target."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from hftrack_ros.bench.footage import LOOP, PERIOD, SIZES, Footage
from hftrack_ros.bench.harness import Plan, Section
from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.selection.moving import MotionDetector

FRAMES = 100  # of each video
RATE = 10e6  # events a second
RIGHT = 0.3  # the IoU with the label over which a find counts


def measure(plan: Plan) -> Section:
    section = Section(
        "Moving: the detector's CPU time for each frame, and the labelled targets that it finds"
    )
    count = max(round(9 * plan.effort), 1) * LOOP
    for name, size in SIZES.items():
        footage = Footage(size, targets=4)
        frames = ((footage.frames[index % LOOP], None) for index in range(count))
        section.add(input=f"frames, {name}", ms=_milliseconds(frames, size))
        windows = [replace(footage.events(RATE, index), start=None) for index in range(LOOP)]
        cost = _milliseconds(((None, windows[index % LOOP]) for index in range(count)), size)
        section.add(
            input=f"events, {name}", ms=cost, million_events_a_second=RATE * PERIOD / SECOND / cost / 1e3
        )
    with section.unless():
        found = [_is_found(each) for each in plan.tracks()]
        section.add(input=f"{len(found)} videos, first {FRAMES} frames", found=sum(found))
    return section


def _milliseconds(inputs: Iterable[tuple[np.ndarray | None, Events | None]], size: tuple[int, int]) -> float:
    """The mean over the calls, after the first, which may compile."""
    detector, ends = MotionDetector(), []
    for index, (image, events) in enumerate(inputs):
        detector.update(image, events, index * PERIOD, size, [])
        ends.append(time.thread_time())
    return 1000 * float(np.diff(ends).mean())


def _is_found(sequence: Sequence) -> bool:
    detector = MotionDetector()
    for index, (image, _) in enumerate(islice(sequence.stream(events=False), FRAMES)):
        boxes = detector.update(image, None, index * sequence.period, (image.shape[1], image.shape[0]), [])
        if sequence.truth.present[index] and any(
            overlap(box, Box(*sequence.boxes[index])) > RIGHT for box in boxes
        ):
            return True
    return False
