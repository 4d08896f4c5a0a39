"""Accuracy on labelled recordings of event cameras: on the events alone, and with the frames blacked out."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hftrack_ros.bench.harness import Plan, Section, need_guide
from hftrack_ros.datasets.recorded import nearest
from hftrack_ros.datasets.tables import read_table
from hftrack_ros.evaluation.metrics import THRESHOLDS, Errors
from hftrack_ros.events.types import SECOND, Events, Frame, Packet
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.tracking.target import State, Target
from hftrack_ros.tracking.tracker import Tracker

LIT = 3  # frames before the light goes out
FEWEST = 12  # labels wholly in view, in a recording without frames
WINDOW = SECOND // 100
_BORDER = 2  # pixels
_ON_TARGET = 0.1  # IoU


class Clip(NamedTuple):
    """One labelled target. `frames` has an image for each label, or none at all."""

    events: Events  # of the whole recording, in order
    size: tuple[int, int]
    stamps: list[int]
    boxes: np.ndarray
    frames: list[np.ndarray]

    def window(self, start: int, end: int) -> Events:
        first, last = self.events.t.searchsorted([start, end])
        return self.events[first:last]


def measure(plan: Plan) -> Section:
    section = Section("Real events: success, and the labels that say `tracking` on and off the target, in %")
    tables = sorted(plan.videos.glob("**/*boxes.csv")) if plan.videos else []
    if not tables:
        section.skipped.append("it needs --videos with event recordings, each beside its boxes.csv")
        return section
    guides = ["none"]
    with section.unless():
        guides.append(need_guide())
    models = plan.models or ("hftrack-small",)
    trackers = {(name, guide): Tracker.load(name, "cpu", guide=guide) for name in models for guide in guides}
    for tracker in trackers.values():
        tracker.warm_up()
    for table in tables:
        if found := list(clips(table)):
            _add_recording(section, _recording_of(table).name, found, trackers, models[0])
        else:
            section.skipped.append(f"{table.parent.name}: no events, or no target with labels by time")
    return section


def _add_recording(
    section: Section, recording: str, found: list[Clip], trackers: dict[tuple[str, str], Tracker], first: str
) -> None:
    """On events alone the model makes no difference, so only the `first` one runs there."""
    held = [[Target(1, each.boxes[0], 0, State.UNCERTAIN)] * len(each.stamps) for each in found]
    name = {"recording": recording, "tracks": len(found)}
    section.add(**name, input="none: the first box", success=_score(found, held)["success"])
    seconds = sum(each.stamps[-1] - each.stamps[0] for each in found) / SECOND
    for (model, guide), tracker in trackers.items():
        if model == first:
            began = time.process_time()
            scores = _score(found, [on_events(tracker, each) for each in found])
            load = 100 * (time.process_time() - began) / seconds
            section.add(**name, input="events alone", guide=guide, **scores, percent_of_a_core=load)
            if not found[0].frames:
                section.at_least(
                    f"{recording}, guide {guide}: success on events alone", scores["success"], 60
                )
        scores = _score(found, [in_the_dark(tracker, each) for each in found])
        section.add(**name, input=f"{model}, black frames", guide=guide, **scores)


def _recording_of(table: Path) -> Path:
    """The folder of a `boxes.csv`, or the file `NAME.*` beside a `NAME.boxes.csv`."""
    beside = (
        table.parent.glob(table.name.removesuffix("boxes.csv") + "*") if table.name != "boxes.csv" else ()
    )
    return next((each for each in sorted(beside) if each != table), table.parent)


def clips(table: Path) -> Iterator[Clip]:
    """Each id of a label file. Without frames, only its labels that are wholly in view count."""
    items, labels = list(open_recording(_recording_of(table)).read()), read_table(table)
    packets = [each for each in items if isinstance(each, Packet)]
    frames = [each for each in items if isinstance(each, Frame)]
    if not packets or not labels.timed:
        return
    events, size = Events.join([each.events for each in packets]), packets[0].size
    for id in labels.ids:
        rows = [row for row in labels.rows if row.id == id and np.isfinite(row.box).all()]
        if not frames:
            rows = [row for row in rows if _in_view(np.array(row.box), size)]
        if len(rows) >= (LIT + 1 if frames else FEWEST):
            stamps = [row.stamp for row in rows]
            shown = nearest(np.array([each.stamp for each in frames]), stamps).tolist() if frames else []
            yield Clip(
                events, size, stamps, np.array([row.box for row in rows]), [frames[i].image for i in shown]
            )


def on_events(tracker: Tracker, clip: Clip) -> list[Target]:
    """The answer at each label, from windows of about 10 ms."""
    start, tracker.sensor_size = clip.stamps[0], clip.size
    targets = [tracker.init(None, clip.boxes[0], clip.window(start - WINDOW, start), start)]
    for stamp in clip.stamps[1:]:
        for left in range(max(1, round((stamp - start) / WINDOW)), 0, -1):
            end = start + (stamp - start) // left
            target, start = tracker.update(None, clip.window(start, end), end), end
        targets.append(target)
    return targets


def in_the_dark(tracker: Tracker, clip: Clip) -> list[Target]:
    """The answer at each label, whose frame is black after the first few, or where there is none."""
    stamps, images = clip.stamps, clip.frames[:LIT]
    black = np.zeros_like(images[0]) if images else np.zeros(clip.size[::-1], np.uint8)
    images += [black] * (len(stamps) - len(images))
    first = clip.window(2 * stamps[0] - stamps[1], stamps[0])
    return [tracker.init(images[0], clip.boxes[0], first, stamps[0])] + [
        tracker.update(image, clip.window(start, end), end)
        for image, start, end in zip(images[1:], stamps, stamps[1:], strict=False)
    ]


def _in_view(box: np.ndarray, size: tuple[int, int]) -> bool:
    return bool((box[:2] > _BORDER).all() and (box[:2] + box[2:] < np.subtract(size, _BORDER)).all())


def _score(found: list[Clip], runs: list[list[Target]]) -> dict[str, Any]:
    """Means over the tracks, after the first label and after the lit frames."""
    scores = []
    for clip, targets in zip(found, runs, strict=True):
        first = LIT if clip.frames else 1
        errors = Errors.between(np.array([each.box for each in targets]), clip.boxes)
        sure = np.array([each.state is State.TRACKING for each in targets])[first:]
        errors = errors[np.arange(first, len(targets))]
        on = errors.iou >= _ON_TARGET
        scores.append([errors.curves(THRESHOLDS)["success"].mean(), (sure & on).mean(), (sure & ~on).mean()])
    return dict(zip(("success", "right", "wrong"), (100 * np.mean(scores, 0)).tolist(), strict=True))
