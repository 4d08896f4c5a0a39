"""A run's folder: the model files that track, and the checkpoint that resumes."""

import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from typing import Any

import safetensors.torch
import torch
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import output_path
from hftrack_ros.models.checkpoints import check_weights, serialise
from hftrack_ros.models.config import ModelConfig
from hftrack_ros.models.files import read_confidence
from hftrack_ros.models.network import Network
from hftrack_ros.training.config import TrainConfig

FORMAT = "1"
CHECKPOINT, MODEL, BEST = "checkpoint.safetensors", "model.safetensors", "best.safetensors"
REJECTED = "rejected.safetensors"  # what was best on the crops, if it tracks no better than the start
# A resumed run may differ in these: they leave its weights as they are.
_FREE: dict[str, Any] = dict.fromkeys(("out", "compile", "log_every", "save_every"), True) | {
    "data": {"workers"},
    "more_data": {"workers"},
    "validation": {"workers"},
}
# A checkpoint of 0.2.0 names its model and holds no more of it. The small models have changed since.
_OLD_CROP = {"search_size": 224, "search_factor": 4.0}
_OLD_MODELS: dict[str, dict[str, Any]] = {
    "wdt-small": _OLD_CROP,
    "hftrack-small": _OLD_CROP | {"fusion": {"ffe_hidden": 32}},
}


@dataclass
class Progress:
    """What a checkpoint holds beside its tensors."""

    step: int = 0  # steps done
    passes: int = 1  # batches per step, over all processes
    best_iou: float = -1.0  # on the validation crops
    first_iou: float | None = None  # a checkpoint of 0.3.0 has neither of these
    last_iou: float | None = None
    scaler: dict[str, float] = field(default_factory=dict)  # fp16's loss scale


class Store:
    """Every file is replaced in one move, so a kill at any moment leaves the last good one."""

    def __init__(self, config: TrainConfig) -> None:
        self.config, self.folder = config, config.out.expanduser()
        self.checkpoint = self.folder / CHECKPOINT
        self.network = config.network  # `progress` puts the checkpoint's own in its place

    def progress(self) -> Progress | None:
        """How far this run has come, or None for a new one. Another run's folder is refused."""
        if not self.checkpoint.exists():
            if (self.folder / MODEL).exists():
                raise HftrackError(f"{self.folder} holds a model but no checkpoint: give a new folder as out")
            return None
        try:
            with safe_open(self.checkpoint, "pt") as file:
                header = file.metadata() or {}
            if (version := header["hftrack_checkpoint"]) != FORMAT:
                raise HftrackError(f"{self.checkpoint} has format {version}; this release reads {FORMAT}")
            run = TrainConfig.model_validate_json(header["run"])
            stored = run.model_dump(exclude=_FREE)
            self.network = (
                ModelConfig.model_validate_json(header["network"])
                if "network" in header
                else run.network_over(_OLD_MODELS.get(run.model, {}))
            )
            progress = Progress(**json.loads(header["progress"]))
        except (SafetensorError, KeyError, TypeError, ValidationError, json.JSONDecodeError) as error:
            raise HftrackError(f"{self.checkpoint} is damaged, or is not a checkpoint") from error
        if changed := [
            key for key, value in self.config.model_dump(exclude=_FREE).items() if value != stored[key]
        ]:
            raise HftrackError(
                f"{self.folder} holds a run with another {', '.join(changed)}: restore it, or give a new out"
            )
        return progress

    def restore(self, objective: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        tensors = safetensors.torch.load_file(self.checkpoint)
        weights = {name: tensor for name, tensor in tensors.items() if "/" not in name}
        check_weights(self.checkpoint, weights, objective.state_dict(), "its own config")
        objective.load_state_dict(weights)
        places = {name: place for place, name in enumerate(_optimised(objective, optimiser))}
        state: dict[int, dict[str, Tensor]] = {}
        for key in tensors.keys() - weights.keys():
            name, _, moment = key.partition("/")
            # A fused step walks a parameter and its moments in memory order, so their strides must agree.
            stored, parameter = tensors[key], objective.get_parameter(name)
            state.setdefault(places[name], {})[moment] = (
                stored.clone() if moment == "step" else torch.empty_like(parameter).copy_(stored)
            )
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})

    def save(self, objective: nn.Module, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
        tensors = dict(objective.state_dict())
        for name, parameter in _optimised(objective, optimiser).items():
            tensors |= {
                f"{name}/{moment}": each
                for moment, each in optimiser.state.get(parameter, {}).items()
                if isinstance(each, Tensor)
            }
        header = {
            "hftrack_checkpoint": FORMAT,
            "run": self.config.model_dump_json(),
            "network": self.network.model_dump_json(),
            "progress": json.dumps(asdict(progress)),
        }
        on_host = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        self._write(CHECKPOINT, safetensors.torch.save(on_host, header))

    def save_model(self, name: str, network: Network, step: int) -> None:
        """The file inherits the starting model's confidence."""
        texts = {"step": str(step)}
        if (start := self.config.starting_model) and (confidence := read_confidence(start)):
            texts["confidence"] = confidence
        self._write(name, serialise(network, texts))

    def sweep(self) -> None:
        """Removes what a kill left half written."""
        for name in CHECKPOINT, MODEL, BEST, REJECTED:
            for file in self.folder.glob(f".hftrack-*/{name}"):
                shutil.rmtree(file.parent)

    def _write(self, name: str, data: bytes) -> None:
        with output_path(self.folder / name, self.config.starts) as scratch, scratch.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # a power cut must not leave the new name on an empty file


def _optimised(objective: nn.Module, optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    """The optimiser's parameters by name, in its own order."""
    names = {parameter: name for name, parameter in objective.named_parameters()}
    return {names[each]: each for group in optimiser.param_groups for each in group["params"]}
