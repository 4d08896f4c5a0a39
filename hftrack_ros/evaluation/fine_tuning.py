"""Judges a model by how it tracks a run's validation videos, and finds the confidence that suits it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import iou
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.evaluation.confidence import Run, Samples, collect, cross_validate, fit, states_under
from hftrack_ros.evaluation.protocols import PROTOCOLS
from hftrack_ros.evaluation.runner import TrackerSpec
from hftrack_ros.evaluation.states import ON_TARGET_IOU
from hftrack_ros.models.files import read_header
from hftrack_ros.tracking.confidence import Confidence, load_confidence
from hftrack_ros.tracking.cues import Cues
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.target import State

_MOST_FRAMES = 5000
_FOLDS = 5
_MARGIN = 0.5  # points by which a model must win


class Assessment(NamedTuple):
    """The figures are percentages, averaged over the tracks and the conditions."""

    overlap: float  # the mean IoU
    wrong: float  # of the labelled frames: they say `tracking` off the target, or while it is absent
    confidence: Confidence
    fitted: bool  # or else the confidence is the one that the model file came with

    def beats(self, other: "Assessment") -> bool:
        """Its boxes must be better, and by more than its wrong frames have risen."""
        return self.overlap - other.overlap - max(self.wrong - other.wrong, 0) > _MARGIN


def sample_tracks(tracks: list[Sequence]) -> list[Sequence]:
    """An even choice of about 5,000 frames, but at least five tracks, so that a benchmark takes no hours."""
    count = max(len(tracks) * _MOST_FRAMES // sum(map(len, tracks)), _FOLDS)
    return tracks if count >= len(tracks) else [tracks[at * len(tracks) // count] for at in range(count)]


def conditions_for(uses_events: bool) -> list[str]:
    """Without absences no box would be off the target, and without darkness no events would be needed."""
    return ["clean", "lookaway", "occlusion"] + ["dark"] * uses_events


def assess(
    model: Path, tracks: list[Sequence], conditions: list[str], refit: bool, advance: Callable[[int], None]
) -> Assessment:
    """With `refit`, a new confidence replaces the model's if it does better on held-out videos."""
    spec = TrackerSpec(model.name, str(model), uses_events=read_header(model)[0].uses_events)
    runs, own = list(collect(spec, tracks, conditions, advance)), load_confidence(model)
    videos = list(dict.fromkeys(each.video for each in tracks))
    unchanged = dict.fromkeys(videos, own)
    if refit:
        samples = Samples.of([(each, PROTOCOLS["plain"]) for each in runs])
        held_out = cross_validate(samples, videos, own, events_only=False, folds=_FOLDS)
        if _log_loss(samples, held_out) < _log_loss(samples, unchanged):
            figures, before = _figures(runs, held_out), _figures(runs, unchanged)
            if figures[1] <= before[1]:
                return Assessment(*figures, fit(samples, own), fitted=True)
    return Assessment(*_figures(runs, unchanged), own, fitted=False)


def _log_loss(samples: Samples, confidences: dict[str, Confidence]) -> float:
    rows = zip(samples.videos.tolist(), samples.cues.tolist(), strict=True)
    chances = np.array([confidences[video].of(Cues(*cues)) for video, cues in rows])
    return float(-samples.weights @ np.log(np.where(samples.on_target, chances, 1 - chances) + 1e-6))


def _figures(runs: list[Run], confidences: dict[str, Confidence]) -> tuple[float, float]:
    """The mean IoU and the share of wrong frames."""
    rows = []
    for run in runs:
        result, truth = run.result(states_under(run, confidences[run.sequence.video], Settings())), run.truth
        overlaps = iou(result.boxes, truth.boxes) * truth.present
        wrong = (result.states == State.TRACKING.value) & (overlaps < ON_TARGET_IOU)
        rows.append((overlaps[truth.present].mean(), wrong[truth.present | truth.absent].mean()))
    overlap, share = (100 * np.mean(rows, axis=0)).tolist()
    return overlap, share
