from hftrack_ros.core.boxes import Box
from hftrack_ros.pipeline.picking import Detection, best_untracked
from hftrack_ros.tracking.target import State, Target

BUS = Detection(Box(0, 0, 200, 100), 5, "bus", 0.9)
RIDER = Detection(Box(20, 20, 10, 30), 5, "person", 0.8)
WALKER = Detection(Box(150, 20, 10, 30), 5, "person", 0.6)


def test_by_class_the_surest_detection_that_is_not_tracked_wins():
    seen = [BUS, WALKER, RIDER]
    assert best_untracked(seen, "person", 0.5, [Target(1, RIDER.box, 0.1, State.LOST)]) == RIDER
    assert best_untracked(seen, "person", 0.5, [Target(1, RIDER.box, 0.9, State.TRACKING)]) == WALKER
    assert best_untracked(seen, "person", 0.85, []) is None


def test_the_nearest_detection_is_the_tallest():
    close = Detection(Box(90, 5, 30, 90), 5, "person", 0.55)
    assert best_untracked([BUS, RIDER, close, WALKER], "person", 0.5, [], nearest=True) == close
