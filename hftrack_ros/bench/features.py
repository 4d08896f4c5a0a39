"""A click, masks, starting on motion and labels: each through Python, the command line and topics."""

import tempfile
from functools import partial
from pathlib import Path

from hftrack_ros.bench.commands import HFTRACK, launch, write_footage
from hftrack_ros.bench.footage import LOOP, PERIOD, SIZES, Footage
from hftrack_ros.bench.harness import Plan, Section, need_guide, over_dds, race, timed
from hftrack_ros.bench.stages import Case
from hftrack_ros.bench.topics import run_node
from hftrack_ros.datasets.filling import fill
from hftrack_ros.datasets.footage import Sample
from hftrack_ros.datasets.frame_copy import FrameCopy
from hftrack_ros.outputs.masks import label_image
from hftrack_ros.selection.moving.detector import MotionDetector
from hftrack_ros.tracking.tracker import Tracker

TRACKED, LABELLED = 60, LOOP + 1  # frames


def measure(plan: Plan) -> Section:
    section = Section(
        f"Features: ms for one click or one frame, and seconds for a whole command on {TRACKED} frames "
        f"({LABELLED} for labels). In Python, masks and moving are timed without the tracking"
    )
    trackers = [Tracker.load("wdt-small", "cpu", guide=need_guide(name)) for name in ("fast", "best")]
    with over_dds(section) as ready:
        for size in "346x260", "1080p":
            footage = Footage(SIZES[size])
            times = {"python_ms": _in_python(footage, *trackers), "command_seconds": _as_commands(footage)}
            times["topics_ms"] = _over_topics(Case(size, 0), plan) if ready else {}
            for feature in times["python_ms"]:
                section.add(
                    feature=feature,
                    size=size,
                    **{way: each[feature] for way, each in times.items() if feature in each},
                )
    return section


def _in_python(footage: Footage, fast: Tracker, best: Tracker) -> dict[str, float]:
    frames, box = footage.frames, footage.boxes[0]
    fast.init(frames[0], box)
    target = [fast.update(frame) for frame in frames[1:]][-1]
    assert target.mask
    copy = FrameCopy((index, Sample(index * PERIOD, frames[index % LOOP], None)) for index in range(LABELLED))

    def moving() -> float:
        update = partial(MotionDetector().update, events=None, size=footage.size, taken=[])
        return timed(lambda: [update(frames[i % LOOP], stamp=i * PERIOD) for i in range(TRACKED)]) / TRACKED

    laps = {
        "a box": footage.lap(fast),
        "a click": lambda: timed(fast.init, frames[0], footage.centre),
        "masks": lambda: timed(label_image, [target], footage.size),
        "moving": moving,
    }
    times = race(laps, 0) | {"label, best": timed(list, fill(best, copy, {0: box, LOOP: box})) / LABELLED}
    return {name: 1e3 * seconds for name, seconds in times.items()}


def _as_commands(footage: Footage) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="hftrack-") as scratch:
        folder, box = Path(scratch), ",".join(map(str, footage.boxes[0]))
        bag, keys = write_footage(folder / "bag", footage, TRACKED, rate=0), folder / "keys.csv"
        keys.write_text(f"frame,id,x,y,w,h\n0,1,{box}\n{LOOP},1,{box}\n")
        commands = {
            "a box": ["track", bag, "--box", box],
            "a click": ["track", bag, "--point", "{},{}".format(*footage.centre)],
            "masks": ["track", bag, "--box", box, "--masks", folder / "masks"],
            "moving": ["track", bag, "--moving"],
            "label, best": ["label", bag, "--keys", keys, "--guide", "best"],
        }
        usual = "--device", "cpu", "--out", folder / "boxes.csv"
        return {name: launch(*HFTRACK, *command, *usual)[0] for name, command in commands.items()}


def _over_topics(case: Case, plan: Plan) -> dict[str, float]:
    run = partial(run_node, case, 30 * plan.effort, guide="fast")
    plain = run(click=True)
    return {
        "a box": plain["round_trip"],
        "a click": plain["click_ms"],
        "masks": run(watch="tracker/mask")["round_trip"],
        "moving": run(start_on_motion=True, motion_targets=2)["round_trip"],
    }
