"""The options of the pipeline. The tracker node declares each as a parameter of the same name."""

from pydantic import Field

from hftrack_ros.events.options import EventOptions
from hftrack_ros.events.types import MAX_MEGAPIXELS


class Options(EventOptions):
    """They are fixed for the life of a pipeline."""

    event_timeout: float = Field(
        default=0.1,
        ge=0.0,
        le=10.0,
        description="Seconds that a live frame waits for its events before it goes on.",
    )
    skip_frames: bool = Field(
        default=True,
        description="When tracking falls behind a live camera, take the newest frame and skip the others.",
    )
    frame_history: float = Field(
        default=2.0,
        ge=0.0,
        le=30.0,
        description="Seconds of frames on which a target can still be set. Older ones are kept small.",
    )
    start_on_motion: bool = Field(
        default=False, description="Start a target on each thing that moves against the scene."
    )
    motion_targets: int = Field(
        default=16,
        ge=1,
        le=32,
        description="start_on_motion adds targets only while there are fewer than this.",
    )
    image_bits: int = Field(
        default=0,
        ge=0,
        le=16,
        description="Bits that the camera uses of a 16-bit pixel; 0 follows the images' own range.",
    )
    max_megapixels: float = Field(
        default=MAX_MEGAPIXELS,
        ge=0.01,
        le=200.0,
        description="Larger images are refused before they are decoded.",
    )
