"""Picks the engine for a device."""

from pathlib import Path

from hftrack_ros.engines.base import Engine
from hftrack_ros.errors import HftrackError

DEVICES = ("auto", "cpu", "cuda")


def load_engine(model: str | Path, device: str = "auto", threads: int = 1) -> Engine:
    """The fastest engine for a shipped model's name or a model file."""
    if device not in DEVICES:
        raise HftrackError(f"no device {device!r}: choose one of {', '.join(DEVICES)}")
    import torch

    from hftrack_ros.engines.plain import PlainEngine
    from hftrack_ros.models.checkpoints import load

    if device == "cuda" and not torch.cuda.is_available():
        raise HftrackError("device cuda: PyTorch finds no CUDA GPU")
    torch.set_num_threads(threads)
    return PlainEngine(load(model).to("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"))
