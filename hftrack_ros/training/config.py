"""A training run's config, and its YAML file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from hftrack_ros.core.config import Strict, first_fault
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.models.config import MODELS, CompactConfig, ModelConfig
from hftrack_ros.models.files import locate
from hftrack_ros.training.synthetic.source import SyntheticData


class Videos(Strict):
    """A benchmark's download, or a folder of the user's own labelled recordings."""

    path: Path
    split: Literal["train", "val", "test"] | None = None  # by default train, and val for validation
    names: Path | None = None  # a file with one video's name a line
    share: PositiveFloat = 1.0  # of the clips, relative to the other sets


class RecordedData(Strict):
    """Clips cut from labelled videos. The defaults are OSTrack-256's."""

    kind: Literal["recorded"] = "recorded"
    sets: list[Videos] = Field(min_length=1)
    max_gap: PositiveInt = 200  # frames from the template to the first search frame
    max_stride: PositiveInt = 5  # from one search frame to the next
    centre_jitter: NonNegativeFloat = 3.0
    scale_jitter: float = Field(default=0.25, ge=0, le=1)
    flip: Literal["clip", "crop", "never"] = "clip"  # what is mirrored together
    absent: float = Field(default=0.0, ge=0, lt=1)  # the share of search crops that look away from the target
    degraded: float = Field(default=0.0, ge=0, le=1)  # the share of clips whose search frames need the events
    stale: float = Field(default=0.0, ge=0, le=1)  # the share whose recent template is as old as the first
    workers: NonNegativeInt = 4  # loading processes for each training process


class Validation(RecordedData):
    """The same clips at every save, with no flips and no changes of light."""

    clips: PositiveInt = 512


class MoreData(RecordedData):
    """Clips from labelled videos that take part of every batch."""

    clips: PositiveInt


class TrainConfig(Strict):
    model: str  # a name in MODELS
    changes: dict[str, Any] = Field(default_factory=dict)  # to that model's config, as for an ablation
    # A model file, a shipped name or an MAE backbone, whose weights are taken. Of several, the last counts.
    start_from: str | list[str] | None = None
    out: Path
    data: Annotated[SyntheticData | RecordedData, Field(discriminator="kind")]
    more_data: MoreData | None = None
    validation: Validation | None = None
    steps: PositiveInt
    batch: PositiveInt  # clips per pass and process
    total_batch: PositiveInt | None = None  # clips per step; too few processes accumulate gradients
    frames: PositiveInt = 1  # search frames per clip
    lr: PositiveFloat
    # The longest prefix of a parameter's name scales its rate. 0 freezes it, BatchNorm included.
    lr_scales: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    freeze_statistics: bool = False  # of every BatchNorm: a few recordings would skew them
    warm_up: NonNegativeInt = 0
    drop_at: PositiveInt | None = None  # the step from which the rate is a tenth; without it, a cosine to 0
    eliminate_over: tuple[NonNegativeInt, PositiveInt] | None = None  # steps over which elimination sets in
    weight_decay: NonNegativeFloat = 1e-4
    clip_norm: PositiveFloat = 0.1
    wave_losses: bool = False
    positive_weight: NonNegativeFloat = 1.0  # WDT eq. 12
    contrast_weight: NonNegativeFloat = 0.5  # WDT eq. 13
    frames_alone_weight: NonNegativeFloat = 0.0  # of an event model's loss when it is given no events
    swap_every: PositiveInt = 1  # the wave losses take every n-th clip of a batch
    optimiser: Literal["adamw", "muon"] = "adamw"
    precision: Literal["fp32", "fp16", "bf16"] = "bf16"  # a CPU takes bf16 if it has it, and else fp32
    compile: bool = False
    seed: NonNegativeInt = 0
    log_every: PositiveInt = 50
    save_every: PositiveInt = 1000

    @property
    def starts(self) -> list[str]:
        return [self.start_from] if isinstance(self.start_from, str) else self.start_from or []

    @property
    def starting_model(self) -> Path | None:
        """The model file that the run must beat. A backbone is none, and the file may be gone by now."""
        with suppress(HftrackError):
            if self.starts and ".pth" not in Path(self.starts[-1]).suffixes:
                return locate(self.starts[-1])
        return None

    @property
    def network(self) -> ModelConfig:
        """The named model's config with the changes."""
        return self.network_over({})

    def network_over(self, base: dict[str, Any]) -> ModelConfig:
        """The same, with `base` between the named model and the changes."""
        return ModelConfig.model_validate(
            _merged(_merged(MODELS[self.model].model_dump(), base), self.changes)
        )

    @model_validator(mode="after")
    def _parts_fit(self) -> "TrainConfig":
        if self.model not in MODELS:
            raise ValueError(f"model: {self.model!r} is not one of {', '.join(MODELS)}")
        try:
            network = self.network
        except ValidationError as error:
            raise ValueError(f"changes: {first_fault(error)}") from error
        if self.wave_losses and not network.wave:
            raise ValueError("wave_losses needs a model with a wave module")
        if self.frames_alone_weight and not network.uses_events:
            raise ValueError("frames_alone_weight needs a model that uses events")
        if network.wave and self.batch <= self.swap_every:
            raise ValueError("batch: the wave module needs at least 2, and more than swap_every")
        if self.more_data and self.more_data.clips > self.batch - 2:
            raise ValueError("more_data.clips: must leave at least 2 of the batch to data")
        if self.eliminate_over:
            if isinstance(network.encoder, CompactConfig):
                raise ValueError("eliminate_over: the compact encoder eliminates no candidates")
            if self.eliminate_over[0] >= self.eliminate_over[1]:
                raise ValueError("eliminate_over: the first step must come before the second")
        return self


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


class _Loader(yaml.SafeLoader):
    """PyYAML would take the last of a repeated key, 1e3 for text and 0100 for 64."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ValueError(f"line {key.start_mark.line + 1} repeats the key {key.value}")
            seen.add(str(key.value))
        return node


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))


def _parse(text: str | bytes, origin: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise HftrackError(f"{origin} is not YAML: {' '.join(str(error).split())}") from error


def read_config(path: Path, overrides: Iterable[str] = ()) -> TrainConfig:
    """A YAML file's config. Each override is KEY=VALUE, with dots between nested keys and a YAML value."""
    values = _parse(path.read_bytes(), path)
    if not isinstance(values, dict):
        raise HftrackError(
            f"{path} must hold keys and values, as `hftrack train fine-tune-wdt-small --show` does"
        )
    for override in overrides:
        keys, equals, text = override.partition("=")
        if not equals:
            raise HftrackError(f"--set {override}: give KEY=VALUE")
        change = _parse(text, f"--set {override}")
        for key in reversed(keys.split(".")):
            change = {key: change}
        values = _merged(values, change)
    if isinstance(values.get("data"), dict):
        values["data"].setdefault("kind", "synthetic" if "materials" in values["data"] else "recorded")
    try:
        return TrainConfig.model_validate(values)
    except ValidationError as error:
        raise HftrackError(f"{path}: {first_fault(error)}") from error
