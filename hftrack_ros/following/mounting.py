"""How an IMU is mounted on the camera: the matrix from the IMU's axes to the optical frame's."""

from collections.abc import Sequence

import numpy as np

from hftrack_ros.following.attitude import BODY_FROM_OPTICAL, STILL, quaternion_matrix, rotation


def from_angles(angles: Sequence[float]) -> np.ndarray:
    """From the IMU's roll, pitch and yaw in the camera's body frame, in radians, as in a URDF."""
    roll, pitch, yaw = map(rotation, np.diag(np.array(angles, float)))
    return BODY_FROM_OPTICAL.T @ yaw @ pitch @ roll


class StaticFrames:
    """The rotations of /tf_static. A joint that moves is not there, so nothing connects across it."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, np.ndarray]] = {}

    def add(self, parent: str, child: str, quaternion: Sequence[float]) -> None:
        """Takes the child's orientation in its parent as x, y, z, w. One that is no rotation is left out."""
        if (matrix := quaternion_matrix(*quaternion)) is not None:
            self._parents[child.lstrip("/")] = parent.lstrip("/"), matrix

    def mounting(self, imu: str, camera: str) -> np.ndarray | None:
        """From the two frame ids; None if no transform connects them.

        Drivers also give the images' frame id to an IMU with other axes, so the same id proves nothing.
        """
        imu, camera = imu.lstrip("/"), camera.lstrip("/")
        if imu == camera:
            return None
        from_imu, from_camera = self._ancestors(imu), self._ancestors(camera)
        shared = next((each for each in from_imu if each in from_camera), None)
        return None if shared is None else from_camera[shared].T @ from_imu[shared]

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """The matrix from this frame to itself and to each one above it."""
        found = {frame: STILL}
        while (link := self._parents.get(frame)) and link[0] not in found:
            found[link[0]], frame = link[1] @ found[frame], link[0]
        return found
