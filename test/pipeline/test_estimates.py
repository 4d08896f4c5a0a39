"""Boxes between frames, on simulated events."""

import subprocess
import sys
import threading
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scenes import SIDE, SIZE, START, picture, record, swinging

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.simulator import Sensor
from hftrack_ros.events.types import MILLISECOND as MS
from hftrack_ros.events.types import SECOND, Events, Frame
from hftrack_ros.events.window import EventLog
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.estimator import Estimator
from hftrack_ros.tracking.sources.events.surroundings import Contrast, Surroundings
from hftrack_ros.tracking.target import State, Target


def true_target(stamp, velocity=(0.0, 0.0), state=State.TRACKING):
    box = Box(*swinging(stamp))
    motion = Motion(stamp, box.x + SIDE / 2, box.y + SIDE / 2, *velocity, 1.0, 0.0, 1e4)
    return Target(1, box, 1.0, state, motion=motion)


def estimates(items, late=0):
    """One after each packet. Each frame's true box is known `late` packets after the frame."""
    estimator, found, answers = Estimator(), {}, []
    for item in items:
        if isinstance(item, Frame):
            answers.append(item)
            continue
        if answers and item.stamp > answers[0].stamp + 2 * late * MS:
            frame = answers.pop(0)
            estimator.add_frame(frame.image, [true_target(frame.stamp)], frame.stamp)
        estimator.add_events(item.events)
        for each in estimator.estimate(item.stamp):
            found[item.stamp] = each
    return found


def errors(found):
    """Of the centres, in pixels. The target moves by up to 14 between frames."""
    misses = np.array([np.subtract(each.box, swinging(stamp)) for stamp, each in found.items()])
    return np.hypot(*(misses[:, :2] + misses[:, 2:] / 2).T)


@pytest.mark.parametrize("late", [0, 7, 25])
def test_events_follow_a_swing_however_late_the_answers_are(swing, late):
    found = estimates(swing, late)
    assert errors(found).max() < 2 and all(each.measured for each in found.values())


def test_the_velocity_is_that_of_the_moment(swing):
    found = list(estimates(swing).items())[20:]
    true = [(np.subtract(swinging(stamp + MS), swinging(stamp - MS)) * 500)[:2] for stamp, _ in found]
    misses = np.hypot(*(np.array([each.velocity for _, each in found]) - true).T)
    assert np.median(misses) < 0.25 * np.median(np.hypot(*np.transpose(true)))


@pytest.mark.parametrize("threshold", [0.08, 0.3])
def test_the_sensors_contrast_is_learned(threshold):
    _, first, *packets, second = record(40, sensor=Sensor(threshold))
    around, contrast = Surroundings(second.image, Box(*swinging(START)), 1.0, 0, EventsConfig()), Contrast()
    around.teach(contrast, first.image, Events.join([each.events for each in packets]))
    assert contrast.steps == pytest.approx((-threshold, threshold), rel=0.25)


def test_in_the_dark_the_events_alone_are_matched():
    def rushing(stamp):
        return 20 + 600 * (stamp - START) / SECOND, 40.0, SIDE, SIDE

    estimator = Estimator()
    estimator.add_events(
        Events.join([each.events for each in record(80, rushing) if not isinstance(each, Frame)])
    )
    at_rest = Target(1, Box(*rushing(START + 40 * MS)), 1.0, State.TRACKING)
    estimator.add_frame(np.zeros(SIZE[::-1], np.uint8), [at_rest], START + 40 * MS)
    (found,) = estimator.estimate(START + 60 * MS)
    assert found.measured and found.box == pytest.approx(rushing(START + 60 * MS), abs=2)


def test_events_that_disagree_with_the_frames_are_not_used(swing):
    def mirrored(item):
        if isinstance(item, Frame):
            return item
        return replace(item, events=replace(item.events, x=SIZE[0] - 1 - item.events.x))

    assert not any(each.measured for each in list(estimates(map(mirrored, swing)).values())[20:])


@pytest.mark.parametrize(
    "image", [picture(swinging(START)), np.zeros(SIZE[::-1], np.uint8)], ids=["lit", "dark"]
)
def test_when_the_match_is_unsure_the_prediction_stands(image):
    random, estimator = np.random.default_rng(0), Estimator()
    estimator.add_frame(image, [target := true_target(START, (100.0, 0.0))], START)
    x, y, p = (random.integers(0, end, 500_000) for end in (*SIZE, 2))
    estimator.add_events(Events(np.full(len(x), START + 9 * MS), x, y, p))
    (found,) = estimator.estimate(START + 10 * MS)
    assert not found.measured and found.box == pytest.approx(np.add(target.box, (1, 0, 0, 0)))


def test_an_old_prediction_is_uncertain_and_goes_no_further():
    estimator = Estimator()
    assert estimator.estimate(START) == []
    estimator.add_frame(None, [target := true_target(START, (100.0, -50.0))], START)
    (soon,), (late,), (never,) = (estimator.estimate(START + each) for each in (20 * MS, SECOND, 99 * SECOND))
    assert soon.box == pytest.approx(np.add(target.box, (2, -1, 0, 0))) and soon.velocity == (100, -50)
    assert (soon.state, late.state) == ("tracking", "uncertain") and soon.deviation < late.deviation
    assert never.box == late.box


