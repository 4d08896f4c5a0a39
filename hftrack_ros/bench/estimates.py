"""Estimates between frames: what an update costs, and how well they fit frames that are left out."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hftrack_ros.bench.footage import LOOP, PERIOD, Footage
from hftrack_ros.bench.harness import Plan, Section
from hftrack_ros.core.boxes import Box, iou
from hftrack_ros.datasets.catalog import open_dataset
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.simulator import Simulator
from hftrack_ros.events.types import SECOND, Events, Frame, Packet
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.estimator import Estimator
from hftrack_ros.tracking.target import State, Target
from hftrack_ros.tracking.tracker import Tracker

RATE = 200  # estimates a second
EVENT_RATE = 5e6
METHODS = ("events", "constant_velocity", "holding")
SIMULATED, BLACK = "simulated events, every fourth frame", "the same frames black"

Labelled = tuple[int, np.ndarray, Events, np.ndarray]  # stamp, image, the events before it, true box


def measure(plan: Plan) -> Section:
    section = Section(f"Estimates at {RATE} Hz: IoU at left-out frames from true boxes, and ms of CPU")
    if plan.videos is None:
        section.skipped.append("accuracy: give --videos")
    else:
        _add_accuracy(section, open_dataset(plan.videos, "val"))
    for targets in 1, 8:
        section.rows.append(row := time_updates(targets, max(1, round(3 * plan.effort))))
        if targets == 1:
            section.at_most("ms of CPU for an update at 1 kHz, 720p and 5 M events/s", row["mean_ms"], 0.2)
    return section


def _add_accuracy(section: Section, sequences: list[Sequence]) -> None:
    """Recorded events get a row for each recording, and simulated ones share one. Each frame counts once."""
    groups: dict[str, list[np.ndarray]] = {}
    for each in sequences:
        if next(each.samples(events=False)).image is None:
            continue
        cases = {SIMULATED: left_out(labelled(each), 4)} if not each.has_events else {}
        if each.has_events:
            cases[f"{each.folder.name}, every second frame"] = left_out(labelled(each), 2)
            black = ((stamp, 0 * image, events, box) for stamp, image, events, box in labelled(each))
            cases[f"{each.folder.name}, {BLACK}"] = left_out(black, 2)
        for case, overlaps in cases.items():
            if len(overlaps):
                groups.setdefault(case, []).append(overlaps)
    for case, tracks in groups.items():
        means = np.vstack(tracks).mean(0).tolist()
        by_method = dict(zip(METHODS, means, strict=True))
        by_track = float(np.mean([each[:, 0].mean() for each in tracks]))
        section.add(case=case, targets=len(tracks), **by_method, events_by_track=by_track)
        if not case.endswith(BLACK):
            section.at_least(
                f"IoU: {case}", means[0], 0.85 if case == SIMULATED else round(max(means[1:]), 3)
            )


def labelled(sequence: Sequence) -> Iterator[Labelled]:
    """Each frame with its events, which are simulated if none were recorded."""
    simulator = None if sequence.has_events else Simulator()
    for (stamp, image, events), box in zip(sequence.samples(), sequence.boxes, strict=False):
        events = in_time_order(simulator.step(image, stamp)) if simulator else events
        yield stamp, image, events or Events.empty(), box


def left_out(frames: Iterable[Labelled], every: int, estimator: Estimator | None = None) -> np.ndarray:
    """Give the estimator one frame in `every` with its true box, and return each method's IoU at the rest."""
    estimator, plain, overlaps = estimator or Estimator(), Estimator(), []
    given: Target | None = None
    last = 0
    for number, (stamp, image, events, truth) in enumerate(frames):
        estimator.add_events(replace(events, end=stamp))
        for tick in range(last + SECOND // RATE, stamp, SECOND // RATE) if given else ():
            estimator.estimate(tick)
        last, present = stamp, bool(np.isfinite(truth).all() and (truth[2:] > 0).all())
        if number % every == 0:
            given = _target(Box(*truth.tolist()), stamp, given) if present else None
            for each in estimator, plain:
                each.add_frame(image, [given] if given else [], stamp)
        elif given and present:
            boxes = [estimator.estimate(stamp)[0].box, plain.estimate(stamp)[0].box, given.box]
            overlaps.append(iou(np.array(boxes), truth))
    return np.array(overlaps)


def _target(box: Box, stamp: int, before: Target | None) -> Target:
    """With the velocity from the box before."""
    side = (box.w * box.h) ** 0.5
    motion = Motion.start(stamp, box.x + box.w / 2, box.y + box.h / 2, side / 25, 2 * side)
    if before and (last := before.motion):
        seconds = (stamp - last.stamp) / SECOND
        motion = motion._replace(vx=(motion.x - last.x) / seconds, vy=(motion.y - last.y) / seconds)
    return Target(1, box, 1.0, State.TRACKING, motion=motion)


def time_updates(targets: int, laps: int) -> dict[str, Any]:
    """`Pipeline.estimate` after each packet of 1 ms, with each frame's answer 10 ms late. It is CPU time."""
    footage, simulator, windows = Footage(targets=targets, rigid=True), Simulator(), []
    simulator.step(footage.frames[-1], SECOND - PERIOD)
    for index, image in enumerate(footage.frames):
        scene = simulator.step(image, SECOND + index * PERIOD)
        noise = footage.events(max(EVENT_RATE - len(scene) * SECOND / PERIOD, 100), index)
        both = Events.join([scene, replace(noise, t=noise.t - PERIOD)])
        windows.append(both[both.t.argsort()])
    pipeline = Pipeline(Tracker.load("hftrack-small", "cpu", guide="none"), boxes=footage.boxes, live=True)
    pipeline.warm_up()
    spent, measured = [], []
    for index in range(laps * LOOP + 2):
        events, stamp = windows[index % LOOP], SECOND + index * PERIOD
        events = replace(events, t=events.t + index // LOOP * LOOP * PERIOD)
        edges = np.linspace(0, len(events), 34).astype(int).tolist()
        for part in range(33):
            pipeline.push(Packet(events[edges[part] : edges[part + 1]], footage.size))
            if part == 10:
                pipeline.step()
            if index > 2:
                began = time.thread_time()
                found = pipeline.estimate(int(events.t[edges[part + 1] - 1]))
                spent.append(1e3 * (time.thread_time() - began))
                measured += [each.measured for each in found.targets] if found else []
        pipeline.push(Frame(footage.frames[index % LOOP], stamp))
    return {
        "case": "720p, 5 M events/s",
        "targets": targets,
        "measured_share": float(np.mean(measured)),
        "mean_ms": float(np.mean(spent)),
        "median_ms": float(np.median(spent)),
        "worst_ms": max(spent),
    }
