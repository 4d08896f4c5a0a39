"""How good the labels of `hftrack label` are."""

from collections import defaultdict
from itertools import count, pairwise

import numpy as np

from hftrack_ros.bench.harness import Plan, Section, need_guide
from hftrack_ros.core.boxes import iou
from hftrack_ros.datasets.filling import fill
from hftrack_ros.datasets.frame_copy import FrameCopy
from hftrack_ros.tracking.target import State
from hftrack_ros.tracking.tracker import Tracker

EVERY = 30  # frames
_SAMPLE = 10  # the guide is slow on a CPU, so it gets one stretch in this many; --effort 10 gives it all
_GUIDED = "guide best"


def measure(plan: Plan) -> Section:
    section = Section(f"Labels: mean IoU of the frames between true key boxes, one every {EVERY} frames")
    tracks, model, guided = plan.tracks(), plan.models[0] if plan.models else "wdt-small", None
    plain, stretches = Tracker.load(model, "cpu", guide="none"), count()
    with section.unless():
        guided = Tracker.load(model, guide=need_guide("best"))
    step, found = max(round(_SAMPLE / max(plan.effort, 0.1)), 1), defaultdict[str, list[float]](list)
    for sequence in tracks:
        shown, truth = np.flatnonzero(sequence.truth.present), sequence.boxes
        footage = FrameCopy(enumerate(sequence.samples(events=False)))
        for first, last in pairwise(np.union1d(shown[::EVERY], shown[-1:]).tolist()):
            keys, sampled = {first: truth[first], last: truth[last]}, next(stretches) % step == 0
            between = shown[(shown > first) & (shown < last)]
            straight = np.linspace(truth[first], truth[last], last - first + 1)
            found["straight lines"] += iou(straight[between - first], truth[between]).tolist()
            for tracker in (plain, guided) if guided and sampled else (plain,):
                lines = list(fill(tracker, footage, keys))
                for line in (lines[at - first] for at in between):
                    agreed = "passes agree" if line.state == State.TRACKING else "listed to check"
                    names = [
                        "no guide",
                        f"no guide, {agreed}",
                        *["no guide, on the guide's frames"] * sampled,
                    ]
                    for name in names if tracker is plain else [_GUIDED]:
                        found[name].append(float(iou(np.array(line.box), truth[line.frame])))
    for name, overlaps in sorted(found.items()):
        section.add(labels=name, frames=len(overlaps), iou=float(np.mean(overlaps)))
    for name, least in ("no guide", 0.8), (_GUIDED, 0.86):
        if found[name]:
            section.at_least(f"mean IoU with {name}", float(np.mean(found[name])), least)
    return section
