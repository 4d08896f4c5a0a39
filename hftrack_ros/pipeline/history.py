"""The latest frames, kept small, so that a target can be set on one that has passed."""

import math
from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.alignment import Aligned, merged
from hftrack_ros.events.cleaning import thin
from hftrack_ros.events.types import SECOND, Frame

_WHOLE_BYTES = 20 * 2**20  # of the newest frames and their events, which stay as they came
_MAX_BYTES = 256 * 2**20
_EVENT_BYTES = 13
_REDUCED_PIXELS = 640 * 480
_EVENT_RATE = 500_000  # a second, that an older frame keeps; with no frames, three times as many
_LEAD_IN = SECOND // 30
_STAMP_TOLERANCE = SECOND // 2


@dataclass(frozen=True)
class Kept:
    """A frame of the history. An older one has its image apart, packed."""

    aligned: Aligned
    packed: np.ndarray | None = None  # a JPEG; or a reduced image, in I420 if it has colour
    colour: bool = False

    @property
    def bytes(self) -> int:
        frame, window = self.aligned.frame, self.aligned.window
        image = frame.image if frame else self.packed
        return (0 if image is None else image.nbytes) + _EVENT_BYTES * len(window or ())

    def pack(self, quickly: bool) -> "Kept":
        """At 720p, a JPEG takes 2 ms and keeps the detail. Half the width takes 0.3 ms."""
        frame, window = self.aligned.frame, self.aligned.window
        if window:
            allowed = _EVENT_RATE * (1 if frame else 3) * (window.end - window.start) // SECOND
            if len(window) > allowed:
                window = None if frame else replace(window, pieces=((thin(window.events(), allowed), 0),))
        aligned = replace(self.aligned, frame=None, window=window)
        if frame is None:
            return Kept(aligned)
        image = frame.image
        if not quickly:
            return Kept(aligned, cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 92))[1].ravel())
        factor = math.ceil(math.sqrt(math.prod(frame.size) / _REDUCED_PIXELS))
        width, height = (max(side // factor // 2, 1) * 2 for side in frame.size)
        image = cv2.resize(image, (width, height))
        colour = image.ndim == 3
        return Kept(aligned, cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420) if colour else image, colour)

    def unpack(self) -> Aligned:
        aligned, image = self.aligned, self.packed
        if image is None:
            return aligned
        if image.ndim == 1:
            image = np.asarray(cv2.imdecode(image, cv2.IMREAD_UNCHANGED))
        else:
            image = cv2.cvtColor(image, cv2.COLOR_YUV2BGR_I420) if self.colour else image
            image = cv2.resize(image, aligned.size, interpolation=cv2.INTER_CUBIC)
        return replace(aligned, frame=Frame(image, aligned.stamp, aligned.frame_id))


class FrameHistory:
    """Keeps `seconds` of frames with their events, and always the newest."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.held_from = math.inf  # frames that were received since this time do not expire
        self.clear()

    def clear(self) -> None:
        self._older: deque[tuple[Kept, int]] = deque()  # each with its bytes
        self._whole: deque[tuple[Kept, int]] = deque()
        self._older_bytes = self._whole_bytes = 0

    def append(self, aligned: Aligned) -> None:
        """Keep a frame, whether it is tracked or skipped."""
        kept, expired = Kept(aligned), min(aligned.received - self._seconds, self.held_from - 1e-6)
        while self._older and (
            self._older_bytes > _MAX_BYTES or self._older[0][0].aligned.received <= expired
        ):
            self._older_bytes -= self._older.popleft()[1]
        while self._whole and not (
            (oldest := self._whole[0][0].aligned).received > expired or _leads_in(oldest, aligned)
        ):
            self._whole_bytes -= self._whole.popleft()[1]
        self._whole.append((kept, size := kept.bytes))
        self._whole_bytes += size

    def pack(self, quickly: bool) -> None:
        """Make the older frames small. It takes time, so it is for after a frame's boxes have gone out."""
        while len(self._whole) > 1 and self._whole_bytes > _WHOLE_BYTES:
            kept, size = self._whole.popleft()
            self._whole_bytes -= size
            kept = kept.pack(quickly or self._whole_bytes > _WHOLE_BYTES + size)  # or else it falls behind
            self._older.append((kept, size := kept.bytes))
            self._older_bytes += size

    def after(self, first: Kept) -> list[Kept]:
        """A frame that `since` gave, which may have expired, and all that have come since."""
        index = first.aligned.index
        frames = [kept for kept, _ in (*self._older, *self._whole)]
        if frames[-1].aligned.index < index:
            raise HftrackError("the recording has started again since that frame")
        return [first, *(each for each in frames if each.aligned.index > index)]

    def since(self, stamp: int | None) -> list[Kept]:
        """The frames from the one nearest `stamp` on; with no stamp, the newest."""
        frames = [kept for kept, _ in (*self._older, *self._whole)]
        if not frames:
            raise HftrackError("no image has arrived yet")
        if stamp is None:
            return _led_in(frames, len(frames) - 1)
        stamps = [each.aligned.stamp for each in frames]
        at = min(reversed(range(len(stamps))), key=lambda i: abs(stamps[i] - stamp))
        period = abs(stamps[-1] - stamps[0]) // max(len(stamps) - 1, 1)
        if abs(stamps[at] - stamp) > _STAMP_TOLERANCE or stamp < min(stamps) - period:
            raise HftrackError(
                f"the frame stamped {stamp / SECOND:.3f} is not among those kept, "
                f"{stamps[0] / SECOND:.3f} to {stamps[-1] / SECOND:.3f}"
            )
        return _led_in(frames, at)


def _leads_in(older: Aligned, newest: Aligned) -> bool:
    """Whether a target that starts on the newest window of events also needs this one."""
    return newest.frame is None and 0 < newest.stamp - older.stamp < _LEAD_IN


def _led_in(frames: list[Kept], at: int) -> list[Kept]:
    """Those from `at` on. With no image to start on, the first also gets the events of a while before."""
    first = frames[at].aligned
    if first.frame or frames[at].packed is not None:
        return frames[at:]
    lead_in = [each.aligned for each in frames[: at + 1] if each.aligned.stamp > first.stamp - _LEAD_IN]
    return [Kept(merged(lead_in)), *frames[at + 1 :]]
