"""Target tracking with frames and events, with or without ROS 2."""

from pkgutil import extend_path

# The generated `msg` and `srv` packages live in colcon's install tree.
__path__ = extend_path(__path__, __name__)

from hftrack_ros.errors import HftrackError

__all__ = ["HftrackError"]
