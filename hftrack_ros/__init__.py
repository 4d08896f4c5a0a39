"""Target tracking with frames and events, with or without ROS 2."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING

# The generated `msg` and `srv` packages live in colcon's install tree.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from hftrack_ros.core.boxes import Box as Box
    from hftrack_ros.core.errors import HftrackError as HftrackError
    from hftrack_ros.events.types import Events as Events
    from hftrack_ros.tracking.settings import Settings as Settings
    from hftrack_ros.tracking.sources.events.estimate import Estimate as Estimate
    from hftrack_ros.tracking.sources.events.estimator import Estimator as Estimator
    from hftrack_ros.tracking.target import State as State
    from hftrack_ros.tracking.target import Target as Target
    from hftrack_ros.tracking.tracker import Tracker as Tracker

_HOMES = {
    "Box": "core.boxes",
    "Estimate": "tracking.sources.events.estimate",
    "Estimator": "tracking.sources.events.estimator",
    "Events": "events.types",
    "HftrackError": "core.errors",
    "Settings": "tracking.settings",
    "State": "tracking.target",
    "Target": "tracking.target",
    "Tracker": "tracking.tracker",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    """Imports on first use, so that a program that only wants our messages needs none of our libraries."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
