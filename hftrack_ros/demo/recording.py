"""The scene as a bag with its truth, and a tracker's results against that truth."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.files import output_path
from hftrack_ros.datasets.labels import Truth
from hftrack_ros.demo.scene import DARK, LOOK_ALIKE, Scene
from hftrack_ros.evaluation.metrics import THRESHOLDS, Errors
from hftrack_ros.recordings.writer import write_bag


class Accuracy(NamedTuple):
    """In percent, over the frames that were answered. A stretch with no such frame is NaN."""

    success: float
    precision: float  # centres within 20 pixels
    look_alike_success: float
    dark_success: float
    after_roof_success: float
    hidden_tracking: float  # frames under the roof that say `tracking`
    answered: float  # of all frames


def write_scene(folder: Path, scene: Scene) -> Path:
    """Write `bag/` and `groundtruth.txt`, which `hftrack eval` reads too. Returns the bag's path."""
    with write_bag(folder / "bag") as bag:
        for stamp, image, events in scene.play():
            bag.camera_info(scene.camera_matrix, scene.size, stamp)
            bag.events(events, scene.size, stamp)
            bag.frame(image, stamp)
    with output_path(folder / "groundtruth.txt") as scratch:
        np.savetxt(scratch, scene.boxes, "%.2f", delimiter=",")
    return folder / "bag"


def score_between(scene: Scene, boxes: Mapping[int, Sequence[float]]) -> float:
    """The success of boxes at any stamps, against the truth interpolated between the frames."""
    stamps, known = (
        np.array(list(boxes), np.int64) - scene.stamps[0],
        np.array(scene.stamps) - scene.stamps[0],
    )
    truth = np.stack([np.interp(stamps, known, each, np.nan, np.nan) for each in scene.boxes.T], axis=1)
    errors = Errors.between(np.array(list(boxes.values()), float).reshape(-1, 4), truth)
    present = np.isfinite(truth[:, 0])
    return 100 * float(errors[present].curves(THRESHOLDS)["success"].mean()) if present.any() else np.nan


def centring_error(scene: Scene) -> float:
    """The median distance in pixels from the picture's centre to the car's."""
    centres = scene.boxes[:, :2] + scene.boxes[:, 2:] / 2
    return float(np.nanmedian(np.linalg.norm(centres - np.divide(scene.size, 2), axis=1)))


def score_scene(scene: Scene, results: Mapping[int, tuple[Sequence[float], str]]) -> Accuracy:
    """Score the box and the state that were given for each stamp, in nanoseconds."""
    answers = [results.get(stamp, ((np.nan,) * 4, "")) for stamp in scene.stamps]
    states = np.array([str(state) for _, state in answers])
    answered, present = states != "", Truth.of(scene.boxes).present
    errors = Errors.between(np.array([box for box, _ in answers], float), scene.boxes)

    def curve(name: str, frames: np.ndarray) -> np.ndarray:
        frames = frames & answered & present
        return 100 * errors[frames].curves(THRESHOLDS)[name] * (1 if frames.any() else np.nan)

    def success_between(start: float, end: float) -> float:
        return float(curve("success", (scene.times >= start) & (scene.times <= end)).mean())

    hidden = states[answered & ~present] == "tracking"
    return Accuracy(
        success=float(curve("success", present).mean()),
        precision=float(curve("precision", present)[20]),
        look_alike_success=success_between(*LOOK_ALIKE),
        dark_success=success_between(*DARK),
        after_roof_success=float(curve("success", np.cumsum(~present) > 0).mean()),
        hidden_tracking=100 * float(hidden.mean()) if len(hidden) else np.nan,
        answered=100 * float(answered.mean()),
    )
