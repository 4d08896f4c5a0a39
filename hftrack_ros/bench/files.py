"""Event files: how fast each format is read, and that memory does not grow with a file's length."""

import logging
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from hftrack_ros.bench.event_writers import WRITERS
from hftrack_ros.bench.harness import Plan, Section
from hftrack_ros.core.extras import explain
from hftrack_ros.events.types import Events, Packet
from hftrack_ros.recordings.reader import open_recording

SIZE = 640, 480
SHORT = 1_000_000  # events, at an effort of 1; a fifth of that as text
_LAPS = 3


def measure(plan: Plan) -> Section:
    section = Section("Files: generated events, from opening to the last packet, in CPU time; peak MB")
    short = max(round(SHORT * plan.effort), 1000)
    events, spawn = _generate(10 * short), multiprocessing.get_context("spawn")
    for name, write in (WRITERS | {"aedat4": _write_aedat4}).items():
        count = short // 5 if name == "text" else short
        with TemporaryDirectory(prefix="hftrack-") as folder, ProcessPoolExecutor(1, spawn) as fresh:
            files = Path(folder, "short"), Path(folder, "long")
            try:
                write(files[0], events[:count], SIZE)
                write(files[1], events[: 10 * count], SIZE)
            except ModuleNotFoundError as error:
                section.skipped.append(f"{name}: {explain(error)}")
                continue
            read, rate, before, after = fresh.submit(_read_both, *files).result()
            assert read == 10 * count, name
            size = files[1].stat().st_size / read
        memory = {"memory": before, "at_ten_times_the_length": after}
        section.add(format=name, bytes_an_event=size, millions_a_second=rate, **memory)
        if name != "text":
            section.at_least(f"{name}: millions of events a second", rate, 30)
        section.at_most(f"{name}: memory at ten times the length, in percent", 100 * after / before, 110)
    for path in plan.recordings:
        section.add(format=f"{path.name}, recorded", millions_a_second=_rate(path)[1])
    return section


def _generate(count: int) -> Events:
    """Five million a second. A sensor reads out a row at a time; here each has four events on average."""
    random = np.random.default_rng(0)
    burst = np.cumsum(random.random(count, np.float32) < 0.25)
    x = random.integers(0, SIZE[0], burst[-1] + 1)[burst] + np.cumsum(random.integers(1, 6, count))
    y, p = (random.integers(0, limit, burst[-1] + 1)[burst] for limit in (SIZE[1], 2))
    return Events((10**6 + burst * 4 // 5) * 1000, x % SIZE[0], y, p)


def _write_aedat4(path: Path, events: Events, size: tuple[int, int]) -> None:
    """As many events of dv-processing's own making: it takes ours only one at a time."""
    import dv_processing as dv

    named = path.with_suffix(".aedat4")
    writer = dv.io.MonoCameraWriter(str(named), dv.io.MonoCameraWriter.EventOnlyConfig("camera", size))
    for start in range(0, len(events), 50_000):
        count, span = min(50_000, len(events) - start), timedelta(milliseconds=10)
        writer.writeEvents(dv.data.generate.uniformEventsWithinTimeRange(1 + start, span, size, count, start))
    del writer  # which closes the file
    named.rename(path)


def _read(path: Path) -> tuple[int, float]:
    began, recording = time.process_time(), open_recording(path)
    count = sum(len(item.events) for item in recording.read(frames=False) if isinstance(item, Packet))
    return count, time.process_time() - began


def _rate(path: Path) -> tuple[int, float]:
    counts, seconds = zip(*(_read(path) for _ in range(_LAPS)), strict=True)
    return counts[0], counts[0] / median(seconds) / 1e6


def _read_both(short: Path, long: Path) -> tuple[int, float, float, float]:
    logging.disable()  # the notes on guessed sizes
    _read(short)  # compiling takes more memory than reading
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    _read(short)
    before = _peak()
    return *_rate(long), before, _peak()


def _peak() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
