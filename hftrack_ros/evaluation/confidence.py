"""Fits a model's confidence to labelled videos, and tells how well it does on videos that it has not seen.

The boxes do not depend on the fitted confidence, so one pass over the videos serves every fold.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np

from hftrack_ros.core.boxes import iou
from hftrack_ros.datasets.labels import Truth
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.evaluation.conditions import CONDITIONS
from hftrack_ros.evaluation.protocols import Protocol, Scores
from hftrack_ros.evaluation.replay import by_video, other_videos
from hftrack_ros.evaluation.report import Row, suite_rows
from hftrack_ros.evaluation.results import Result
from hftrack_ros.evaluation.runner import Job, Runner, Setup, TrackerSpec
from hftrack_ros.evaluation.states import ON_TARGET_IOU
from hftrack_ros.events.types import SECOND
from hftrack_ros.tracking.confidence import Confidence, Logistic, Part, part_for
from hftrack_ros.tracking.cues import SIGNS, Cues
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.state import Verdict, judge
from hftrack_ros.tracking.target import State, Target

_SHRINKAGE = 0.015  # of each standardised weight towards zero, against a mean log loss
_LEAST_SPREAD = 0.12  # a cue that hardly varies would otherwise get a huge weight from a few frames
_ROUNDS, _SWEEPS = 9, 60
_LEAST_VIDEOS = 3  # with boxes both on and off the target, for a fit to mean anything


@dataclass
class Run:
    """One sequence under one condition, from its first box on."""

    sequence: Sequence
    condition: str
    truth: Truth
    stamps: list[int] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    def result(self, states: list[State]) -> Result:
        """With a row for each frame, as `eval` scores it."""
        early = (len(self.truth) - len(self.targets), 0)
        boxes = np.pad([each.box for each in self.targets], (early, (0, 0)), "edge").round(3)
        words = np.array([State.LOST.value] * early[0] + [each.value for each in states], "U9")
        return Result(boxes, words, np.pad(self.seconds, early))


def collect(
    spec: TrackerSpec, sequences: list[Sequence], conditions: list[str], advance: Callable[[int], None]
) -> Iterator[Run]:
    """Tracks every sequence under every condition, and keeps each frame's cues."""
    others, runner, running = other_videos(sequences), Runner(), {}
    for video, tracks in by_video(sequences).items():
        job = Job([(each, Setup(spec, name)) for each in tracks for name in conditions], others[video])
        for view, _, target, seconds in runner.answers(job):
            key = view.sequence, view.condition
            if view.first:
                running[key] = Run(*key, CONDITIONS[view.condition](view.sequence, job.others).truth)
            run = running[key]
            run.seconds.append(seconds)
            run.stamps.append(view.stamp)
            run.targets.append(replace(target, score_map=None, mask=None))
            if view.last:
                advance(len(view.sequence))
                yield running.pop(key)


@dataclass(frozen=True)
class Samples:
    """A row for each labelled frame in which something was seen, so that the confidence has a say."""

    cues: np.ndarray
    on_target: np.ndarray
    weights: np.ndarray  # each run counts the same, however long
    videos: np.ndarray

    @staticmethod
    def of(runs: list[tuple[Run, Protocol]]) -> "Samples":
        rows, least = [], Settings().lost_score
        for run, protocol in runs:
            truth, count = run.truth, len(run.targets)
            boxes = protocol.judged(run.result([each.state for each in run.targets]).boxes, truth)
            on_target = ((iou(boxes, truth.boxes) >= ON_TARGET_IOU) & truth.present)[-count:]
            labelled = (truth.present | truth.absent)[-count:]
            rows += [
                (target.cues, on, 1 / count, run.sequence.video)
                for target, on, known in zip(run.targets, on_target, labelled, strict=True)
                if target.cues and known and target.score >= least
            ]
        cues, *columns = zip(*rows, strict=True) if rows else [()] * 4
        return Samples(np.reshape(cues, (-1, len(Cues._fields))), *map(np.array, columns))

    def __getitem__(self, rows: np.ndarray) -> "Samples":
        return Samples(self.cues[rows], self.on_target[rows], self.weights[rows], self.videos[rows])


