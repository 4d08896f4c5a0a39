"""The soak benchmark: the installed tracker for many minutes, under event bursts and a rival process."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray

from hftrack_ros.bench.evt3_messages import PACKETS, SPAN, address_words, message
from hftrack_ros.bench.probe import probed_tracker
from hftrack_ros.bench.processes import private_ros
from hftrack_ros.demo.scene import RATE, Scene
from hftrack_ros.events.codecs import evt3
from hftrack_ros.events.decoder import PACKED_TYPES
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.recordings.base import Message, Topic
from hftrack_ros.recordings.images import IMAGE, encode_image

BURST_FRAMES, BURST_EVERY = RATE // 2, 10 * RATE
_TOPICS = Topic("image", IMAGE), Topic("events", PACKED_TYPES[0])


class Soak(NamedTuple):
    """Times are seconds from the first frame."""

    sent: int
    estimates: int
    latencies: np.ndarray  # a row for each answer: its time, and its latency in seconds
    memory: np.ndarray  # a row for each second: its time, and the tracker's resident bytes
    states: list[str]
    counts: dict[str, str]  # from the tracker's last diagnostics


def soak(seconds: float, parameters: dict[str, Any]) -> Soak:
    """`parameters` are the tracker's. Bursts are ten times their `event_budget`."""
    scene = Scene(seconds=3.0)
    clip = list(scene.play())
    parameters = parameters | {"initial_box": scene.boxes[0].tolist(), "field_of_view": 70}
    with private_ros(), probed_tracker(parameters, _TOPICS) as probe, ExitStack() as stack:
        process, memory, counts = psutil.Process(probe.children[0].pid), [], {}

        def note(report: DiagnosticArray) -> None:
            memory.append((time.time_ns(), process.memory_info().rss))
            counts.update({pair.key: pair.value for part in report.status for pair in part.values})

        probe.create_subscription(DiagnosticArray, "/diagnostics", note, 10)
        probe.record_estimates(keep=False)
        probe.connect()
        rival = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        stack.callback(rival.kill)
        os.sched_setaffinity(rival.pid, [max(os.sched_getaffinity(0))])
        start, frames = time.time_ns(), round(seconds * RATE)
        probe.feed(_messages(clip, scene.size, start, frames, 10 * parameters["event_budget"]))
    return Soak(
        frames,
        probe.estimate_count,
        np.array([((each.stamp - start) / SECOND, each.latency) for each in probe.answers]),
        np.array([((when - start) / SECOND, size) for when, size in memory if when > start]),
        [target.state for each in probe.answers for target in each.targets],
        counts,
    )


def _messages(
    clip: list[tuple[int, np.ndarray, Events]], size: tuple[int, int], start: int, frames: int, burst: float
) -> Iterator[Message]:
    """The clip forth and back without end, its events as EVT 3.0 on a sensor clock that starts at zero."""
    flicker = _flicker(size, round(burst * SPAN))
    packets = [_packets(events, backwards) for _, _, events in clip for backwards in (False, True)]
    for frame in range(frames):
        turn = frame % (2 * len(clip) - 2)
        at = min(turn, 2 * len(clip) - 2 - turn)
        backwards = frame > 0 and (turn == 0 or turn >= len(clip))
        for part, words in enumerate(packets[2 * (at + backwards) + backwards]):
            number = frame * PACKETS + part
            if (frame - BURST_FRAMES) % BURST_EVERY < BURST_FRAMES:
                words = np.concatenate([words, flicker])
            stamp = start + (number + 1) * SPAN * 1000
            yield message(words, number, size, stamp)
        stamp -= SPAN * 500  # within the last packet, as a camera's exposure is before its image arrives
        yield Message(stamp, "image", IMAGE, encode_image(clip[at][1], stamp, "camera"))


def _packets(events: Events, backwards: bool) -> list[np.ndarray]:
    """One frame's events as address words, in `PACKETS` parts."""
    pairs = address_words(events, backwards)[:: -1 if backwards else 1]
    return [part.ravel() for part in np.array_split(pairs, PACKETS)]


def _flicker(size: tuple[int, int], count: int) -> np.ndarray:
    """At least `count` events in whole rows, ON and OFF by turns, as under a flickering lamp."""
    vectors = size[0] // 12
    rows = np.arange(-(-count // (12 * vectors)))
    words = np.full((len(rows), 2 + vectors), evt3.VECT_12 << 12 | 0xFFF, np.uint16)
    words[:, 0] = evt3.ADDR_Y << 12 | rows % size[1]
    words[:, 1] = evt3.VECT_BASE_X << 12 | rows // size[1] % 2 << 11
    return words.ravel()
