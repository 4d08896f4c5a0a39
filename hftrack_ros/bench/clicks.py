"""How often a click at the centre of a video's first box chooses the labelled object."""

import time
from statistics import median

import numpy as np

from hftrack_ros.bench.harness import Plan, Section, need_guide
from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.engines.guide.load import load_guide
from hftrack_ros.selection.click import readings

RIGHT = 0.5  # the IoU with the label over which a reading counts


def measure(plan: Plan) -> Section:
    section = Section(f"Clicks at the centre of each first box: percent with an IoU over {RIGHT}")
    tracks, engine = plan.tracks(), load_guide(need_guide(), "cpu")
    assert engine
    needed, seconds = [], []
    for sequence in tracks:
        label, (image, _) = Box(*sequence.boxes[0]), next(sequence.stream(events=False))
        began = time.perf_counter()
        boxes = [mask.bounds() for mask in readings(engine, image, label.centre)]
        seconds.append(time.perf_counter() - began)
        right = (click for click, box in enumerate(boxes, 1) if box and overlap(box, label) > RIGHT)
        needed.append(next(right, np.inf))
    one, two, three = (100 * float(np.mean(np.less_equal(needed, clicks))) for clicks in (1, 2, 3))
    shares = {"one_click": one, "two_clicks": two, "three_clicks": three}
    times = {"median_ms": 1000 * median(seconds), "worst_ms": 1000 * max(seconds)}
    section.add(videos=len(needed), **shares, **times)
    section.at_least("percent right after one click", one, 70)
    section.at_least("percent right within three clicks", three, 85)
    section.at_most("median seconds for a click", median(seconds), 0.5)
    return section
