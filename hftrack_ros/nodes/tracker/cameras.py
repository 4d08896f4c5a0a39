"""The tracker's camera topics: images and events into the pipeline, and the lens."""

import time
from functools import cache, partial
from weakref import WeakKeyDictionary

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from hftrack_ros.core.camera import Lens
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.decoder import EventDecoder, is_event_type
from hftrack_ros.events.types import Events, Frame
from hftrack_ros.nodes.faults import Faults
from hftrack_ros.nodes.inputs import Input, Kind, info_topics
from hftrack_ros.nodes.pump import Pump
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.recordings.images import IMAGE_TYPES, ImageDecoder

_IMAGES = Kind(IMAGE_TYPES.__contains__, " or ".join(IMAGE_TYPES), depth=30)
_EVENTS = Kind(is_event_type, "an EventArray or event_camera_msgs/msg/EventPacket", depth=1000)
_CALIBRATIONS = Kind.only("sensor_msgs/msg/CameraInfo", depth=1, latched=True)
_TELLING_EVENTS = 16  # in a message; a few hot pixels may well repeat
_ideal_lens = cache(Lens.with_field_of_view)


def expects_events(node: Node, options: Options) -> bool:
    """Whether to be ready for events from the start. If not, they are taken a moment after they appear."""
    topic = node.resolve_topic_name("events")
    named = topic != node.resolve_topic_name("events", only_expand=True)
    return options.events_only or not options.skip_frames or named or node.count_publishers(topic) > 0


class Cameras:
    """A frames-only model takes events only while someone reads the estimates, which they refine."""

    def __init__(
        self, node: Node, pipeline: Pipeline, faults: Faults, pump: Pump, reliability: str, uses_events: bool
    ) -> None:
        self._clock, self._pipeline, self._faults = node.get_clock(), pipeline, faults
        self._calibration: tuple[Lens, tuple[int, int]] | None = None  # with its image size
        self.arrivals: WeakKeyDictionary[Frame, float] = WeakKeyDictionary()  # before decoding
        self._node, self.uses_events = node, uses_events
        self.no_bearing = ""  # the reason, once a calibration has come
        self.awaits_key_frame = False
        self.event_repeats = 0  # messages in a row that have held the same events
        self._last_events = Events.empty()

        options = pipeline.options
        self._images = cache(
            partial(ImageDecoder, bits=options.image_bits, max_megapixels=options.max_megapixels)
        )
        self._events = cache(partial(EventDecoder, budget=options.event_budget))
        self.image = Input(node, "image", _IMAGES, self._on_image, reliability, on=not options.events_only)
        self.events = Input(
            node, "events", _EVENTS, self._on_events, reliability, pump, uses_events, self._prepare
        )
        self.info = Input(node, "camera_info", _CALIBRATIONS, self._calibrate)
        places, own = info_topics(self.image.topic), node.resolve_topic_name("camera_info", only_expand=True)
        self._infos = [*places, own] if len(places) > 1 and self.info.topic == own else []

    @property
    def source(self) -> Input:
        """The input that boxes come from."""
        return self.image if self.image.on else self.events

    def refresh(self, estimating: bool) -> None:
        events = self.events
        if not self.uses_events:
            events.on = estimating and (events.on or self._node.count_publishers(events.topic) > 0)
        if self._infos:
            topic = next(filter(self._node.count_publishers, self._infos), self.info.topic)
            if topic != self.info.topic:
                self.info.close()
                self.info = Input(self._node, topic, _CALIBRATIONS, self._calibrate)
        for each in self.image, self.events, self.info:
            each.refresh()

    def close(self) -> None:
        for each in self.image, self.events, self.info:
            each.close()

    def lens(self, size: tuple[int, int], field_of_view: float) -> Lens | None:
        """The lens for images of this size. Another size may be a crop or a scaling, so we don't guess."""
        if calibration := self._calibration:
            lens, calibrated = calibration
            if calibrated in (size, (0, 0)):
                self.no_bearing = ""
                return lens
            self.no_bearing = "calibrated for {}x{} but images are {}x{}".format(*calibrated, *size)
        return _ideal_lens(field_of_view, size) if field_of_view else None

    def _prepare(self) -> None:
        if not self._pipeline.prepare_for_events():
            raise HftrackError("the code for events is still loading")

    def _on_image(self, type_name: str, data: bytes) -> None:
        decoder, arrived = self._images(type_name), time.monotonic()
        try:
            frames = decoder.frames(data, self._clock.now().nanoseconds)
        except HftrackError as error:
            self._faults.warn("bad_images", f"an image was left out: {error}")
            return
        self.awaits_key_frame = decoder.awaits_key_frame
        for frame in frames:
            self.arrivals[frame] = arrived
            self._pipeline.push(frame)

    def _on_events(self, type_name: str, data: bytes) -> None:
        try:
            packet = self._events(type_name).decode(data, self._clock.now().nanoseconds)
        except HftrackError as error:
            self._faults.warn("bad_event_messages", f"an event message was left out: {error}")
            return
        if len(events := packet.events) >= _TELLING_EVENTS:
            last, self._last_events = self._last_events, events
            same = len(events) == len(last) and np.array_equal((events.x, events.y), (last.x, last.y))
            self.event_repeats = self.event_repeats + 1 if same else 0
        self._pipeline.push(packet)

    def _calibrate(self, _: str, data: bytes) -> None:
        try:
            info = deserialize_message(data, CameraInfo)
            if "image_rect" in self.image.topic:  # image_proc's name for an undistorted image
                lens = Lens.of(info.p.reshape(3, 4)[:, :3], "", ())
            else:
                lens = Lens.of(info.k, info.distortion_model, info.d)
            lens.check_fit(info.width, info.height)
        except (HftrackError, RuntimeError) as error:
            self._calibration, self.no_bearing = None, str(error)
            return
        roi, binning = info.roi, (info.binning_x or 1, info.binning_y or 1)
        size = (roi.width or info.width) // binning[0], (roi.height or info.height) // binning[1]
        self._calibration = lens.cropped(roi.x_offset, roi.y_offset, binning), size
