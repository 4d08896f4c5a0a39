"""A training run's config."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hftrack_ros.models.config import Strict
from hftrack_ros.training.synthetic.source import SyntheticData


class TrainConfig(Strict):
    model: str  # a name in MODELS
    start_from: str | None = None  # a model file, or a shipped name, whose matching weights are taken
    out: Path
    data: SyntheticData
    steps: PositiveInt
    batch: PositiveInt  # clips per step and process
    frames: PositiveInt = 1  # search frames per clip
    lr: PositiveFloat
    # The first prefix that a parameter's name starts with scales its rate. 0 freezes it, BatchNorm included.
    lr_scales: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    warm_up: NonNegativeInt = 0
    weight_decay: NonNegativeFloat = 1e-4
    clip_norm: PositiveFloat = 0.1
    wave_losses: bool = False
    precision: Literal["no", "fp16", "bf16"] = "bf16"  # on a GPU
    seed: int = 0
