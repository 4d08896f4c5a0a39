"""The `event_latency` section of `hftrack bench`: how soon an event message shows on `~/estimates`."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hftrack_ros.bench.evt3_messages import PACKETS, SPAN, address_words, message, time_words
from hftrack_ros.bench.footage import LOOP, SIZES, Footage
from hftrack_ros.bench.harness import Plan, Section, need_guide, over_dds
from hftrack_ros.bench.packets import EVENT_PACKET
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.simulator import Simulator
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.recordings.base import Message, Topic
from hftrack_ros.recordings.images import IMAGE, encode_image

EVENT_RATE, ESTIMATE_RATE = 5e6, 1000  # a second
RUNS = ("hftrack-small", "fast"), ("wdt-small", "fast"), ("hftrack-small", "none")  # models and guides
SETTLE = 90  # frames


class _Packet(NamedTuple):
    words: np.ndarray  # in pairs
    rows: np.ndarray  # that are left for times
    times: np.ndarray  # microseconds from its start


def measure(plan: Plan) -> Section:
    section = Section(
        f"Estimates at {ESTIMATE_RATE} Hz: 720p at 30 frames/s with 5 M simulated events/s; "
        "ms from an event message's publisher to the estimate that used it"
    )
    with over_dds(section) as ready:
        for model, guide in RUNS if ready else ():
            with section.unless():
                row = _run(model, need_guide(guide), SETTLE + 30 + round(300 * plan.effort))
                section.add(model=model, guide=guide, **row)
                name = f"{model}, guide {guide}"
                section.at_least(f"{name}: estimates a second", round(row["per_second"]), ESTIMATE_RATE)
                section.at_most(f"{name}: median", row["median"], 2)
                section.at_most(f"{name}: 99th percentile", row["99"], 15)
                section.at_most(f"{name}: CPU ms an estimate", row["cpu"], 0.4)
    return section


def _run(model: str, guide: str, frames: int) -> dict[str, Any]:
    from hftrack_ros.bench.probe import probed_tracker
    from hftrack_ros.bench.processes import peak_megabytes

    footage, sent = Footage(SIZES["720p"]), list[tuple[int, int]]()
    parameters: dict[str, object] = {"model": model, "guide": guide, "device": "cpu", "field_of_view": 70}
    parameters |= {"initial_box": list(map(float, footage.boxes[0])), "estimate_rate": float(ESTIMATE_RATE)}
    loop = _loop_of_packets(footage)

    def note(each: Message) -> None:
        if each.topic == "events":
            sent.append((each.time, time.time_ns()))

    with probed_tracker(parameters, [Topic("image", IMAGE), Topic("events", EVENT_PACKET)]) as probe:
        probe.record_estimates()
        probe.wait(lambda: probe.count_subscribers("events"))
        probe.connect()
        probe.feed(_messages(footage, loop, frames), note)
        memory = peak_megabytes(probe.children[0])

    # An estimate has used a message if its measurement is as new as the message's last event.
    ends, published = np.array(sent[SETTLE * PACKETS :]).T
    answers = [each for each in probe.answers if each.stamp >= ends[0]]
    estimates = [(when, each) for when, each in probe.estimates() if when > published[0] and each.targets]
    if not answers or not estimates:
        raise HftrackError("the node gave no estimates; see docs/troubleshooting.md")
    written = np.array([when for when, _ in estimates])
    known = np.maximum.accumulate([each.stamp - round(each.targets[0].age * SECOND) for _, each in estimates])
    used = np.searchsorted(known, ends - 10_000)[:-PACKETS].clip(max=len(written) - 1)
    usual, slow = np.percentile((written[used] - published[:-PACKETS]) / 1e6, [50, 99]).tolist()
    return {
        "per_second": (written < published[-1]).sum() * SECOND / (published[-1] - published[0]),
        "median": usual,
        "99": slow,
        "cpu": probe.reported("estimates", "cpu_ms"),
        "frame_round_trip": 1e3 * float(np.median([each.latency for each in answers])),
        "answered_percent": 100 * len(answers) / (frames - SETTLE),
        "peak_mb": memory,
    }


def _loop_of_packets(footage: Footage) -> list[_Packet]:
    """The target's events are simulated, and noise all over the sensor makes up the rate."""
    simulator, loop, period = Simulator(), [], PACKETS * SPAN * 1000
    simulator.restart(footage.frames[-1], 0)
    for index, frame in enumerate(footage.frames):
        moved = simulator.step(frame, (index + 1) * period)
        noise = footage.events(EVENT_RATE - len(moved) * SECOND / period, index)
        micros = np.concatenate([moved.t - index * period, noise.t - noise.t[0]]) // 1000
        words = address_words(Events.join([moved, noise]))
        for part in range(PACKETS):
            (ours,) = (micros // SPAN == part).nonzero()
            ours = ours[micros[ours].argsort(kind="stable")]
            times, first = np.unique(micros[ours] % SPAN, return_index=True)
            loop.append(
                _Packet(np.insert(words[ours], first, 0, axis=0), first + np.arange(len(first)), times)
            )
    return loop


def _messages(footage: Footage, loop: list[_Packet], frames: int) -> Iterator[Message]:
    """Frames and events share the sensor's clock. Each message is sent when its span is over."""
    for number in range(len(loop), len(loop) + frames * PACKETS):
        words, rows, times = loop[number % len(loop)]
        words[rows], end = time_words(number * SPAN + times), (number + 1) * SPAN * 1000
        yield message(words, number, footage.size, end)
        if (number + 1) % PACKETS == 0:
            image = footage.frames[number // PACKETS % LOOP]
            yield Message(end - 1, "image", IMAGE, encode_image(image, end - 1, "camera"))
