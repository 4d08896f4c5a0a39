"""The node's pipeline from serialized messages to boxes, stage by stage."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from hftrack_ros.bench.footage import LOOP, PERIOD, SIZES, Footage
from hftrack_ros.bench.harness import Plan, Section
from hftrack_ros.bench.packets import EVENT_PACKET, packet
from hftrack_ros.engines.base import Engine
from hftrack_ros.engines.load import load_engine
from hftrack_ros.engines.stopwatch import Stopwatch
from hftrack_ros.events.decoder import EventDecoder
from hftrack_ros.events.types import SECOND
from hftrack_ros.models.files import SHIPPED
from hftrack_ros.outputs.overlay import draw_overlay
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.recordings.base import Message
from hftrack_ros.recordings.images import IMAGE, ImageDecoder, encode_image
from hftrack_ros.tracking.tracker import Tracker

PACKETS = 8  # to a frame
SPAN = PERIOD // PACKETS
STAGES = ("decode", "align", "around_network", "network")


class Case(NamedTuple):
    size: str
    rate: float  # millions of events a second; 0 means wdt-small
    targets: int = 1
    lost: bool = False
    rigid: bool = False

    @property
    def model(self) -> str:
        return "hftrack-small" if self.rate else "wdt-small"

    def row(self) -> dict[str, Any]:
        targets = f"{self.targets}, rigid" if self.rigid else self.targets
        return {"model": self.model, "size": self.size, "mev_per_s": self.rate, "targets": targets}

    def footage(self) -> Footage:
        return Footage(SIZES[self.size], self.targets, self.rigid)

    def packets(self, index: int) -> list[Message]:
        """The event messages that come before a frame. The last carries the stream past its stamp."""
        numbers = range(index * PACKETS, (index + 1) * PACKETS if self.rate else 0)
        data = {k: packet("evt3", SIZES[self.size], 1e6 * self.rate, SPAN, k) for k in numbers}
        return [Message(SECOND + k * SPAN, "events", EVENT_PACKET, data[k]) for k in numbers]

    def image_stamp(self, index: int) -> int:
        return SECOND + ((index + 1) * PACKETS - 1) * SPAN

    def image(self, footage: Footage, index: int) -> Message:
        stamp = self.image_stamp(index)
        pixels = footage.empty if self.lost and index else footage.frames[index % LOOP]
        return Message(stamp, "image", IMAGE, encode_image(pixels, stamp))


@contextmanager
def stage(seconds: dict[str, float], name: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - began


def measure(plan: Plan) -> Section:
    section = Section("Stages: ms for each frame, from bgr8 and evt3 messages at 30 frames/s to boxes")
    engines = {name: load_engine(name, "cpu") for name in SHIPPED}
    for size in SIZES:
        cases = [Case(size, rate) for rate in (0, 0.1, 1, 10, 50)]
        cases += [Case(size, rate, *more) for rate in (0, 1) for more in ((8, False), (1, True))]
        for case in *cases, Case(size, 0, 8, rigid=True):
            laps = max(1, round(plan.effort * (1 if case.targets > 1 or case.rate > 10 else 3)))
            section.rows.append(case.row() | run_case(case, engines[case.model], laps))
            if case in (Case("720p", 0), Case("720p", 1)):
                last = section.rows[-1]
                share = 100 * (last["total"] / last["network"] - 1)
                section.at_most(f"{case.model}, 720p: the rest, in percent of the network's time", share, 20)
    return section


def run_case(case: Case, engine: Engine, laps: int) -> dict[str, Any]:
    """The mean frame of the median loop, and the state that the targets were mostly in."""
    footage, watch = case.footage(), Stopwatch(engine)
    pipeline = Pipeline(Tracker(watch), boxes=footage.boxes, live=True)
    pipeline.warm_up()
    decoders: dict[str, Any] = {
        "image": ImageDecoder(),
        "events": EventDecoder(EVENT_PACKET, budget=pipeline.options.event_budget),
    }
    warm, loops, states = LOOP if case.lost else 2, [], Counter[str]()
    spent: dict[str, float] = {}
    for index in range(warm + laps * LOOP):
        if (index - warm) % LOOP == 0:
            spent.clear()
            watch.take()
        for message in *case.packets(index), case.image(footage, index):
            with stage(spent, "decode"):
                item = decoders[message.topic].decode(message.data, message.time + SPAN)
            with stage(spent, "align"):
                pipeline.push(item)
        with stage(spent, "around_network"):
            step = pipeline.step(1.0)
        assert step is not None and not step.frames_alone
        with stage(spent, "overlay"):
            draw_overlay(step.frame.image, step.targets, step.events)
        if index >= warm:
            states.update(target.state.value for target in step.targets)
            if (index - warm) % LOOP == LOOP - 1:
                loops.append(spent | {"network": watch.take()})
    loops.sort(key=lambda each: each["around_network"])
    ms = {name: 1e3 * seconds / LOOP for name, seconds in loops[laps // 2].items()}
    ms["around_network"] -= ms["network"]
    times = {name: ms[name] for name in STAGES}
    return {
        "state": states.most_common(1)[0][0],
        **times,
        "total": sum(times.values()),
        "overlay": ms["overlay"],
    }
