"""ROS 1 and ROS 2 bags, read without ROS and without their type definitions."""

import struct
from collections import ChainMap, Counter, deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.codecs import event_array
from hftrack_ros.events.decoder import PACKED_TYPES, EventDecoder, is_event_type
from hftrack_ros.events.types import SECOND
from hftrack_ros.recordings.bag_files import belongs_to_bag, find_parts
from hftrack_ros.recordings.base import (
    EVENT_ARRAY,
    DamagedRecording,
    Items,
    Message,
    Reading,
    Recording,
    Topic,
)
from hftrack_ros.recordings.images import (
    FOXGLOVE_VIDEO,
    IMAGE,
    IMAGE_TYPES,
    TRANSPORTS,
    ImageDecoder,
    camera_topic,
)
from hftrack_ros.recordings.span import Span
from hftrack_ros.recordings.storage import Storage

_STAMPS_COMPARED = 3  # If this many first images have the same stamp, their publisher sets none.
_EVENTS_AHEAD = SECOND // 5  # of events that are played before the frame at a later start
_MAX_HELD = 2000  # messages that are held back while those images are awaited


class Bag(Recording):
    """A bag folder or one bag file. The image and event topics are picked by type, unless they are named."""

    def __init__(
        self,
        path: Path,
        image_topic: str,
        events_topic: str,
        camera: str,
        bits: int,
        max_megapixels: float,
        event_budget: float,
    ) -> None:
        super().__init__(path)
        self._named, self.camera = (image_topic, events_topic), camera
        self._image_limits, self._event_budget = (bits, max_megapixels), event_budget
        files, self._missing = find_parts(path)
        self._parts = [Storage(file) for file in files]
        self.kind = self._parts[0].kind
        self._ros1 = self.kind == "ROS 1 bag"
        counts: Counter[tuple[str, str]] = Counter()
        for part in self._parts:
            counts.update({(topic.name, topic.msgtype): topic.messages for topic in part.topics()})
        self._topics = [Topic(*key, count) for key, count in sorted(counts.items())]
        if not self._topics:
            list(self.messages())  # This raises an error that names the damage, if there is any.
            raise HftrackError(f"{path}: the bag holds no messages")
        self.has_frames = bool(image_topic) or any(topic.msgtype in IMAGE_TYPES for topic in self._topics)
        self.has_events = bool(events_topic) or any(is_event_type(topic.msgtype) for topic in self._topics)
        if camera and not any(camera.lower() in topic.name.lower() for topic in self._topics):
            raise HftrackError(f"{path}: has no camera {camera}; it has {_listing(self._topics)}")
        with suppress(HftrackError):  # an ambiguous choice matters only once frames are read
            self.frame_count = self.image_topic().messages

    @property
    def topics(self) -> list[Topic]:
        return self._topics

    def would_read(self, path: Path) -> bool:
        return belongs_to_bag(path, self.path.resolve())

    def image_topic(self) -> Topic:
        """The topic that frames are read from."""
        return self._pick("image", self._named[0], IMAGE_TYPES.__contains__)

    def events_topic(self) -> Topic:
        """The topic that events are read from."""
        return self._pick("events", self._named[1], is_event_type)

    def messages(self, start: float = 0.0, end: float | None = None) -> Iterator[Message]:
        damage: list[str] = []
        stored = self._stored({topic.name for topic in self._topics}, damage)
        with suppress(HftrackError):
            stored = self._stamped(stored, self.image_topic())
        if start or end is not None:
            stored = self._between(stored, start, end)
        yield from self._as_cdr(stored) if self._ros1 and self._topics else stored
        if damage:
            raise DamagedRecording(damage[0])

    def _between(self, messages: Iterator[Message], start: float, end: float | None) -> Iterator[Message]:
        """The messages from the frame at `start` to the one at `end`, which are those that `read` gives.

        Without one image topic, the recording times count. Before the start come the messages that still
        hold, such as a CameraInfo that was sent once, and the events that lead up to it.
        """
        span, images = Span(True, start, end), None
        with suppress(HftrackError):
            images = self.image_topic()
        stamp_of = ImageDecoder(images.msgtype if images else IMAGE, self._ros1).stamp
        cameras = {t.name for t in self._topics if t.msgtype in IMAGE_TYPES or is_event_type(t.msgtype)}
        timed = {images.name} if images else cameras or {topic.name for topic in self._topics}
        lasting: dict[object, Message] = {}
        events: deque[Message] = deque()
        begun = not start
        for message in messages:
            if message.topic in timed:
                with suppress(HftrackError):  # A malformed image has no stamp.
                    stamp = stamp_of(message.data) if images else message.time
                    span.origin = stamp if span.origin is None else span.origin
                    if span.has_ended(stamp):
                        break
                    if not begun and (begun := span.has_begun(stamp)):
                        yield from (each._replace(time=message.time) for each in (*lasting.values(), *events))
            if begun:
                yield message
            elif message.topic.endswith("tf_static"):
                lasting[bytes(message.data)] = message
            elif message.msgtype.endswith("/CameraInfo"):
                lasting[message.topic] = message
            elif images and is_event_type(message.msgtype):
                events.append(message)
                while message.time - events[0].time > _EVENTS_AHEAD:
                    events.popleft()
        if not begun:
            raise self._nothing_between("messages", start, end)

    def _pick(self, role: str, name: str, fits: Callable[[str], bool]) -> Topic:
        found = [topic for topic in self._topics if fits(topic.msgtype)]
        if name:
            chosen = [topic for topic in found if topic.name.lstrip("/") == name.lstrip("/")]
        else:  # image_transport's copies of a topic are one camera. Its depth images are the last resort.
            names = {topic.name for topic in found}
            names = {name for name in names if not name.endswith("/compressedDepth")} or names
            best = {
                next(c + end for end in ("", *TRANSPORTS) if c + end in names)
                for c in map(camera_topic, names)
            }
            chosen = [topic for topic in found if topic.name in best]
            chosen = [topic for topic in chosen if self.camera.lower() in topic.name.lower()] or chosen
        if len(chosen) == 1:
            if not name and self.camera.lower() not in chosen[0].name.lower():
                self.tell(f"no {role} topic is named {self.camera}, so {chosen[0].name} is used")
            return chosen[0]
        listing = _listing(found or self._topics)
        if chosen:
            raise HftrackError(f"{self.path}: choose one with --{role}-topic: {listing}")
        raise HftrackError(f"{self.path}: has no {role} topic{name and ' ' + name}; it has {listing}")

    def _stored(self, topics: Collection[str], damage: list[str]) -> Iterator[Message]:
        damage += [f"{self.path}: its part {name} is missing" for name in self._missing]
        for part in self._parts:
            try:
                yield from part.messages(topics)
            except DamagedRecording as error:
                damage.append(str(error))

    def _stamped(self, messages: Iterator[Message], topic: Topic) -> Iterator[Message]:
        """The messages, with their recording times as the images' stamps if the publisher set none."""
        # The stamp follows CDR's kind or ROS 1's sequence number, which Foxglove's messages do not have.
        at = 0 if self._ros1 and topic.msgtype == FOXGLOVE_VIDEO else 4
        held: list[Message] = []
        stamps: list[bytes] = []
        for message in messages:
            stamps += [bytes(message.data[at : at + 8])] * (message.topic == topic.name)
            if not stamps:
                yield message
                continue
            held.append(message)
            if len(set(stamps)) > 1 or len(stamps) == _STAMPS_COMPARED or len(held) == _MAX_HELD:
                break
        # A video's parameter sets may come as messages of their own, under the first picture's stamp.
        unset = len(set(stamps)) == 1 < len(stamps) and (not any(stamps[0]) or topic.msgtype == IMAGE)
        if unset:
            self.tell(
                f"the images on {topic.name} all have the same stamp, so the bag's recording times are used"
            )
        for message in chain(held, messages):
            if unset and message.topic == topic.name and len(data := bytearray(message.data)) >= at + 8:
                order = "<" if self._ros1 or data[1] else ">"
                struct.pack_into(order + "II", data, at, *divmod(message.time % (2**31 * SECOND), SECOND))
                message = message._replace(data=bytes(data))
            yield message

    def _items(self, reading: Reading) -> Items:
        """Like the node, go on past a malformed message; but say so at the end."""
        image_topic = self.image_topic() if reading.frames else Topic("", IMAGE)
        event_topic = self.events_topic() if reading.events else Topic("", EVENT_ARRAY)
        images = ImageDecoder(image_topic.msgtype, self._ros1, *self._image_limits)
        events = EventDecoder(event_topic.msgtype, self._ros1, self._event_budget)
        stored = self._stored({image_topic.name, event_topic.name} - {""}, reading.damage)
        first_fault, faults, since, started = "", 0, reading.since, False
        for message in chain(self._stamped(stored, image_topic), [None]):
            try:
                if message is None:
                    yield from images.video.flush()
                elif message.topic == event_topic.name:  # also before `since`: words build on earlier ones
                    yield events.decode(message.data, message.time)
                elif since is not None and images.stamp(message.data) < since:
                    images.skip(message.data, message.time)
                else:
                    since, frames = None, images.frames(message.data, message.time)
                    reading.skipped = images.skipped
                    if frames and not started and images.video.unusable:
                        self.tell(f"its first {images.video.unusable} frames come before a key frame")
                    started |= bool(frames)
                    yield from frames
            except HftrackError as error:
                first_fault = first_fault or f"{message.topic if message else image_topic.name}: {error}"
                faults += 1
                # The count is kept up to date, since the pass may be ended early.
                report = f"{self.path}: left out {faults} bad message(s), first on {first_fault}"
                reading.damage[:] = [*(each for each in reading.damage if first_fault not in each), report]
        if images.video.unusable and not started and since is None:
            reading.damage.append(f"{self.path}: the video on {image_topic.name} has no key frame")

    def _as_cdr(self, messages: Iterator[Message]) -> Iterator[Message]:
        from rosbags.serde import SerdeError
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        from hftrack_ros.recordings.writer import DEFINITIONS

        store = get_typestore(Stores.ROS2_HUMBLE)
        for msgtype, text in ChainMap(*(part.definitions for part in self._parts), DEFINITIONS).items():
            store.register(
                {k: v for k, v in get_types_from_msg(text, msgtype).items() if k not in store.fielddefs}
            )
        decoder = EventDecoder(EVENT_ARRAY, ros1=True)
        for message in messages:
            try:
                if is_event_type(message.msgtype) and message.msgtype not in PACKED_TYPES:
                    packet = decoder.decode(message.data)  # This is much faster than rosbags.
                    data = event_array.encode(packet.events, packet.size, packet.stamp, packet.frame_id)
                else:
                    data = bytes(store.ros1_to_cdr(message.data, message.msgtype))
            except (HftrackError, SerdeError, AssertionError, LookupError, ValueError):
                self.tell(f"messages on {message.topic} that have no ROS 2 form are left out")
                continue
            yield message._replace(data=data)


def _listing(topics: list[Topic]) -> str:
    return ", ".join(f"{topic.name} ({topic.msgtype})" for topic in topics)
