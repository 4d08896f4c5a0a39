"""The CUDA engine beside plain PyTorch on the same card."""

import copy

import torch

from hftrack_ros.bench.footage import Footage
from hftrack_ros.bench.guide import look
from hftrack_ros.bench.harness import PAPER_SIZE, Plan, Section, Unavailable, need_guide, race
from hftrack_ros.bench.networks import Steady, agreement, network_of, without_elimination
from hftrack_ros.engines.base import Engine
from hftrack_ros.engines.cuda.engine import CudaEngine
from hftrack_ros.engines.plain import PlainEngine
from hftrack_ros.models.files import SHIPPED
from hftrack_ros.models.network import Network
from hftrack_ros.tracking.tracker import Tracker


def _engines(network: Network) -> tuple[CudaEngine, PlainEngine]:
    plain = PlainEngine(copy.deepcopy(network).cuda())
    return CudaEngine(network), plain


def measure(plan: Plan) -> Section:
    section = Section(
        "GPU: host frame and events to box, 720p, 1 M events/s; weights that do not ship are made up"
    )
    if not torch.cuda.is_available():
        raise Unavailable("there is no CUDA GPU")
    section.title += f"; {torch.cuda.get_device_name()}"
    footage = Footage()
    for name in plan.models or (*SHIPPED, *PAPER_SIZE):
        network = network_of(name)
        whole = without_elimination(network) if getattr(network.config.encoder, "eliminate_at", ()) else None
        ours, plain = _engines(network)
        pair: dict[str, Engine] = {"plain": plain, "ours": ours}
        trackers = {key: Tracker(Steady(each) if name in PAPER_SIZE else each) for key, each in pair.items()}
        times = race({key: footage.lap(each, 20) for key, each in trackers.items()}, 1.5 * plan.effort)
        gain, rate, overlap = times["plain"] / times["ours"], 1 / times["ours"], agreement(ours, plain, 48)
        milliseconds = {"float32_ms": 1e3 * times["plain"], "engine_ms": 1e3 * times["ours"]}
        section.add(model=name, **milliseconds, frames_per_s=rate, gain=gain, iou=overlap)
        if whole:
            section.rows[-1]["iou_without_elimination"] = agreement(*_engines(whole), 24)
        section.at_least(f"{name}: IoU with float32", overlap, 0.99)
        if name in ("hftrack-base", "wdt-vit"):
            section.at_least(f"{name}: rate over plain float32's", gain, 4)
        if name == "hftrack-base":
            section.at_least(f"{name}: frames a second (the goal is for an H100)", rate, 500)
    with section.unless():
        laps = {f"one look, {name}": look(need_guide(name), "cuda") for name in ("fast", "best")}
        laps[whole_step := "wdt-small, guide best"] = footage.lap(
            Tracker.load("wdt-small", "cuda", guide="best"), 20
        )
        times = race(laps, 3 * plan.effort)
        for name, seconds in times.items():
            section.add(model=name, engine_ms=1e3 * seconds, frames_per_s=1 / seconds)
        section.at_least(f"{whole_step}: frames a second", 1 / times[whole_step], 150)
    return section
