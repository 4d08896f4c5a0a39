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
    is the stamp of the newest image or event, plus the time since it came. Each clock is kept as its offset
    from the steady clock, whose times are `now`, in seconds.
    """

    def __init__(self) -> None:
        self._images: int | None = None
        self._node = self._events = self._last = 0
        self._imu: deque[int] = deque(maxlen=8)
        self._on_node_clock = False

    @property
    def image_delay(self) -> float:
        """Seconds from the last image's stamp to its arrival; 0 unless it is on the node's clock."""
        return (self._node - self._images) / SECOND if self._on_node_clock and self._images else 0.0

    def image(self, stamp: int, arrived: float, node_stamp: int, now: float) -> None:
        """Takes an image's stamp and arrival, and a reading of the node's clock."""
        images, node = stamp - round(arrived * SECOND), node_stamp - round(now * SECOND)
        shared = -_SKEW < node - images < (_LONGEST_DELAY if self._on_node_clock else _USUAL_DELAY)
        self._images, self._node, self._on_node_clock = images, node, shared

    def imu(self, stamp: int, now: float) -> None:
        self._imu.append(stamp - round(now * SECOND))

    def events(self, stamp: int, now: float) -> None:
        self._events = stamp - round(now * SECOND)

    def stamp(self, now: float) -> int | None:
        """None before the first image. It never goes back, unless the recording does."""
        if (images := self._images) is None:
            return None
        if self._on_node_clock:
            offset = self._node
        elif not (self._imu and -_SKEW < (offset := max(self._imu)) - images < _USUAL_DELAY):
            offset = self._events if self._events - images < SECOND else images
        stamp = max(images, offset) + round(now * SECOND)
        self._last = self._last + 1000 if 0 <= self._last - stamp < _JUMP else stamp
        return self._last
