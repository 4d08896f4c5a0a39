"""The installed nodes as child processes on a private DDS domain, for the demo, the soak and the tests."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ament_index_python import get_package_prefix, get_package_share_path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.nodes.main import ros_context

_OTHER_MACHINES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI")
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def isolate() -> None:
    """Keep this process and its children on loopback and off the robot's domain. Call it first."""
    domains = [str(each) for each in range(40, 100) if str(each) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ["ROS_DOMAIN_ID"] = domains[os.getpid() % len(domains)]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in (*_OTHER_MACHINES, *_PROFILE_VARIABLES):
        os.environ.pop(name, None)


def use_large_images() -> None:
    """Give this process and its children the shipped Fast DDS profile, where it keeps them on loopback."""
    distribution = os.environ.get("ROS_DISTRO", "")
    if distribution != "humble":  # there, ROS_LOCALHOST_ONLY does not confine the profile's UDP transport
        profile = get_package_share_path("hftrack_ros") / "config" / "fastdds_large_images.xml"
        os.environ[_PROFILE_VARIABLES[distribution > "jazzy"]] = str(profile)


@contextmanager
def private_ros() -> Iterator[None]:
    """ROS for this process and its children, isolated and ready for large images."""
    isolate()
    use_large_images()
    with ros_context([]):
        yield


def peak_megabytes(process: "subprocess.Popen[Any]") -> float:
    """The most resident memory that a running process has had, less the shared segments of DDS."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    peak, shared = (int(status.partition(key)[2].split()[0]) for key in ("VmHWM:", "RssShmem:"))
    return (peak - shared) * 1024 / 1e6


def check_running(children: Sequence["subprocess.Popen[Any]"]) -> None:
    for child in children:
        if child.poll() is not None:
            raise HftrackError(f"a node ended early, with status {child.returncode}")


@contextmanager
def running(
    name: str, parameters: Mapping[str, object] = {}, arguments: Sequence[str] = (), **options: Any
) -> Iterator["subprocess.Popen[Any]"]:
    """Run the executable `name`, and end it as Ctrl-C would. `options` go to Popen."""
    command = [
        str(Path(get_package_prefix("hftrack_ros"), "lib", "hftrack_ros", name)),
        "--ros-args",
        *arguments,
    ]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(10)
            finally:
                process.kill()
