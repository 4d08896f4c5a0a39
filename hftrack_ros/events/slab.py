"""Room for the events of many small messages, allocated at once."""

from hftrack_ros.events.types import Events, unchecked

SLAB_SIZE = 2**16  # events


class Slab:
    """A loop fills `arrays` from `used` on. What has been taken is never written again."""

    def __init__(self) -> None:
        self._allocate(0)

    def _allocate(self, count: int) -> None:
        room = Events.empty(count)
        self.arrays, self.used, self._size = (room.t, room.x, room.y, room.p), 0, count

    def reserve(self, count: int) -> None:
        """Make sure of room for this many events."""
        if self.used + count > self._size:
            self._allocate(max(count, SLAB_SIZE))

    def take(self, end: int) -> Events:
        """The events that have been filled in, up to this index."""
        (t, x, y, p), part = self.arrays, slice(self.used, end)
        self.used = end
        return unchecked(t[part], x[part], y[part], p[part])
