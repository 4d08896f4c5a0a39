"""What every kind of recording offers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import Reader
from hftrack_ros.events.types import SECOND, Frame, Packet
from hftrack_ros.recordings.images import IMAGE, encode_image
from hftrack_ros.recordings.span import LEAD_IN, Span, check_span

EVENT_ARRAY = "dvs_msgs/msg/EventArray"

Items = Generator[Frame | Packet, None, None]


class DamagedRecording(HftrackError):
    """Raised at the end of a stream, after all that could be read has been given."""


class Topic(NamedTuple):
    """A topic of a recording."""

    name: str
    msgtype: str
    messages: int | None = None


class Message(NamedTuple):
    """A serialized message and the time, in nanoseconds, at which it was recorded."""

    time: int
    topic: str
    msgtype: str
    data: bytes


@dataclass
class Reading:
    """One pass through a recording: what is wanted, and what the reader reports back."""

    frames: bool
    events: bool
    since: int | None = None  # nothing before this stamp is needed, so the reader may seek
    skipped: int = 0  # frames that it passed over for that reason
    damage: list[str] = field(default_factory=list)  # whole messages; the reader goes on where it can


class Recording(ABC):
    """A stream of frames and event packets, in the order that a live system would get them.

    It holds no open file between passes.
    """

    kind: str
    has_frames = False
    has_events = False
    live = False  # a webcam or a stream, which can be read only as it comes
    camera = ""  # the chosen one, in a file that names its cameras
    frame_count: int | None = None  # as the file states it, for progress bars
    folder_layout: Reader | None = None  # which files count, if the recording is a folder of files

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        # These two are set by the time that `read` gives its first item.
        self.origin = 0  # the stamp that `start` and `end` count from
        self.frames_before = 0  # the number of frames before `start`

    def __fspath__(self) -> str:
        return str(self.path)

    def would_read(self, path: Path) -> bool:
        """Whether a file or folder at this absolute path is read, or would be read if it were there."""
        return self.folder_layout is not None and self.folder_layout.would_read(path)

    def read(
        self,
        frames: bool = True,
        events: bool = True,
        start: float = 0.0,
        end: float | None = None,
        strict: bool = False,
    ) -> Iterator[Frame | Packet]:
        """The frames, the packets, or both, from `start` up to `end`; then DamagedRecording if any are lost.

        Those are seconds from the first frame or, if no frames are read, from the first event.
        `strict` raises as soon as damage shows, for a caller that counts frames and may stop before the end.
        """
        check_span(start, end)
        return self._read(Reading(frames and self.has_frames, events and self.has_events), start, end, strict)

    def tell(self, note: str) -> None:
        """Let the user know, once, of a choice that was made for them."""
        if note not in self.notes:
            self.notes.append(note)
            logging.getLogger("hftrack_ros").warning("hftrack: note: %s: %s", self.path, note)

    @property
    def topics(self) -> list[Topic]:
        """The topics of `messages`."""
        image, events = Topic("/image", IMAGE, self.frame_count), Topic("/events", EVENT_ARRAY)
        return [image] * self.has_frames + [events] * self.has_events

    def messages(self, start: float = 0.0, end: float | None = None) -> Iterator[Message]:
        """Everything from `start` up to `end`, as ROS 2 messages in CDR that are ready to publish."""
        from hftrack_ros.events.codecs import event_array  # a video is read without numba

        for item in self.read(start=start, end=end):
            time = item.stamp if item.arrival is None else item.arrival
            if isinstance(item, Frame):
                yield Message(time, "/image", IMAGE, encode_image(item.image, item.stamp, item.frame_id))
            else:
                data = event_array.encode(item.events, item.size, item.stamp, item.frame_id)
                yield Message(time, "/events", EVENT_ARRAY, data)

    @abstractmethod
    def _items(self, reading: Reading) -> Items:
        """All that is asked for, to the end."""

    def _inspect(self) -> list[str]:
        """Damage that reading does not show, or not before the end."""
        return []

    def _read(
        self, reading: Reading, start: float, end: float | None, strict: bool
    ) -> Iterator[Frame | Packet]:
        if not (reading.frames or reading.events):
            return
        if strict:
            _report(self._inspect())
        span, given = Span(reading.frames, start, end), False
        if start * SECOND > LEAD_IN and not self.live:
            with closing(self._items(Reading(reading.frames, not reading.frames))) as items:
                reading.since = span.place(items)
        with closing(self._items(reading)) as items:
            for item in span.cut(items):
                self.origin, self.frames_before = span.origin or 0, reading.skipped + span.skipped
                if strict:
                    _report(reading.damage)
                given = True
                yield item
        _report(reading.damage or self._inspect())
        if start and not given:
            raise self._nothing_between("frames" if reading.frames else "events", start, end)

    def _nothing_between(self, what: str, start: float, end: float | None) -> HftrackError:
        until = "the end" if end is None else f"--end {end:g} s"
        return HftrackError(f"{self.path}: has no {what} from --start {start:g} s to {until}")


def _report(damage: list[str]) -> None:
    if damage:
        raise DamagedRecording(damage[0] + f" (and {len(damage) - 1} more faults)" * (len(damage) > 1))


def choose_camera(path: Path, cameras: Sequence[str], wanted: str) -> str:
    """The camera of that name or, failing that, the only one whose name contains it."""
    fitting = [wanted] if wanted in cameras else [c for c in cameras if wanted.lower() in c.lower()]
    if len(fitting) == 1 and (wanted or len(cameras) == 1):
        return fitting[0]
    fault = "has several cameras" if fitting else f"has no camera {wanted}"
    raise HftrackError(f"{path}: {fault}; choose one with --camera: {', '.join(cameras)}")
