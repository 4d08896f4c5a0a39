"""Model files: safetensors that carry their config and a format version."""

from pathlib import Path

import safetensors.torch
import torch

from hftrack_ros.errors import HftrackError
from hftrack_ros.models.files import FORMAT, locate, read_header
from hftrack_ros.models.network import Network


def serialise(network: Network, texts: dict[str, str] | None = None, half: bool = False) -> bytes:
    """A model file's bytes. `half` stores the matrices and kernels in float16."""
    tensors = {
        name: tensor.detach().to("cpu", torch.float16 if half and tensor.ndim > 1 else None).contiguous()
        for name, tensor in network.state_dict().items()
    }
    header = {**(texts or {}), "hftrack_format": str(FORMAT), "config": network.config.model_dump_json()}
    return safetensors.torch.save(tensors, header)


def load(model: str | Path) -> Network:
    """The network of a shipped name or a model file, in eval mode. Every weight must be there and finite."""
    path = locate(model)
    network = Network(read_header(path)[0])
    tensors = safetensors.torch.load_file(path)
    wanted = {name: tensor.shape for name, tensor in network.state_dict().items()}
    for name in sorted(wanted.keys() | tensors.keys()):
        if name not in tensors or tensors[name].shape != wanted.get(name):
            raise HftrackError(f"{path} does not match its own config at {name}")
        if not tensors[name].isfinite().all():
            raise HftrackError(f"{path} is corrupt: {name} is not finite")
    network.load_state_dict(tensors)
    return network.eval()
