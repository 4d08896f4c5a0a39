"""What the events say of one target."""

from weakref import WeakSet

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.brightness import Brightness
from hftrack_ros.events.pictures import Grid, select_events
from hftrack_ros.events.structure import shows_something
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.follower import EdgeFollower
from hftrack_ros.tracking.sources.events.visibility import LightMeter, Visibility


class EventSource:
    """Once a frame has shown the target, the matcher finds it in the `EventPicture`, and this only checks
    that something moves there. Until then, and on events alone, it follows the target's edges itself.
    """

    def __init__(
        self, box: Box, observation: Observation, rivals: WeakSet[EdgeFollower], config: EventsConfig
    ) -> None:
        self._config, image = config, observation.image
        self._meter = None if image is None else LightMeter(image, box, config)
        self._follower: EdgeFollower | None = None
        self._edges_seen: int | None = None
        if self.see(observation, box) is Visibility.BLIND and observation.events is not None:
            self._follower = EdgeFollower(box, observation, rivals, config)

    @property
    def uses_matcher(self) -> bool:
        """Whether a frame has shown the target, so that the matcher's template is of use."""
        return self._follower is None

    @property
    def has_shown(self) -> bool:
        """Whether the target has been in the `EventPicture` for long enough to show it to the guide."""
        return self._follower is None or self._follower.followed >= 2 * self._config.event_fade * SECOND

    @staticmethod
    def warm_up() -> None:
        """Compiles the loops that the estimates do not use, now and not when the light fails."""
        none = Events.empty()
        Brightness((1, 1), 1.0).add(none, 1.0, 0.0, 0.0)
        select_events(none, Grid())

    def see(self, observation: Observation, predicted: Box) -> Visibility:
        """How well this step's frame shows the target. Call it first in every step."""
        image = observation.image
        self._visibility = (
            self._meter.see(image, predicted) if self._meter and image is not None else Visibility.BLIND
        )
        if self._visibility is not Visibility.BLIND:
            self._follower = self._edges_seen = None
        return self._visibility

    def measure(
        self, observation: Observation, predicted: Box, matched: Measurement | None
    ) -> Measurement | None:
        """What the track should use in a step that is not clear. None if nothing could have been seen."""
        if self._follower:
            return self._follower.follow(observation)
        events, stamp = observation.events, observation.stamp
        if self._visibility is not Visibility.BLIND or events is None:
            return matched
        if shows_something(events, matched.box if matched else predicted):
            self._edges_seen = stamp
        lately = (
            self._edges_seen is not None
            and 0 <= stamp - self._edges_seen <= 2 * self._config.coast_time * SECOND
        )
        return (matched or Measurement(stamp, predicted, 0.0, 0.0)) if lately else None

    def move(self, box: Box) -> None:
        """The guide has found the target here, as of the last step."""
        if self._follower:
            self._follower.move(box)

    def learn(self, observation: Observation, box: Box) -> None:
        """This step's frame has shown the target well."""
        if self._meter and observation.image is not None and self._visibility is Visibility.CLEAR:
            self._meter.learn(observation.image)
