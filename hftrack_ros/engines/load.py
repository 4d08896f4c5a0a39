"""Picks the engine for a device. Torch is imported only for a GPU."""

import ctypes
import logging
import os
from functools import cache
from pathlib import Path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.extras import how_to_install, missing
from hftrack_ros.engines.base import Engine
from hftrack_ros.models.files import is_exported, locate, locate_weights, read_header

DEVICES = ("auto", "cpu", "cuda")
NO_GPU = "no NVIDIA GPU with a driver was found"


def driver_fault() -> str | None:
    """Why NVIDIA's driver offers no GPU. Containers and laptops often have its library alone."""
    try:
        code = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        return NO_GPU
    if code in (34, 100):  # CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_NO_DEVICE
        return NO_GPU
    return f"its driver fails with CUDA error {code}: see what nvidia-smi says" if code else None


def cuda_fault() -> str | None:
    """Why the CUDA engine cannot run, with the cure. Importing torch takes seconds, so it comes last."""
    if fault := driver_fault():
        return fault
    if absent := missing("gpu"):
        return f"{absent[0]} is missing: {how_to_install('gpu')} (on a Jetson, see docs/install.md first)"
    from importlib.metadata import version

    if not version("torch").endswith("+cpu"):
        import torch

        if torch.cuda.is_available():
            return None
    return f"PyTorch {version('torch')} cannot use it: install a CUDA build that suits the driver"


def has_cuda() -> bool:
    return cuda_fault() is None


@cache
def _say_once(fault: str) -> None:
    logging.getLogger(__name__).warning(
        "tracking on the CPU though there is an NVIDIA GPU (device cpu silences this): %s", fault
    )


def check_device(device: str, threads: int) -> int:
    """Refuses what no engine takes. Returns how many of the threads this machine has cores for."""
    if device not in DEVICES:
        raise HftrackError(f"no device {device!r}: choose one of {', '.join(DEVICES)}")
    if threads < 1:
        raise HftrackError(f"threads must be at least 1, not {threads}")
    return min(threads, os.cpu_count() or 1)


def runs_on_cuda(device: str) -> bool:
    """Whether to use the GPU. It is an error if `cuda` was asked for and cannot be had."""
    if device == "cpu":
        return False
    if (fault := cuda_fault()) and device == "cuda":
        raise HftrackError(f"device cuda needs an NVIDIA GPU that PyTorch can use: {fault}")
    if fault and fault != NO_GPU:
        _say_once(fault)
    return fault is None


def load_engine(model: str | Path, device: str = "auto", threads: int = 1) -> Engine:
    """The fastest engine for a shipped model's name or a model file. `threads` counts on a CPU only."""
    threads = check_device(device, threads)
    path = locate_weights(model) if device == "cuda" else locate(model)
    config, _ = read_header(path)
    if not is_exported(path) and runs_on_cuda(device):
        from hftrack_ros.engines.cuda.engine import CudaEngine
        from hftrack_ros.models.checkpoints import load

        return CudaEngine(load(path))
    from hftrack_ros.engines.int8.cache import graphs_of
    from hftrack_ros.engines.int8.engine import Int8Engine

    return Int8Engine(config, graphs_of(path), threads)


def load_reference(model: str | Path) -> Engine:
    """Plain PyTorch in float32, on one CPU thread."""
    import torch

    from hftrack_ros.engines.plain import PlainEngine
    from hftrack_ros.models.checkpoints import load

    torch.set_num_threads(1)
    return PlainEngine(load(model))
