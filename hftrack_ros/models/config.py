"""What a network is made of. Imports without torch, so that a cached engine starts fast."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

STRIDE = 16  # crop pixels per cell of the score map
EVENT_BINS = 3


class Strict(BaseModel):
    """A config in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class CompactConfig(Strict):
    """A MobileNetV4 trunk and a few matching blocks; events have a light stem of their own."""

    kind: Literal["compact"] = "compact"
    width: PositiveInt = 128
    depth: PositiveInt = 4
    heads: PositiveInt = 2
    event_depth: PositiveInt = 1


class WaveConfig(Strict):
    """WDT's phase-amplitude module."""

    taps: PositiveInt = 7


class FusionConfig(Strict):
    """How HFTrack joins event features to the frame's."""

    ffe_hidden: PositiveInt | None = 192  # None leaves FFE out
    sid_width: PositiveInt | None = 192  # None leaves SID out
    sid_depth: PositiveInt = 3
    sid_heads: PositiveInt = 3
    add_events: bool = False  # F + E, the paper's ablation baseline


class ModelConfig(Strict):
    """Encoder -> optional modules -> head, and the crops that they take."""

    encoder: Annotated[CompactConfig, Field(discriminator="kind")]
    template_size: PositiveInt
    search_size: PositiveInt
    template_factor: PositiveFloat = 2.0  # crop side over the square root of the box's area
    search_factor: PositiveFloat = 4.0
    templates: Literal[1, 2] = 1  # the second one follows the target's recent look
    event_shrink: PositiveInt = 1  # a crop's side over its voxel grid's
    head_widths: tuple[PositiveInt, ...] = (256, 128, 64, 32)
    # "centre": OSTrack's peak at the target's centre. "overlap": the box's expected IoU with the truth.
    score: Literal["centre", "overlap"] = "centre"
    wave: WaveConfig | None = None
    fusion: FusionConfig | None = None

    @property
    def grid(self) -> int:
        """Cells along a side of the score map."""
        return self.search_size // STRIDE

    @property
    def uses_events(self) -> bool:
        return self.fusion is not None

    @property
    def query_width(self) -> int:
        """The temporal query is (1, query_width), and zeros in a target's first frame."""
        return (self.fusion and self.fusion.sid_width) or 1


_WDT_SMALL = ModelConfig(
    encoder=CompactConfig(),
    template_size=112,
    search_size=224,
    templates=2,
    head_widths=(48, 32),
    score="overlap",
    wave=WaveConfig(),
)

MODELS: dict[str, ModelConfig] = {
    "wdt-small": _WDT_SMALL,
    "hftrack-small": _WDT_SMALL.model_copy(
        update={
            "event_shrink": 2,
            "fusion": FusionConfig(ffe_hidden=32, sid_width=48, sid_heads=1, add_events=True),
        }
    ),
}
