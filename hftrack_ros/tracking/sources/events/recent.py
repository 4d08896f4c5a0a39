"""The latest events, from which a picture of a target can reach back over several windows."""

from collections import deque

from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.pictures import Grid, select_events
from hftrack_ros.events.types import MILLISECOND, Events

LONGEST_EXPOSURE = 100 * MILLISECOND


class RecentEvents:
    """Keeps whole windows for a search, and beside them the events `near` the target, in order of time."""

    def __init__(self) -> None:
        self._windows: deque[Events] = deque()
        self._ahead = self.near = Events.empty()

    @property
    def next_stamp(self) -> int | None:
        """The time of the first event that has not been reached yet."""
        return self._ahead.t.item(0) if len(self._ahead) else None

    def add(self, events: Events | None) -> None:
        if events:
            self._ahead = in_time_order(events)
            self._windows.append(self._ahead)

    def advance(self, place: Grid, stamp: int) -> None:
        """Takes the events up to this stamp. Those in the grid's first cell are near."""
        reached = int(self._ahead.t.searchsorted(stamp, "right"))
        new, self._ahead = select_events(self._ahead[:reached], place), self._ahead[reached:]
        self.near = Events.join([new[:0], since(self.near, stamp - LONGEST_EXPOSURE), new])
        while self._windows and self._windows[0].t[-1] < stamp - LONGEST_EXPOSURE:
            self._windows.popleft()

    def move(self, place: Grid, stamp: int) -> None:
        """Starts afresh at another place."""
        self.advance(place, stamp)
        self.near = self.gather(place, stamp - LONGEST_EXPOSURE, stamp)

    def gather(self, place: Grid, start: int, end: int) -> Events:
        """The events of a stretch of time in the first cell of any grid."""
        parts = (each[slice(*each.t.searchsorted([start, end + 1]))] for each in self._windows)
        return Events.join([select_events(each, place) for each in parts])


def since(events: Events, stamp: int) -> Events:
    return events[events.t.searchsorted(stamp) :]
