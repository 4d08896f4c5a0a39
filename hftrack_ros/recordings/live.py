"""Webcams and stream URLs."""

import os
import re
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.signals import handling
from hftrack_ros.core.urls import hide_url, is_url, whole_url
from hftrack_ros.events.types import SECOND, Frame
from hftrack_ros.recordings.base import Items, Reading, Recording
from hftrack_ros.recordings.images import ImageDecoder
from hftrack_ros.recordings.video import period_of, stamp_of

TIMEOUT = 5.0  # seconds for a stream to answer, and to send its next frame
_MAX_WAITING = 32  # frames
_MAX_LAG = SECOND
_NEVER = 2**63
_MOTION_JPEG = int.from_bytes(b"MJPG", "little")


def is_live(source: str) -> bool:
    """Whether this is a URL, a video device, or a number that names no file."""
    if re.match(r"/dev/video\d+$|/dev/v4l/", source):
        return True
    return bool(is_url(source) or re.fullmatch("[0-9]{1,2}", source)) and not os.path.exists(source)


class _Name(type(Path())):  # type: ignore[misc]
    """A URL where a path is expected. Printed, it keeps its two slashes."""

    def __str__(self) -> str:
        return re.sub(r"^([\w+.-]+):/", r"\1://", super().__str__())


class Live(Recording):
    """Frames as they come, until the stream ends or Ctrl-C. A reader that is a second behind skips ahead."""

    has_frames = live = True

    def __init__(self, source: str, max_megapixels: float) -> None:
        self._is_url, self._source = is_url(source), whole_url(source)
        self.kind = "stream" if self._is_url else "webcam"
        super().__init__(_Name(f"/dev/video{source}" if source.isdigit() else hide_url(source)))
        self._limit = ImageDecoder(max_megapixels=max_megapixels)
        if not self._is_url and not self.path.exists():
            raise HftrackError(f"{source}: no such file, folder or webcam")

    def would_read(self, path: Path) -> bool:
        scheme, _, file = self._source.partition("://")
        return scheme.lower() == "file" and Path(file).resolve() == path

    def _open(self) -> cv2.VideoCapture:
        if self._is_url:
            os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Some of FFmpeg's messages hold the URL.
            wait = round(TIMEOUT * 1000)
            settings = cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, wait, cv2.CAP_PROP_READ_TIMEOUT_MSEC, wait
            capture = cv2.VideoCapture(self._source, cv2.CAP_FFMPEG, settings)
        else:
            capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_V4L2)
        if not capture.isOpened():
            hint = (
                "check the address and password"
                if self._is_url
                else "is it in use, or do you lack permission?"
            )
            raise HftrackError(f"{self.path}: the {self.kind} cannot be opened: {hint}")
        return capture

    def _items(self, reading: Reading) -> Items:
        receiver = _Receiver(self._open(), self._is_url)
        try:
            # These signals end the stream as its own end would, so that what was tracked is kept.
            with handling((signal.SIGINT, signal.SIGTERM, signal.SIGHUP), lambda _: receiver.stop.set()):
                for frame in receiver.frames():
                    self._limit.check_size(*frame.size)
                    yield frame
        finally:
            receiver.stop.set()
            receiver.join(2 * TIMEOUT)
            if receiver.dropped:
                self.tell(f"{receiver.dropped} frames were skipped to keep up with the {self.kind}")
        if receiver.fault:
            reading.damage.append(f"{self.path}: {receiver.fault}")


class _Receiver(threading.Thread):
    """Takes frames as they come, so that none grows old in a driver's or a socket's buffer."""

    def __init__(self, capture: cv2.VideoCapture, is_url: bool) -> None:
        super().__init__(name="receiver", daemon=True)
        self._capture, self._is_url = capture, is_url
        self._waiting: deque[tuple[Frame, int]] = deque()  # each with the time from which it counts as late
        self._changed = threading.Condition()
        self._ended = False
        self.stop, self.dropped, self.fault = threading.Event(), 0, ""
        self.start()

    def frames(self) -> Iterator[Frame]:
        while not self.stop.is_set():
            with self._changed:
                if not self._waiting:
                    if self._ended:
                        return
                    self._changed.wait(0.1)
                    continue
                if time.monotonic_ns() - self._waiting[0][1] > _MAX_LAG and not self._ended:
                    self._drop(len(self._waiting) - 1)
                frame, _ = self._waiting.popleft()
                self._changed.notify_all()
            yield frame

    def run(self) -> None:
        try:
            self._receive()
        finally:
            self._capture.release()
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _receive(self) -> None:
        capture, period = self._capture, period_of(self._capture)
        length = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)) if self._is_url else 0  # of a file that is served
        # A webcam's times are on no known clock, and FFmpeg makes up 25 a second for Motion JPEG.
        timed = self._is_url and (length > 0 or capture.get(cv2.CAP_PROP_FOURCC) != _MOTION_JPEG)
        count, stamp, began, epoch = 0, -period, time.monotonic_ns(), time.time_ns()
        while not self.stop.is_set():
            asked, image, now = time.monotonic_ns(), capture.read()[1], time.monotonic_ns()
            if image is None:
                if not self._is_url or not count or now - asked > 0.9 * TIMEOUT * SECOND:
                    self.fault = f"stopped sending after {count} frames"
                elif max(count, stamp / period + 1) < length - 2:
                    self.fault = f"ends after {count} of its {length} frames"
                return
            stated = stamp_of(capture) if timed else epoch + now - began
            stamp, count = stated if stated > stamp else stamp + period, count + 1
            due = _NEVER if length > 0 else max(now, began + stamp) if timed else now
            with self._changed:
                # Frames that come ahead of their time can wait in the socket.
                while len(self._waiting) >= _MAX_WAITING and not self.stop.is_set():
                    if time.monotonic_ns() - self._waiting[0][1] > _MAX_LAG:
                        self._drop(1)
                    else:
                        self._changed.wait(0.1)
                self._waiting.append((Frame(image, stamp, "camera"), due))
                self._changed.notify_all()

    def _drop(self, count: int) -> None:
        self.dropped += count
        for _ in range(count):
            self._waiting.popleft()
