"""Picks the guide's engine. It reads the downloaded weights, and never uses the network."""

import os
from functools import partial

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.guide.base import GuideEngine
from hftrack_ros.engines.guide.weights import Weights, is_intact, weights_path
from hftrack_ros.engines.load import check_device, runs_on_cuda

GUIDES = ("auto", "fast", "best", "none")
SIZES = {"fast": 256, "best": 448}  # of the crop


def resolve_guide(name: str) -> str:
    """Which of fast, best and none a name stands for on this machine."""
    if name not in GUIDES:
        raise HftrackError(f"no guide {name!r}: choose one of {', '.join(GUIDES)}")
    if name == "auto":
        return "fast" if os.path.isfile(weights_path()) else "none"
    return name


def load_guide(
    name: str = "auto", device: str = "auto", threads: int = 1, size: int | None = None
) -> GuideEngine | None:
    """The guide's engine, or None for no guide. `size`, a multiple of 32, replaces the crop's usual side."""
    if (name := resolve_guide(name)) == "none":
        return None
    path = weights_path()
    if not path.is_file():
        raise HftrackError(f"the guide {name!r} needs its weights: run `hftrack download`")
    if not is_intact(path):
        raise HftrackError(f"{path} is damaged: run `hftrack download` again, or choose the guide 'none'")
    from hftrack_ros.engines.guide.engine import SamEngine

    threads, size = check_device(device, threads), size or SIZES[name]
    if runs_on_cuda(device):
        from hftrack_ros.engines.guide.cuda import TorchStep

        return SamEngine(Weights(path), size, TorchStep)
    from hftrack_ros.engines.guide.cpu import compile_step

    return SamEngine(Weights(path), size, partial(compile_step, threads=threads))
