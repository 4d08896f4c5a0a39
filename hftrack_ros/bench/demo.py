"""The demo: the installed nodes track and follow a car in a generated scene, over DDS and in real time."""

import time
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from geometry_msgs.msg import Point, Twist
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, Image

from hftrack_ros.bench.probe import Answer, probed_tracker
from hftrack_ros.bench.processes import private_ros
from hftrack_ros.core.boxes import Box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import output_path
from hftrack_ros.demo.mount import CameraMount
from hftrack_ros.demo.scene import DARK, LOOK_ALIKE, ROOF, Scene
from hftrack_ros.events.codecs import event_array
from hftrack_ros.events.types import MILLISECOND, SECOND
from hftrack_ros.msg import EstimateArray
from hftrack_ros.nodes.messages import nanoseconds, read_image
from hftrack_ros.outputs.overlay import draw_outlines
from hftrack_ros.recordings.base import EVENT_ARRAY, Message, Topic
from hftrack_ros.recordings.images import IMAGE, encode_image
from hftrack_ros.recordings.video_writer import write_video
from hftrack_ros.recordings.writer import CAMERA_INFO

CAPTION = "generated scene, simulated events"
VIDEO_RATE = 120
_CLICK_AFTER = 0.6  # seconds
_CLICK_SHOWN = 0.7
_MOMENTS = 2.55, 5.0, 13.0  # seconds
_RENDERING = 15 * MILLISECOND  # how long before its stamp a frame is begun
_LEAD = 110 * MILLISECOND  # by which the scene may be ahead of the tracker
_PATIENCE = 2.0  # seconds
_TOPICS = [Topic("/camera_info", CAMERA_INFO), Topic("/events", EVENT_ARRAY), Topic("/image", IMAGE)]


@dataclass
class Flight:
    """What the nodes said."""

    answers: list[Answer] = field(default_factory=list)
    estimates: dict[int, tuple[Box, str]] = field(default_factory=dict)  # the box and state, by stamp
    overlays: list[bytes] = field(default_factory=list)  # decoded afterwards, to leave the cores to the nodes
    seconds: float = 0.0  # that it took; more than the scene lasts if the machine is slow
    clicked: int = 0  # the stamp of the picture that was clicked on
    clicks: list[tuple[float, float]] = field(default_factory=list)

    @property
    def started(self) -> int:
        """The stamp of the first frame with a target."""
        return next(each.stamp for each in self.answers if each.targets)


def fly(scene: Scene, mount: CameraMount, model: str, guide: str) -> Flight:
    """Draw and publish each frame as it is due, click on the car in the overlay, and obey `cmd_vel`."""
    flight, messages = Flight(), list[bytes]()

    def watch(data: bytes) -> None:
        flight.overlays.append(data)
        if flight.clicks:
            return
        stamp = nanoseconds(deserialize_message(data, Image).header.stamp)
        if (shown := scene.times[scene.stamps.index(stamp)]) >= min(_CLICK_AFTER, scene.seconds / 5):
            x, y, w, h = car = Box(*scene.box_at(shown).tolist())
            flight.clicked, flight.clicks = (
                stamp,
                [(x, y), (x + w, y + h)] if guide == "none" else [car.centre],
            )
            for x, y in flight.clicks:
                mouse.publish(Point(x=x, y=y))

    def obey(command: Twist) -> None:
        mount.command = command.angular.y, command.angular.z

    parameters = {"model": model, "guide": guide, "estimate_rate": VIDEO_RATE}
    with private_ros(), probed_tracker(parameters, _TOPICS, "overlay_node", "follow_node") as probe:
        mouse = probe.create_publisher(Point, "overlay/image_mouse_left", 10)  # as rqt_image_view names it
        probe.create_subscription(Image, "overlay/image", watch, 30, raw=True)
        probe.create_subscription(Twist, "cmd_vel", obey, 1)
        probe.create_subscription(
            EstimateArray, "tracker/estimates", lambda data: messages.append(data), 400, raw=True
        )
        next(Scene(scene.width, seed=scene.seed).play())  # the first frame paints the ground, which is slow
        probe.wait(mouse.get_subscription_count)
        probe.wait(lambda: probe.count_subscribers("tracker/view") and probe.count_publishers("cmd_vel"))
        probe.wait(lambda: probe.count_subscribers("events"))
        probe.connect()
        began = time.monotonic()
        probe.feed(
            _camera(scene, probe.answers), lambda _: setattr(flight, "seconds", time.monotonic() - began)
        )
    if not probe.answers or not flight.overlays:
        raise HftrackError("the nodes gave no answer; their diagnostics on /diagnostics say why")
    if not any(each.targets for each in probe.answers):
        raise HftrackError("the tracker started no target")
    flight.answers = probe.answers
    flight.estimates = {
        nanoseconds(array.header.stamp): (Box(each.x, each.y, each.w, each.h), each.state)
        for array in (deserialize_message(data, EstimateArray) for data in messages)
        for each in array.estimates[:1]
        if not each.stale
    }
    return flight