def test_a_lost_target_stays_lost_and_in_its_place(swing):
    estimator = Estimator()
    estimator.add_frame(swing[1].image, [target := true_target(START, (100.0, 0.0), State.LOST)], START)
    estimator.add_events(Events.join([each.events for each in swing[2:12]]))
    (found,) = estimator.estimate(START + 20 * MS)
    assert (found.state, found.velocity) == ("lost", (0, 0)) and found.box == pytest.approx(target.box)


@pytest.mark.parametrize("seed", range(5))
def test_any_box_and_any_events_give_a_finite_estimate(seed):
    random = np.random.default_rng(seed)
    for _ in range(20):
        estimator, shape = Estimator(), (*random.integers(8, 200, 2), 3)[: random.integers(2, 4)]
        box = Box(*random.uniform(-100, 250, 2), *np.exp(random.uniform(0, 7, 2)))
        for stamp in 0, 200 * MS:
            estimator.add_frame(
                random.integers(0, 256, shape, np.uint8), [Target(1, box, 1, "tracking")], stamp
            )
            x, y, p = (random.integers(0, end, 300) for end in (400, 400, 2))
            estimator.add_events(Events(stamp + random.integers(0, 200 * MS, 300), x, y, p))
            (found,) = estimator.estimate(stamp + 100 * MS)
            assert np.isfinite([*found.box, *found.motion]).all() and min(found.box[2:]) > 0


@pytest.mark.parametrize("seed", range(5))
def test_the_log_gives_any_stretch_as_often_as_it_is_asked(seed):
    random, log = np.random.default_rng(seed), EventLog()
    events = Events(np.sort(random.integers(0, 300, 500)), np.arange(500), *np.zeros((2, 500), int))
    for part in np.split(np.arange(500), np.sort(random.integers(0, 500, 30))):
        log.append(events[part], 1000)
    for start, end in np.sort(random.integers(-20, 320, (40, 2))).tolist():
        read, expected = (
            log.read(start + 1000, end + 1000).events(),
            events[(start <= events.t) & (events.t < end)],
        )
        assert np.array_equal(read.x, expected.x) and np.array_equal(read.t, expected.t + 1000)


@pytest.mark.parametrize("model", ["hftrack-small", "wdt-small"])
def test_a_rate_fills_the_gaps_and_changes_no_target(trackers, swing, model):
    plain, steps = (
        list(Pipeline(trackers[model], boxes=[swinging(START)], rate=rate).run(swing)) for rate in (0, 200)
    )
    assert [step.targets for step in steps] == [step.targets for step in plain]
    assert not any(step.between for step in plain) and not any(step.frames_alone for step in steps)
    found = {each.stamp: each.targets[0] for step in steps for each in step.between}
    assert list(found) == [START + tick * 5 * MS for tick in range(80) if tick % 8]
    held = {each.stamp: last.targets[0] for last, step in pairwise(steps) for each in step.between}
    assert errors(found).mean() < min(2.5, errors(held).mean() / 2)


@pytest.mark.parametrize("rate", [-1, np.nan, 1e9])
def test_a_rate_that_cannot_be_is_refused(trackers, rate):
    with pytest.raises(HftrackError, match="rate"):
        Pipeline(trackers["wdt-small"], rate=rate)


def test_events_go_on_correcting_while_the_network_runs(trackers, swing):
    pipeline = Pipeline(trackers["hftrack-small"], boxes=[swinging(START)], live=True)
    assert pipeline.estimate() is None
    frames = [at for at, item in enumerate(swing) if isinstance(item, Frame)]
    for item in swing[: frames[2]]:
        pipeline.push(item)
        pipeline.step()
    busy, go_on = threading.Event(), threading.Event()
    pipeline.camera_motion = lambda *_: (busy.set(), go_on.wait(60), None)[-1]  # it holds the worker up
    worker = threading.Thread(target=pipeline.step, args=[60])
    worker.start()
    for item in swing[frames[2] : frames[2] + 11]:
        pipeline.push(item)
    assert busy.wait(60)
    during = pipeline.estimate(stamp := START + 100 * MS)
    go_on.set()
    worker.join()
    for each in during, pipeline.estimate(stamp):
        assert each.targets[0].measured and each.targets[0].box == pytest.approx(swinging(stamp), abs=3)
        assert 0 <= stamp - each.events_until < 2 * MS
    assert stamp - 2 * MS < pipeline.estimate().stamp == pipeline.newest_event[0]
    pipeline.clear_target()
    pipeline.step()
    assert pipeline.estimate().targets == []


@pytest.mark.parametrize(("model", "events"), [("wdt-small", True), ("hftrack-small", False)])
def test_frames_alone_need_no_numba(model, events):
    program = f"""if True:
        import sys, numpy as np
        from hftrack_ros import Tracker
        from hftrack_ros.events.types import Frame
        from hftrack_ros.pipeline.pipeline import Pipeline
        pipeline = Pipeline(Tracker.load("{model}", "cpu"), boxes=[(9, 9, 20, 20)], rate=90)
        pipeline.warm_up({events})
        steps = list(pipeline.run(Frame(np.eye(64, dtype=np.uint8) * 255, n * 10**8) for n in range(3)))
        assert len(steps[-1].between) == 8 and "numba" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], check=True)
