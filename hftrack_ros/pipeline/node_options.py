"""The tracker node's own parameters. They need no ROS, so offline tools can check a parameter file."""

from typing import Literal

from pydantic import Field, field_validator

from hftrack_ros.core.config import Strict


class StartOptions(Strict):
    """These are read once, at start-up."""

    model: str = Field(
        "hftrack-small", description="The name of a shipped model, or the path of a model file."
    )
    guide: Literal["auto", "fast", "best", "none"] = Field(
        "auto",
        description="The segmentation network that keeps each target's identity, outlines it and lets one "
        "click choose it. fast runs in real time on a second core. best sees every frame, and needs a GPU "
        "to keep up. auto is fast once `hftrack download` has been run, and none until then.",
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where the networks run: cpu, cuda, or auto for a GPU if there is one."
    )
    threads: int = Field(
        1,
        ge=1,
        le=64,
        description="How many CPU threads each network uses. More help only if cores are idle.",
    )
    initial_box: tuple[float, ...] = Field(
        (0.0, 0.0, 0.0, 0.0),
        description="A target's x, y, w, h in the first frame, and four more for each further target. "
        "With w and h of 0, it is the object at x, y. Four zeros start no target.",
    )
    autostart: bool = Field(
        True, description="Whether the node configures and activates itself, with no lifecycle manager."
    )
    reliability: Literal["match", "reliable", "best_effort"] = Field(
        "match", description="The QoS of the image and event subscriptions. match takes each publisher's own."
    )
    frame_id: str = Field(
        "camera",
        min_length=1,
        description="The frame_id of the outputs, if the camera's driver leaves it empty.",
    )
    imu_mounting: tuple[float, float, float] = Field(
        (0.0, 0.0, 0.0),
        description="The IMU's roll, pitch and yaw in radians, in a frame with x along the optical axis and "
        "z up. With zeros the mounting comes from /tf_static, and only without a transform is it that frame.",
    )

    @field_validator("initial_box")
    @classmethod
    def _whole_boxes(cls, numbers: tuple[float, ...]) -> tuple[float, ...]:
        if len(numbers) % 4:
            raise ValueError(f"a box is x, y, w, h, not {len(numbers)} numbers")
        if any(numbers) and any(
            min(size) <= 0 and any(size) for size in zip(numbers[2::4], numbers[3::4], strict=True)
        ):
            raise ValueError("width and height must both be above zero, or both be zero for a point")
        return numbers

    @property
    def boxes(self) -> list[tuple[float, ...]]:
        numbers = self.initial_box if any(self.initial_box) else ()
        return [numbers[at : at + 4] for at in range(0, len(numbers), 4)]


class LiveOptions(Strict):
    """They may change while the node runs."""

    image_timeout: float = Field(
        0.5,
        ge=0.05,
        le=600.0,
        description="If no frame is tracked for this many seconds, every target is reported lost.",
    )
    estimate_rate: float = Field(
        200.0,
        ge=0.0,
        le=2000.0,
        description="How many messages a second ~/estimates carries while it has a subscriber.",
    )
    field_of_view: float = Field(
        0.0,
        ge=0.0,
        le=170.0,
        description="The horizontal field of view in degrees, for bearings without CameraInfo. 0 is unknown.",
    )
    target_height: float = Field(
        0.0,
        ge=0.0,
        le=1000.0,
        description="The target's real height in metres, for a range without depth. 0 is unknown.",
    )
    one_click: bool = Field(
        True,
        description="With the guide, one click chooses the object under it. "
        "If this is false, clicks are always the corners of a box.",
    )
    min_depth: float = Field(
        0.1, ge=0.0, le=1e4, description="Metres; a depth image that puts a target nearer gives no range."
    )
    max_depth: float = Field(
        100.0, ge=0.0, le=1e4, description="Metres; a depth image that puts a target further gives no range."
    )
    detection_class: str = Field(
        "",
        coerce_numbers_to_str=True,
        description="Start targets on detections of this class: the class_id in vision_msgs, or the "
        "class_name in yolo_msgs. If it is empty, detections start none.",
    )
    detection_score: float = Field(
        0.5, ge=0.0, le=1.0, description="A detection with a lower score than this starts no target."
    )
    detection_choice: Literal["surest", "nearest"] = Field(
        "surest",
        description="Which detection to take: surest has the highest score, and nearest has the tallest box.",
    )
    detection_targets: int = Field(
        1, ge=1, le=32, description="Detections start targets only while there are fewer than this."
    )
    detection_patience: float = Field(
        3.0,
        ge=0.0,
        le=3600.0,
        description="A target that a detection started is replaced by another after it has been lost for "
        "this many seconds.",
    )


class NodeOptions(LiveOptions, StartOptions):
    """Both kinds, as a parameter file holds them."""