def _camera(scene: Scene, answers: list[Answer]) -> Iterator[Message]:
    """The calibration goes first, so that each frame is drawn only just before it is due.

    On a machine that is too slow for all of this at once, the scene waits for the tracker.
    """
    (width, height), frames = scene.size, scene.play()
    calibration = serialize_message(CameraInfo(width=width, height=height, k=scene.camera_matrix.ravel()))
    for stamp in scene.stamps:
        give_up = time.monotonic() + _PATIENCE
        while (
            stamp - (answers[-1].stamp if answers else scene.stamps[0]) > _LEAD and time.monotonic() < give_up
        ):
            time.sleep(0.002)
        yield Message(stamp - _RENDERING, "/camera_info", CAMERA_INFO, calibration)
        _, image, events = next(frames)
        yield Message(stamp, "/events", EVENT_ARRAY, event_array.encode(events, scene.size, stamp, "camera"))
        yield Message(stamp, "/image", IMAGE, encode_image(image, stamp, "camera"))


def write_flight_video(video: Path, scene: Scene, flight: Flight) -> None:
    """Each of overlay_node's pictures stays until the next, while the estimate moves on over it."""
    stamps, tick, canvas = sorted(flight.estimates), 0, np.empty(0)
    with write_video(video) as write:
        for data in flight.overlays:
            image = deserialize_message(data, Image)
            stamp = nanoseconds(image.header.stamp)
            while canvas.size and tick < stamp:
                latest = [flight.estimates[each] for each in stamps[: bisect_right(stamps, tick)][-1:]]
                write(draw_outlines(canvas, [box for box, state in latest if state != "lost"]), tick)
                tick += SECOND // VIDEO_RATE
            tick, canvas = max(tick, stamp), read_image(image)
            _narrate(canvas, scene, flight, stamp)
        write(canvas, tick)


def write_flight_picture(path: Path, scene: Scene, flight: Flight) -> None:
    """Four of overlay_node's pictures: after the click, by the look-alike, in the dark, and near the end."""
    images = [deserialize_message(data, Image) for data in flight.overlays]
    stamps, tiles = np.array([nanoseconds(each.header.stamp) for each in images]), []
    for stamp in flight.started, *(scene.stamps[0] + round(each * SECOND) for each in _MOMENTS):
        nearest = int(abs(stamps - stamp).argmin())
        tiles.append(read_image(images[nearest]))
        _narrate(tiles[-1], scene, flight, int(stamps[nearest]))
    with output_path(path) as scratch:
        sheet = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
        scratch.write_bytes(cv2.imencode(".jpg", sheet, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].data)


def _narrate(canvas: np.ndarray, scene: Scene, flight: Flight, stamp: int) -> None:
    shown, since_click = (stamp - scene.stamps[0]) / SECOND, (stamp - flight.clicked) / SECOND
    story = {
        LOOK_ALIKE: "A look-alike passes",
        DARK: "In the dark, only the events see",
        ROOF: "It is hidden",
    }
    line = next((text for (start, end), text in story.items() if start <= shown <= end), "The camera follows")
    if since_click < _CLICK_SHOWN or stamp <= flight.started:
        line = "Two clicks draw a box" if len(flight.clicks) == 2 else "One click chooses the car"
        for x, y in flight.clicks if 0 <= since_click < _CLICK_SHOWN else ():
            cv2.circle(
                canvas, (round(x), round(y)), round(4 + 16 * since_click), (0, 255, 255), 2, cv2.LINE_AA
            )
    for text, row, scale in (CAPTION, 14, 0.42), (line, 38, 0.65):
        for colour, weight in ((0, 0, 0), 3), ((255, 255, 255), 1):
            cv2.putText(canvas, text, (6, row), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, weight, cv2.LINE_AA)
