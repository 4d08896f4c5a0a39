"""New processes: the time to the first box, and `hftrack track` on a bag."""

import io
import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

import psutil

from hftrack_ros.bench.footage import LOOP, PERIOD, SIZES, Footage
from hftrack_ros.bench.harness import Plan, Section, need_guide, timed
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND
from hftrack_ros.models.files import SHIPPED, locate, read_header
from hftrack_ros.recordings.writer import write_bag

HFTRACK = "-m", "hftrack_ros.cli.main"
# It ends at the box: taking the interpreter down would add a fifth.
FIRST_BOX = """
import os, sys, numpy as np
from hftrack_ros import Tracker
from hftrack_ros.events.types import Events
tracker, image = Tracker.load(sys.argv[1], "cpu", guide=sys.argv[3]), np.zeros((720, 1280, 3), np.uint8)
events = Events(*np.ones((4, 9), int)) if sys.argv[2] == "events" else None
tracker.init(image, (600, 300, 80, 80), events)
tracker.update(image, events)
os._exit(0)
"""


def launch(*arguments: object, **environment: str) -> tuple[float, float]:
    """Seconds that Python takes from start to exit, and the most MB that it held."""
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
    section = Section("Commands: `track` reads a bag of bgr8 and EventArray at 1 M events/s")
    with tempfile.TemporaryDirectory(prefix="hftrack-") as scratch:

        def start(what: str, model: str, *arguments: object, **environment: str) -> float:
            seconds, megabytes = launch(*arguments, **environment)
            section.add(what=what, model=model, seconds=seconds, mb=megabytes)
            return seconds

        folder, frames = Path(scratch), 3 + round(40 * plan.effort)
        for name, size in SIZES.items():
            footage = Footage(size)
            short, long = (write_footage(folder / f"{name}-{count}", footage, count) for count in (2, frames))
            for model in SHIPPED:
                box, out = ",".join(map(str, footage.boxes[0])), folder / "boxes.csv"
                call = partial(plan.track, box=[box], model=model, guide="none", device="cpu", out=out)
                with redirect_stderr(io.StringIO()):
                    call(short)  # fills the caches
                    row: dict[str, object] = {"what": f"track, {name}", "model": model}
                    for column, video in ("frame_ms", None), ("with_video_ms", folder / "overlay.mp4"):
                        run = partial(call, video=video)
                        row[column] = 1e3 * (timed(run, long) - timed(run, short)) / (frames - 2)
                section.rows.append(row)
                if name == "720p":
                    empty = dict.fromkeys(("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(folder / model))
                    for given in ("frames", "events")[: 1 + read_header(locate(model))[0].uses_events]:
                        program = "-c", FIRST_BOX, model, given, "none"
                        seconds = start(f"start to first box, Python, {given}", model, *program)
                        section.at_most(f"{model}, {given}: seconds to the first box", seconds, 1)
                        start("the same, no cache", model, *program, **empty)
                    command = "track", short, "--box", box, "--model", model, "--device", "cpu", "--out", out
                    seconds = start(
                        "track, two frames with events", model, *HFTRACK, *command, "--guide", "none"
                    )
                    section.at_most(f"{model}: seconds for `hftrack track` on two frames", seconds, 5)
        with section.unless():
            start(
                "start to first box, Python, guide",
                "wdt-small",
                "-c",
                FIRST_BOX,
                "wdt-small",
                "frames",
                need_guide(),
            )
    section.rows.sort(key=lambda row: "seconds" in row)
    return section


def write_footage(path: Path, footage: Footage, frames: int, rate: float = 1e6) -> Path:
    with write_bag(path) as bag:
        for index in range(frames):
            stamp = SECOND + (index + 1) * PERIOD
            if rate:
                bag.events(footage.events(rate, index), footage.size, stamp)
            bag.frame(footage.frames[index % LOOP], stamp)
    return path
