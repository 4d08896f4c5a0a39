"""Targets that start by themselves, on whatever moves."""

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.alignment import Aligned
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.pipeline.history import FrameHistory
from hftrack_ros.pipeline.stream_tracker import StreamTracker
from hftrack_ros.selection.moving import MotionDetector
from hftrack_ros.tracking.target import State

_PATIENCE = SECOND  # for which a lost target stays while there is room for a new one


class Movers:
    """Starts a target on each thing that moves, while there are fewer than `limit`.

    Its own lost targets give way to new ones. Those that a user chose never do.
    """

    def __init__(self, stream: StreamTracker, history: FrameHistory, limit: int) -> None:
        self._stream, self._history, self._limit = stream, history, limit
        self._detector = MotionDetector()
        self._seen: dict[int, int] = {}  # the stamp at which each of our targets was last not lost

    def update(self, aligned: Aligned, events: Events | None) -> None:
        """Look at the frame that the targets have just been followed into."""
        stream, stamp = self._stream, aligned.stamp
        self._seen = {
            each.id: self._seen[each.id] if each.state == State.LOST else stamp
            for each in stream.targets
            if each.id in self._seen and aligned.index  # ids start again when a recording loops
        }
        taken = [each.box for each in stream.targets if each.state != State.LOST]
        image = aligned.frame.image if aligned.frame else None
        for box in self._detector.update(image, events, stamp, aligned.size, taken):
            lost = sorted((id for id in self._seen if self._seen[id] != stamp), key=self._seen.__getitem__)
            excess = len(stream.targets) + 1 - self._limit
            if excess > len(lost):
                break
            try:
                self._seen[stream.add(box, self._history.since(None)).id] = stamp
            except HftrackError:  # too little of it is in the image
                continue
            for rank, id in enumerate(lost):
                if rank < excess or stamp - self._seen[id] > _PATIENCE:
                    stream.remove(id)
                    del self._seen[id]

    def release(self, id: int) -> None:
        """Treat this target as one that a user chose."""
        self._seen.pop(id, None)
