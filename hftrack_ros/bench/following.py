"""The `following` section of `hftrack bench`: the tracker and the controller steer a simulated gimbal.

It runs in simulated time and without ROS, so its figures do not depend on the machine.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from hftrack_ros.bench.gimbal import (
    FOCAL,
    IMU_KINDS,
    RATE,
    TICK,
    TICKS,
    Clip,
    Gimbal,
    Link,
    clips,
    steady_clip,
)
from hftrack_ros.bench.harness import Plan, Section
from hftrack_ros.events.types import SECOND, Frame
from hftrack_ros.following.attitude import BODY_FROM_OPTICAL, Imu
from hftrack_ros.following.controller import Controller
from hftrack_ros.following.guidance_filter import GuidanceFilter
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.tracking.target import State
from hftrack_ros.tracking.tracker import Tracker

LATENCY = 0.02  # seconds that stand for transport and the network
JUDGED = {Link(): (8, 25), Link(imu=False): (16, 50)}  # pixels at the median and the 95th percentile
DELAYED = [Link(delay=0.15), Link(imu=False, delay=0.15)]
STAMPED_LATE = [Link(delay=0.08, stamped_late=True), Link(imu=False, delay=0.08, stamped_late=True)]
MISMOUNTED = [Link(imu_kind=each) for each in IMU_KINDS]
MOUNTED = Link(imu_kind="in the optical frame", transform=True)


class Outcome(NamedTuple):
    errors: np.ndarray  # each frame's pixels off the centre
    rate_errors: np.ndarray  # of each estimate's line of sight, as a share of its true rate; NaN if none
    states: list[State]  # in each frame


def measure(plan: Plan) -> Section:
    tracker = Tracker.load(plan.models[0] if plan.models else "wdt-small", "cpu", guide="none")
    section = Section("Following, in simulated time: pixels from the view's centre to the target's")
    links = [*JUDGED, *DELAYED, *STAMPED_LATE, MOUNTED, *MISMOUNTED]
    tabulate(section, plan, links, lambda clip, link: simulate(Gimbal(clip), tracker, link).errors)
    for link in JUDGED:
        shares = simulate(Gimbal(steady_clip(), sway=0.2), tracker, link).rate_errors
        error = 100 * np.median(np.nan_to_num(shares[len(shares) // 4 :], nan=1.0))
        section.at_most(f"{link}: the line of sight's rate from a swaying camera, percent off", error, 10)
    return section


def tabulate(
    section: Section, plan: Plan, links: Iterable[Link], run: Callable[[Clip, Link], np.ndarray]
) -> None:
    for link in links:
        errors = {clip.name: run(clip, link) for clip in clips(plan.videos)}
        for name, each in errors.items():
            add_row(section, link, name, each)
        usual, bad = add_row(section, link, "all", np.concatenate([*errors.values()]))
        if link in JUDGED:
            section.at_most(f"{link}: median", usual, JUDGED[link][0])
            section.at_most(f"{link}: 95th percentile", bad, JUDGED[link][1])


def add_row(section: Section, link: Link, video: str, errors: np.ndarray) -> tuple[float, float]:
    """Returns the median and the 95th percentile."""
    usual, bad, worst = np.nanpercentile(errors, [50, 95, 100]).tolist()
    section.add(link=str(link), video=video, median=usual, **{"95": bad}, worst=worst)
    return usual, bad


def simulate(gimbal: Gimbal, tracker: Tracker, link: Link, controller: Controller | None = None) -> Outcome:
    filter, controller = GuidanceFilter(Imu()), controller or Controller()
    options = Options(event_timeout=0)  # or it would wait in real time
    pipeline = Pipeline(tracker, options, [gimbal.box()], live=True)
    if link.transform:
        filter.mount_imu(BODY_FROM_OPTICAL.T @ IMU_KINDS[link.imu_kind].T)
    pipeline.camera_motion = filter.camera_motion
    errors, rate_errors, on_the_way = [], [], deque[tuple[float, Frame]]()
    states: list[State] = []
    for tick in range(TICKS * len(gimbal.clip.boxes)):
        now = 1 + tick * TICK
        stamp = round(now * SECOND)
        if link.imu:
            filter.imu.push(stamp, *link.reading(gimbal))
        if tick % TICKS == 0:
            gimbal.show(tick // TICKS)
            errors.append(gimbal.error())
            on_the_way.append((now + link.delay + LATENCY, Frame(gimbal.view(), link.stamp(stamp))))
        if on_the_way and on_the_way[0][0] <= now:
            pipeline.push(on_the_way.popleft()[1])
        while step := pipeline.step():
            filter.see(step, gimbal.lens, {}, tracker.health.repeats)
            states += [each.state for each in step.targets]
            controller.picture_repeats = tracker.health.repeats > 1
        if tick % 2 == 0 and (estimates := pipeline.estimate(stamp)):
            controller.hear(guidance := filter.guidance(estimates), now)
            gimbal.command = controller.command(now)[1:3]
            rate, truth = guidance.targets[0].rate, gimbal.true_rate()
            size = max(float(np.linalg.norm(truth)), 1 / FOCAL / RATE)
            rate_errors.append(np.nan if rate is None else np.linalg.norm(rate - truth) / size)
        gimbal.advance(TICK)
    return Outcome(np.array(errors), np.array(rate_errors), states)