def fit(samples: Samples, start: Confidence, events_only: bool = False) -> Confidence:
    """Each part is fitted where the samples allow it, and otherwise stays as in `start`."""
    belongs, parts = np.array([part_for(Cues(*row)) for row in samples.cues.tolist()], str), dict(start.parts)
    # In runs with the guide, the few steps before its first answer must not replace the fit without it.
    guided = any(part.startswith("guided") for part in belongs)
    for part in (each for each in get_args(Part) if each.startswith("guided") == guided):
        own = samples[belongs == part]
        enough = all(len(set(own.videos[own.on_target == side])) >= _LEAST_VIDEOS for side in (True, False))
        if enough and (part.endswith(("events", "edges")) or not events_only):
            parts[part] = _regress(own)
    return Confidence(parts=parts)


def _regress(samples: Samples) -> Logistic:
    """Ridge logistic regression, in which a cue that would pull against its known sign has no say."""
    weights, on = samples.weights / samples.weights.sum(), samples.on_target.astype(float)
    mean = weights @ samples.cues
    spread = np.sqrt(weights @ (samples.cues - mean) ** 2)
    signs = np.array([SIGNS.get(name, 0) for name in Cues._fields])
    used = np.flatnonzero((signs != 0) & (spread > 1e-6))
    spread = np.maximum(spread, _LEAST_SPREAD)
    inputs = np.column_stack(
        [(samples.cues[:, used] - mean[used]) / spread[used] * signs[used], np.ones(len(on))]
    )
    ridge, solution = np.diag([_SHRINKAGE] * len(used) + [1e-9]), np.zeros(len(used) + 1)
    floor = np.array([0.0] * len(used) + [-np.inf])
    for _ in range(_ROUNDS):  # Newton's method, each step solved one weight at a time to keep the signs
        chance = 0.5 + 0.5 * np.tanh(inputs @ solution / 2)
        slope = inputs.T @ (weights * (chance - on)) + ridge @ solution
        curvature = inputs.T * (weights * chance * (1 - chance)) @ inputs + ridge
        for at in list(range(len(solution))) * _SWEEPS:
            step = max(-slope[at] / curvature[at, at], floor[at] - solution[at])
            solution[at] += step
            slope += step * curvature[at]
    slopes = solution[:-1] * signs[used] / spread[used]
    names = [Cues._fields[at] for at in used]
    bias = round(float(solution[-1] - slopes @ mean[used]), 4)
    return Logistic(
        bias=bias,
        weights={name: round(slope, 4) for name, slope in zip(names, slopes.tolist(), strict=True) if slope},
    )


def cross_validate(
    samples: Samples, videos: list[str], start: Confidence, events_only: bool, folds: int
) -> dict[str, Confidence]:
    """For each video, a confidence that was fitted without it."""
    held_out = [videos[fold::folds] for fold in range(min(folds, len(videos)))]
    fitted = [fit(samples[~np.isin(samples.videos, each)], start, events_only) for each in held_out]
    return {video: confidence for each, confidence in zip(held_out, fitted, strict=True) for video in each}


def states_under(run: Run, confidence: Confidence, settings: Settings) -> list[State]:
    """What the tracker would have said with this confidence."""
    verdict, states = Verdict(), [run.targets[0].state]
    for target, seconds in zip(run.targets[1:], np.diff(run.stamps) / SECOND, strict=True):
        verdict = judge(verdict, target.score, confidence.of(target.cues), target.held, seconds, settings)
        states.append(verdict.state)
    return states


def report(
    runs: list[Run], protocol: Protocol, trackers: dict[str, dict[str, Confidence]], settings: Settings
) -> list[Row]:
    """`eval`'s rows for one data set. Each of `trackers` has a confidence for each video."""
    scores: dict[str, dict[str, Scores]] = {}
    results = {}
    for condition in dict.fromkeys(run.condition for run in runs):
        own = {run.sequence.name: run for run in runs if run.condition == condition}
        truths = {name: run.truth for name, run in own.items()}
        for label, confidences in trackers.items():
            results[label, condition] = found = {
                name: run.result(states_under(run, confidences[run.sequence.video], settings))
                for name, run in own.items()
            }
            boxes = {name: each.boxes for name, each in found.items()}
            scores.setdefault(condition, {})[label] = Scores(protocol, boxes, truths)
    return suite_rows(scores, results)
