"""Run several trackers under several conditions."""

import multiprocessing
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.engines.base import Engine
from hftrack_ros.engines.guide.load import load_guide
from hftrack_ros.engines.load import load_engine, load_reference
from hftrack_ros.evaluation.conditions import CONDITIONS, Others
from hftrack_ros.evaluation.peers import PEERS, Peer, open_peer
from hftrack_ros.evaluation.replay import Showing, replay_video
from hftrack_ros.evaluation.results import Result
from hftrack_ros.tracking.confidence import Confidence, load_confidence
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.target import State, Target
from hftrack_ros.tracking.tracker import Tracker

FLOAT = "float32"  # as a device: the plain engine on the CPU


@dataclass(frozen=True)
class TrackerSpec:
    """One tracker to be measured."""

    label: str
    model: str  # a shipped model, a model file or one of `PEERS`
    uses_events: bool = False  # False gives an event model no events
    settings: Settings = field(default_factory=Settings)
    device: str = "auto"
    peers: Path | None = None
    together: bool = False  # one tracker follows all the targets of a video
    guide: str = "none"
    config: TrackingConfig = field(default_factory=TrackingConfig)


class Setup(NamedTuple):
    """One tracker under one condition: a row of the report."""

    spec: TrackerSpec
    condition: str


class Job(NamedTuple):
    """What is to be run on one video."""

    runs: list[tuple[Sequence, Setup]]
    others: Others


Watching = dict[tuple[Sequence, str], list[Setup]]  # by sequence and condition
Answer = tuple[Showing, Setup, Target, float]  # with the CPU seconds that it took


class _SameThread(Executor):
    """Runs the guide's looks at once, so that they count in their tracker's time. The boxes are the same."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> "Future[Any]":
        done: Future[Any] = Future()
        done.set_result(function(*arguments, **named))
        return done


class Runner:
    """Runs jobs one after another, and loads each model once."""

    def __init__(self) -> None:
        cv2.setNumThreads(1)  # our tracker and the peers get one thread each
        self._models: dict[tuple[str, str], tuple[Engine, Confidence]] = {}
        self._guides = cache(load_guide)

    def run(self, job: Job) -> list[Result]:
        """A result for each run. Frames before the target first appears hold its first box, as `lost`."""
        results: dict[tuple[Sequence, Setup], Result] = {}
        for sequence, setup in job.runs:
            count = len(CONDITIONS[setup.condition](sequence, job.others).sources)
            boxes = np.tile(sequence.boxes[sequence.start].round(3), (count, 1))
            results[sequence, setup] = Result(boxes, np.full(count, State.LOST.value, "U9"), np.zeros(count))
        for view, setup, target, seconds in self.answers(job):
            result, number = results[view.sequence, setup], view.number
            result.boxes[number], result.states[number] = np.round(target.box, 3), target.state.value
            result.seconds[number] = seconds
        return [results[run] for run in job.runs]

    def answers(self, job: Job) -> Iterator[Answer]:
        """What each run's tracker says of each frame."""
        watching: Watching = {}
        for sequence, setup in job.runs:
            watching.setdefault((sequence, setup.condition), []).append(setup)
        with_events = {setup.condition for _, setup in job.runs if setup.spec.uses_events}
        views = replay_video(list(watching), job.others, with_events)
        return (self._together if job.runs[0][1].spec.together else self._apart)(views, watching)

    def _apart(self, views: Iterable[Showing], watching: Watching) -> Iterator[Answer]:
        """A tracker for each target."""
        trackers: dict[tuple[Sequence, Setup], Tracker | Peer] = {}
        for view in views:
            for setup in watching[view.sequence, view.condition]:
                key, events = (view.sequence, setup), view.events if setup.spec.uses_events else None
                tracker = self.tracker(setup.spec, view) if view.first else trackers.pop(key)
                with _naming(view):
                    began = time.thread_time()
                    if view.first:
                        target = tracker.init(view.image, view.box.tolist(), events, stamp=view.stamp)
                    else:
                        target = tracker.update(view.image, events, stamp=view.stamp)
                yield view, setup, target, time.thread_time() - began
                if not view.last:
                    trackers[key] = tracker

    def _together(self, views: Iterable[Showing], watching: Watching) -> Iterator[Answer]:
        """One tracker for all. Each target is added at its first frame and removed after its last."""
        setups, trackers = next(iter(watching.values())), dict[Setup, Tracker]()
        ids: dict[tuple[Sequence, Setup], int] = {}
        for _, group in groupby(views, lambda view: view.sequence.first + view.number):
            shown = list(group)
            trackers = trackers or {setup: self._ours(setup.spec, shown[0]) for setup in setups}
            for setup, tracker in trackers.items():
                image, stamp = shown[0].image, shown[0].stamp
                events, began = shown[0].events if setup.spec.uses_events else None, time.thread_time()
                found = tracker.update_all(image, events, stamp=stamp) if tracker.ids else []
                seconds, targets = (
                    (time.thread_time() - began) / len(shown),
                    {each.id: each for each in found},
                )
                for view in shown:
                    if view.first:
                        with _naming(view):
                            added = tracker.add(image, view.box.tolist(), events, stamp=stamp)
                        ids[view.sequence, setup], targets[added.id] = added.id, added
                    yield view, setup, targets[ids[view.sequence, setup]], seconds
                    if view.last:
                        tracker.remove(ids[view.sequence, setup])

    def tracker(self, spec: TrackerSpec, view: Showing) -> Tracker | Peer:
        """A new tracker for footage like this view, with no target."""
        return open_peer(spec.model, spec.peers) if spec.model in PEERS else self._ours(spec, view)

    def _ours(self, spec: TrackerSpec, view: Showing) -> Tracker:
        if (key := (spec.model, spec.device)) not in self._models:
            engine = load_reference(spec.model) if spec.device == FLOAT else load_engine(*key)
            self._models[key] = engine, load_confidence(spec.model)
        engine, confidence = self._models[key]
        guide = self._guides(spec.guide, "cpu" if spec.device == FLOAT else spec.device)
        tracker = Tracker(engine, spec.settings, confidence, spec.config, guide, spec.guide, _SameThread())
        tracker.sensor_size = view.size
        return tracker


@contextmanager
def _naming(view: Showing) -> Iterator[None]:
    """Say which frame a tracker refuses."""
    try:
        yield
    except HftrackError as error:
        frame = view.sequence.first + view.number + 1
        raise HftrackError(f"{view.sequence.label_file}, frame {frame}: {error}") from error


def run_jobs(jobs: list[Job], workers: int = 1) -> Iterator[tuple[Job, list[Result]]]:
    """Each job with its results, as it ends. The number of worker processes changes no box."""
    if workers == 1:
        runner = Runner()
        yield from ((job, runner.run(job)) for job in jobs)
        return
    # Ctrl-C ends a worker at once. As an exception it would only make it take the next video.
    pool = ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_DFL)
    )
    try:
        longest_first = sorted(jobs, key=lambda job: -sum(len(sequence) for sequence, _ in job.runs))
        futures = {pool.submit(_run_in_worker, job): job for job in longest_first}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    except BrokenExecutor as error:
        raise HftrackError("a worker was killed, perhaps for lack of memory; try fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


_worker = cache(Runner)


def _run_in_worker(job: Job) -> list[Result]:
    return _worker().run(job)
