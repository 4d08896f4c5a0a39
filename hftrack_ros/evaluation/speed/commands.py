"""New processes: the time to the first box, and `hftrack track` on a bag."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from hftrack_ros.engines.load import load_engine
from hftrack_ros.errors import HftrackError
from hftrack_ros.evaluation.speed.footage import LOOP, PERIOD, SIZES, Footage
from hftrack_ros.evaluation.speed.timing import Plan, Section
from hftrack_ros.events.types import SECOND
from hftrack_ros.models.files import SHIPPED
from hftrack_ros.recordings.writer import write_bag

FIRST_BOX = """
import sys, numpy as np
from hftrack_ros import Tracker
from hftrack_ros.events.types import Events
tracker, image = Tracker.load(sys.argv[1], "cpu"), np.zeros((720, 1280, 3), np.uint8)
events = Events(*np.ones((4, 9), int))
tracker.init(image, (600, 300, 80, 80), events)
tracker.update(image, events)
"""


def launch(*arguments: object, **environment: str) -> tuple[float, float]:
    """Seconds that Python takes from start to exit, and the most MB that it held, apart from its children."""
    began, most = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log, env=os.environ | environment)
        while process.poll() is None:
            most = max(most, process.memory_info().rss)
            time.sleep(0.01)
        if process.returncode:
            log.seek(0)
            raise HftrackError(f"a timed command failed: {log.read().strip().rpartition(os.linesep)[2]}")
    return time.perf_counter() - began, most / 1e6


def measure(plan: Plan) -> Section:
    section = Section("Commands: whole processes; `track` reads a bag of bgr8 and EventArray at 1 M events/s")
    with tempfile.TemporaryDirectory(prefix="hftrack-") as scratch:
        folder = Path(scratch)
        for model in SHIPPED:
            load_engine(model, "cpu")  # fills the cache
            seconds, megabytes = launch("-c", FIRST_BOX, model)
            section.rows.append(
                {"what": "Python, first box", "model": model, "start_s": seconds, "mb": megabytes}
            )
        seconds, megabytes = launch("-c", FIRST_BOX, model, XDG_CACHE_HOME=scratch)
        section.rows.append(
            {"what": "the same, empty cache", "model": model, "start_s": seconds, "mb": megabytes}
        )
        frames = 2 + round(60 * plan.effort + 1)
        for name, size in SIZES.items():
            footage = Footage(size)
            short, long = (_bag(folder / f"{name}-{count}", footage, count) for count in (2, frames))
            for model in SHIPPED if name == "720p" else ("hftrack-small",):
                track = ["-m", "hftrack_ros.cli.main", "track", "--model", model, "--device", "cpu"]
                track += ["--box", ",".join(map(str, footage.boxes[0])), "--out", str(folder / "boxes.csv")]
                start, _ = min(launch(*track, short) for _ in range(2))
                plain, megabytes = launch(*track, long)
                drawn, _ = launch(*track, long, "--video", folder / "overlay.mp4")
                plain, drawn = (1e3 * (each - start) / (frames - 2) for each in (plain, drawn))
                row = {"what": f"track, {name}", "model": model, "start_s": start, "mb": megabytes}
                section.rows.append(row | {"frame_ms": plain, "with_video_ms": drawn})
                if name == "720p":
                    section.at_most(f"{model}: seconds for `hftrack track` on two frames", start, 5)
    return section


def _bag(path: Path, footage: Footage, frames: int) -> Path:
    with write_bag(path) as bag:
        for index in range(frames):
            stamp = SECOND + (index + 1) * PERIOD
            bag.events(footage.events(1e6, index), footage.size, stamp)
            bag.frame(footage.frames[index % LOOP], stamp)
    return path
