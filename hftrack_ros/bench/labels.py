"""How good the labels of `hftrack label` are."""

import numpy as np

from hftrack_ros.bench.harness import Plan, Section
from hftrack_ros.core.boxes import iou
from hftrack_ros.datasets.catalog import open_tracks
from hftrack_ros.datasets.filling import fill
from hftrack_ros.datasets.frame_copy import FrameCopy
from hftrack_ros.tracking.target import State
from hftrack_ros.tracking.tracker import Tracker

EVERY = 30  # frames


def measure(plan: Plan) -> Section:
    section = Section(f"Labels: mean IoU of the frames between true key boxes, one every {EVERY} frames")
    if plan.videos is None:
        section.skipped.append("it needs --videos")
        return section
    tracker, parts = Tracker.load(plan.models[0] if plan.models else "wdt-small", "cpu"), []
    for sequence in open_tracks(plan.videos):
        shown, truth = np.flatnonzero(sequence.truth.present), sequence.boxes
        keys = np.union1d(shown[::EVERY], shown[-1:])
        footage = FrameCopy(enumerate(sequence.samples(events=False)))
        lines = {line.frame: line for line in fill(tracker, footage, {int(at): truth[at] for at in keys})}
        between = np.setdiff1d(shown, keys)
        filled = np.reshape([lines[at].box for at in between], (-1, 4))
        straight = np.column_stack([np.interp(between, keys, column) for column in truth[keys].T])
        agreed = [lines[at].state == State.TRACKING for at in between]
        parts.append(np.column_stack([iou(filled, truth[between]), iou(straight, truth[between]), agreed]))
    ours, straight, agreed = np.vstack(parts).T
    groups = {"filled": ours, "filled, passes agree": ours[agreed > 0], "filled, listed": ours[agreed == 0]}
    for name, overlaps in (groups | {"straight lines": straight}).items():
        mean = float(overlaps.sum() / max(len(overlaps), 1))
        section.rows.append({"labels": name, "frames": len(overlaps), "iou": mean})
    section.at_least("mean IoU of all filled frames", section.rows[0]["iou"], 0.8)
    return section
