"""The limit on targets that start by themselves, and who gives way. The detector has tests of its own."""

from dataclasses import replace

import numpy as np

from hftrack_ros import Box, State
from hftrack_ros.events.types import SECOND, Frame
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.selection.moving import MotionDetector

IMAGE = np.random.default_rng(0).integers(256, size=(120, 320), dtype=np.uint8)
BOXES = [Box(10 + 50 * at, 40, 30, 30) for at in range(6)]


def test_lost_targets_give_way_but_never_one_that_a_user_chose(trackers, monkeypatch):
    tracker, moving, lost, stamps = (
        trackers["wdt-small"],
        [],
        set(),
        iter(range(SECOND, 9 * SECOND, SECOND // 30)),
    )
    update = tracker.update_all

    def update_all(*arguments, **options):
        found = update(*arguments, **options)
        return [replace(each, state=State.LOST if each.id in lost else State.TRACKING) for each in found]

    def ids_after(boxes):
        moving[:] = boxes
        pipeline.push(Frame(IMAGE, next(stamps)))
        return [each.id for each in pipeline.step(10).targets]

    monkeypatch.setattr(tracker, "update_all", update_all)
    monkeypatch.setattr(MotionDetector, "update", lambda *_: moving)
    pipeline = Pipeline(tracker, Options(start_on_motion=True, motion_targets=3), BOXES[:1], live=True)
    assert ids_after([Box(-50, -50, 9, 9), *BOXES[1:4]]) == [1, 2, 3]
    lost.add(1)
    assert ids_after(BOXES[3:4]) == [1, 2, 3]
    lost.add(3)
    assert ids_after([]) == [1, 2, 3]
    assert ids_after(BOXES[4:]) == [1, 2, 4]
