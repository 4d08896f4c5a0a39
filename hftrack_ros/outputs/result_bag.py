"""The tracker's topics as a ROS 2 bag of one file, written without ROS."""

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import PathLike, output_path
from hftrack_ros.events.types import SECOND
from hftrack_ros.pipeline.step import Estimates, Step

# The fields of the files in msg/, which an install with pip does not have. A test compares them.
FIELDS = {
    "Target": "uint32 id, float64 x, float64 y, float64 w, float64 h, float64 score, string state, "
    "float64 vx, float64 vy, geometry_msgs/Vector3 bearing, bool bearing_valid, bool stale",
    "TargetArray": "std_msgs/Header header, Target[] targets",
    "Estimate": "uint32 id, string state, float64 x, float64 y, float64 w, float64 h, float64 vx, "
    "float64 vy, float64[16] covariance, float64 confidence, float64 age, geometry_msgs/Vector3 bearing, "
    "geometry_msgs/Vector3 measured_bearing, geometry_msgs/Vector3 line_of_sight_rate, float64 range, "
    "bool bearing_valid, bool rate_valid, bool range_valid, bool stale",
    "EstimateArray": "std_msgs/Header header, string rotation_source, geometry_msgs/Vector3 camera_rate, "
    "float64 camera_rate_age, Estimate[] estimates",
}
_PLUGINS = {".mcap": StoragePlugin.MCAP, ".db3": StoragePlugin.SQLITE3}


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in FIELDS.items():
        store.register(get_types_from_msg(fields.replace(", ", "\n"), f"hftrack_ros/msg/{name}"))
    return store


@contextmanager
def write_result_bag(path: Path, inputs: Iterable[PathLike | None]) -> Iterator[Callable[[Step], None]]:
    """Yield a function that takes a step. Its messages get the time at which the frame was recorded."""
    connections: dict[str, Connection] = {}
    measured: dict[int, int] = {}

    def publish(topic: str, message: Any, time: int) -> None:
        if topic not in connections:
            connections[topic] = bag.add_connection(topic, message.__msgtype__, typestore=typestore())
        bag.write(connections[topic], max(time, 0), typestore().serialize_cdr(message, message.__msgtype__))

    def write(step: Step) -> None:
        delay = 0 if step.frame.arrival is None else step.frame.arrival - step.frame.stamp
        for estimates in step.between:
            publish("/tracker/estimates", _estimates(estimates, measured), estimates.stamp + delay)
        publish("/tracker/targets", _targets(step), step.frame.stamp + delay)
        measured.update({each.id: step.frame.stamp for each in step.targets})

    with output_path(path, inputs) as scratch, TemporaryDirectory(prefix="hftrack-") as folder:
        suffix = path.suffix.lower()
        try:
            with Writer(Path(folder, "bag"), version=8, storage_plugin=_PLUGINS[suffix]) as bag:
                yield write
        except sqlite3.Error as error:
            raise HftrackError(f"{path}: the bag could not be written: {error}") from error
        shutil.copyfile(next(Path(folder, "bag").glob(f"*{suffix}")), scratch)


def _targets(step: Step) -> Any:
    targets = [_message("Target", score=float(each.score), **_common(each)) for each in step.targets]
    return _message("TargetArray", header=_header(step.frame.stamp, step.frame.frame_id), targets=targets)


def _estimates(estimates: Estimates, measured: dict[int, int]) -> Any:
    """`measured` holds the time of each target's last measurement, and is brought up to date."""
    targets, stamp = [], estimates.stamp
    for each in estimates.targets:
        motion, last = each.motion, stamp if each.measured else measured.get(each.id, stamp)
        axis = [[motion.position_variance, motion.covariance], [motion.covariance, motion.velocity_variance]]
        more = {"covariance": np.kron(axis, np.eye(2)).ravel(), "age": (stamp - last) / SECOND}
        targets.append(_message("Estimate", confidence=float(each.confidence), **more, **_common(each)))
        measured[each.id] = last
    header = _header(stamp, estimates.frame_id)
    return _message("EstimateArray", header=header, rotation_source="unknown", estimates=targets)


def _common(target: Any) -> dict[str, object]:
    numbers = zip(("x", "y", "w", "h", "vx", "vy"), map(float, (*target.box, *target.velocity)), strict=True)
    return {"id": target.id, "state": target.state.value, **dict(numbers)}


def _header(stamp: int, frame_id: str) -> Any:
    types = typestore().types
    return types["std_msgs/msg/Header"](
        types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND)), frame_id
    )


def _message(name: str, **values: Any) -> Any:
    """A field that is not given is zero."""
    types = typestore().types
    vector = types["geometry_msgs/msg/Vector3"](0.0, 0.0, 0.0)
    fields = map(str.split, FIELDS[name].split(", "))
    zeros: dict[str, Any] = {field: vector if kind.endswith("Vector3") else 0 for kind, field in fields}
    return types[f"hftrack_ros/msg/{name}"](**zeros | values)
