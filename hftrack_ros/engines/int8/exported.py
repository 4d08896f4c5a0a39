"""The exported model file: a safetensors file whose tensors are the bytes of int8 ONNX graphs."""

import hashlib
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import safe_open

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.models.files import EXPORTED_FORMAT, fingerprint, read_header

SUFFIX = ".hftrack"
Graphs = dict[str, bytes]  # encode_template, frames and, for an event model, events


def seal(graphs: Graphs) -> str:
    """A sum of the graphs. A power cut or a worn memory card can leave them changed."""
    total = hashlib.sha256()
    for name in sorted(graphs):
        total.update(name.encode())
        total.update(graphs[name])
    return total.hexdigest()


def _config_seal(config: str) -> str:
    return hashlib.sha256(config.encode()).hexdigest()


def serialise(graphs: Graphs, weights: Path) -> bytes:
    """An exported file's bytes. It takes the config and the other texts of the file that it is made from."""
    config, texts = read_header(weights)
    texts |= {
        "hftrack_format": EXPORTED_FORMAT,
        "config": config.model_dump_json(),
        "exported_from": fingerprint(weights),
        "seal": seal(graphs),
        "config_seal": _config_seal(config.model_dump_json()),
    }
    tensors = {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
    return safetensors.numpy.save(tensors, texts)


def read_graphs(path: Path) -> Graphs:
    """The graphs, unless they or the config that they were built for have changed."""
    read_header(path)  # It names a file that is no model, or whose config is not valid.
    with safe_open(path, "numpy") as file:
        texts = file.metadata()
    # Files from release 0.3.0 have no such sum. The engine compares their config with the graphs' inputs.
    if texts.get("config_seal") not in (None, _config_seal(texts["config"])):
        raise HftrackError(
            f"{path} is corrupt: its config has changed since it was exported; export it again"
        )
    graphs = {name: tensor.tobytes() for name, tensor in safetensors.numpy.load_file(path).items()}
    if seal(graphs) != texts.get("seal"):
        raise HftrackError(f"{path} is corrupt: its graphs do not match their checksum")
    return graphs
