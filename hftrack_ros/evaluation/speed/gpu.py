"""The CUDA engine beside plain PyTorch on the same card."""

import copy

import torch

from hftrack_ros.engines.cuda.engine import CudaEngine
from hftrack_ros.engines.plain import PlainEngine
from hftrack_ros.evaluation.speed.footage import Footage
from hftrack_ros.evaluation.speed.networks import agreement, network_of
from hftrack_ros.evaluation.speed.timing import PAPER_SIZE, Plan, Section, race
from hftrack_ros.models.files import SHIPPED
from hftrack_ros.tracking.tracker import Tracker


def measure(plan: Plan) -> Section:
    section = Section(
        "GPU: host frame and events to box, 720p, 1 M events/s; weights that do not ship are made up"
    )
    if not torch.cuda.is_available():
        section.skipped.append("there is no CUDA GPU")
        return section
    section.title += f"; {torch.cuda.get_device_name()}"
    footage = Footage()
    for name in plan.models or (*SHIPPED, *PAPER_SIZE):
        network = network_of(name)
        plain, ours = PlainEngine(copy.deepcopy(network).cuda()), CudaEngine(network)
        times = race({"plain": footage.lap(Tracker(plain)), "ours": footage.lap(Tracker(ours))}, plan.effort)
        gain, rate, overlap = times["plain"] / times["ours"], 1 / times["ours"], agreement(ours, plain, 24)
        milliseconds = {"float32_ms": 1e3 * times["plain"], "engine_ms": 1e3 * times["ours"]}
        section.rows.append(
            {"model": name, **milliseconds, "frames_per_s": rate, "gain": gain, "iou": overlap}
        )
        section.at_least(f"{name}: IoU with float32", overlap, 0.99)
        if name in ("hftrack-base", "wdt-vit"):
            section.at_least(f"{name}: rate over plain float32's", gain, 4)
        if name == "hftrack-base":
            section.at_least(f"{name}: frames a second (the goal is for an H100)", rate, 500)
    return section
