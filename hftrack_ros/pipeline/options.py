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
        description="A live frame waits this many seconds for its events, and is then tracked without them.",
    )
    skip_frames: bool = Field(
        default=True,
        description="When tracking falls behind a live camera, take the newest frame and skip the others.",
    )
    frame_history: float = Field(
        default=2.0,
        ge=0.0,
        le=30.0,
        description="A click or a service call may refer to a frame that is up to this many seconds old.",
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
        description="How many bits of a 16-bit pixel the camera uses. With 0, it is judged from the images.",
    )
    max_megapixels: float = Field(
        default=MAX_MEGAPIXELS,
        ge=0.01,
        le=200.0,
        description="Images with more megapixels than this are refused before they are decoded.",
    )
