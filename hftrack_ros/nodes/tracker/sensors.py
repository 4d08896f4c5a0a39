"""The tracker's optional inputs: an IMU for the camera's rotation, its mounting, and depth for range."""

import time

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND
from hftrack_ros.events.wire import WireReader, text
from hftrack_ros.following.attitude import STILL, Imu
from hftrack_ros.following.mounting import StaticFrames, from_angles
from hftrack_ros.following.present import Present
from hftrack_ros.following.ranging import Ranger
from hftrack_ros.nodes.faults import Faults
from hftrack_ros.nodes.inputs import Input, Kind, message_class
from hftrack_ros.nodes.pump import Pump
from hftrack_ros.recordings.images import COMPRESSED_IMAGE, IMAGE

_IMU = Kind.only("sensor_msgs/msg/Imu", depth=200)
_TRANSFORMS = Kind.only("tf2_msgs/msg/TFMessage", depth=100, latched=True)
_DEPTH = Kind((IMAGE, COMPRESSED_IMAGE).__contains__, f"{IMAGE} or {COMPRESSED_IMAGE}", depth=2)


class Sensors:
    """`angles` override the IMU's mounting, unless they are zero."""

    def __init__(
        self, node: Node, faults: Faults, pump: Pump, present: Present, angles: tuple[float, ...]
    ) -> None:
        self.attitude, self.ranger, self._faults = Imu(), Ranger(), faults
        self._present, self._clock = present, node.get_clock()
        self._reader = WireReader("d" * 17)  # up to the first of the gyro's covariance
        self._frames, self._imu_frame = StaticFrames(), b""
        self._by_angles, self._overridden = from_angles(angles), any(angles)
        self.attitude.mount(self._by_angles)
        self.mounted = "as in imu_mounting"  # where the mounting comes from, in words
        self.lacks_transform = False  # the IMU's frame id says that it does not have the default axes
        self.imu = Input(node, "imu", _IMU, self._on_imu, pump=pump)
        self._transforms = Input(
            node, "/tf_static", _TRANSFORMS, self._on_transforms, on=not self._overridden
        )
        self.depth = Input(node, "depth", _DEPTH, self._on_depth)

    def refresh(self) -> None:
        for each in self.imu, self._transforms, self.depth:
            each.refresh()

    def close(self) -> None:
        for each in self.imu, self._transforms, self.depth:
            each.close()

    def mounting(self, camera: str) -> np.ndarray:
        """The matrix from the IMU's axes to those of the optical frame with this id."""
        if self._overridden or not self.imu.received:
            return self._by_angles
        imu = text(self._imu_frame)
        found, optical = self._frames.mounting(imu, camera), "optical" in imu  # as REP 103 names such frames
        self.lacks_transform = found is None and optical and imu != camera
        if found is not None:
            self.mounted = f"by the transform from {imu!r} to {camera!r}"
            return found
        axes = "as the optical frame" if optical else "with x forward and z up"
        self.mounted = f"{axes}, since /tf_static has no transform from {imu!r} to {camera!r}"
        return STILL if optical else self._by_angles

    def _on_imu(self, _: str, data: bytes) -> None:
        try:
            seconds, nanoseconds, self._imu_frame, *values = self._reader.read(data)
        except HftrackError as error:
            self._faults.warn("bad_imu_messages", f"an IMU message was left out: {error}")
            return
        # A covariance that starts with -1 marks what the IMU does not measure.
        orientation, gyro = (
            values[:4] if values[4] != -1 else None,
            values[13:16] if values[16] != -1 else None,
        )
        stamp = seconds * SECOND + nanoseconds
        self._present.imu(stamp, time.monotonic())
        if not self.attitude.push(stamp, orientation, gyro):
            self._faults.warn(
                "bad_imu_messages",
                "an IMU message was left out: it has neither an orientation nor a possible rate in rad/s",
            )

    def _on_transforms(self, type_name: str, data: bytes) -> None:
        try:
            transforms = deserialize_message(data, message_class(type_name)).transforms
        except RuntimeError:
            self._faults.warn("bad_imu_messages", "a message on /tf_static was left out: it is not whole")
            return
        for each in transforms:
            turn = each.transform.rotation
            self._frames.add(each.header.frame_id, each.child_frame_id, (turn.x, turn.y, turn.z, turn.w))

    def _on_depth(self, type_name: str, data: bytes) -> None:
        try:
            self.ranger.push(data, self._clock.now().nanoseconds, compressed=type_name == COMPRESSED_IMAGE)
        except HftrackError as error:
            self._faults.warn("bad_depth_images", f"a depth image was left out: {error}")
