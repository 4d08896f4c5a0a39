"""What time it is on the clock of the camera's stamps."""

from collections import deque

from hftrack_ros.events.types import MILLISECOND, SECOND

_USUAL_DELAY = SECOND // 2
_LONGEST_DELAY = 60 * SECOND
_SKEW = 50 * MILLISECOND
_JUMP = SECOND // 4


class Present:
    """An image is old when it comes, by how much only another clock can say: the node's, or the IMU's.

    One counts as the images' own clock if it is at most half a second ahead of them. The node's then goes on
    counting when the images fall behind, so that they are known to be late. Without such a clock, the present
    is the stamp of the newest image or event, plus the time since it came. `now` and `arrived` are seconds
    on the steady clock, and the other clocks are kept as their offsets from it.
    """

    def __init__(self) -> None:
        self._images: int | None = None
        self._events = self._last = 0
        self._newest_image = self._newest_event = 0  # their stamps
        self._imu: deque[int] = deque(maxlen=8)
        self._on_node_clock = False
        self.image_delay = 0.0  # seconds from the last stamp to its arrival; 0 unless on the node's clock

    def image(self, stamp: int, arrived: float, node_stamp: int, now: float) -> None:
        """Takes an image's stamp and arrival, and a reading of the node's clock."""
        delay = node_stamp - round((now - arrived) * SECOND) - stamp
        near = node_stamp - stamp > -_SKEW and delay < _USUAL_DELAY
        self._on_node_clock = near or (
            self._on_node_clock and -_USUAL_DELAY < node_stamp - stamp < _LONGEST_DELAY
        )
        self._images, self._newest_image = stamp - round(arrived * SECOND), stamp
        self.image_delay = delay / SECOND * self._on_node_clock

    def imu(self, stamp: int, now: float) -> None:
        self._imu.append(stamp - round(now * SECOND))

    def events(self, stamp: int, arrived: float) -> None:
        self._events, self._newest_event = stamp - round(arrived * SECOND), stamp

    def stamp(self, node_stamp: int, now: float) -> int | None:
        """None before the first image. It never goes back, unless the recording does."""
        if (images := self._images) is None:
            return None
        if self._on_node_clock:  # it may be a simulator's, and so run at any pace
            events = self._newest_event if self._newest_event - self._newest_image < SECOND else 0
            stamp = max(node_stamp, self._newest_image, events)
        else:
            if not (self._imu and -_SKEW < (offset := max(self._imu)) - images < _USUAL_DELAY):
                offset = self._events if self._newest_event and self._events - images < SECOND else images
            stamp = max(images, offset) + round(now * SECOND)
        self._last = self._last + 1000 if 0 <= self._last - stamp < _JUMP else stamp
        return self._last
