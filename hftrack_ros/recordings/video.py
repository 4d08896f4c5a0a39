"""Video files."""

import math
from bisect import bisect_left
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, SECOND, Frame
from hftrack_ros.recordings.base import Items, Reading, Recording
from hftrack_ros.recordings.containers import container_fault, stated_duration
from hftrack_ros.recordings.images import ImageDecoder
from hftrack_ros.recordings.intensity import IntensityRange
from hftrack_ros.recordings.packet_video import codec_of
from hftrack_ros.recordings.pictures import DEFAULT_RATE, opencv_path

_TEXT = int.from_bytes(b"ansi", "little")  # FFmpeg opens a text file as a video of its letters.
_GREY_16 = b"Y1\0\x10"
# By FFmpeg's tag, the other grey formats of over 8 bits: little-endian, then big-endian.
_DEEP = {b"Y1\0%c" % bits for bits in (10, 12, 14)} | {b"%c\x001Y" % bits for bits in (10, 12, 14, 16)}
_RETRIES = 300  # packets in a row that may fail to decode
_SLACK = SECOND // 4  # by which a whole video may end before its stated time

Pictures = Generator[tuple[np.ndarray, int], None, None]


def period_of(capture: cv2.VideoCapture) -> int:
    """Nanoseconds from frame to frame, at the stated rate."""
    rate = capture.get(cv2.CAP_PROP_FPS)
    return round(SECOND / (rate if 0 < rate < 1e5 else DEFAULT_RATE))


def stamp_of(capture: cv2.VideoCapture) -> int:
    """The stated time of the frame that was just read."""
    return round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)


def _tag(value: float) -> bytes:
    """The four letters that OpenCV gives as a number."""
    return (int(value) % 2**32).to_bytes(4, "little")


class Video(Recording):
    """Whatever OpenCV's FFmpeg reads, stamped by the frames' own times."""

    kind, has_frames = "video", True

    def __init__(self, path: Path, max_megapixels: float, bits: int = 0) -> None:
        super().__init__(path)
        with self._open() as capture:
            size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
            count, self._period = capture.get(cv2.CAP_PROP_FRAME_COUNT), period_of(capture)
            self._format = _tag(capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT))
            self.codec = codec_of(_tag(capture.get(cv2.CAP_PROP_FOURCC)).decode("latin-1"))
        if not all(size):
            raise HftrackError(f"{path}: is cut short or damaged: it holds no whole picture")
        try:
            ImageDecoder(max_megapixels=max_megapixels).check_size(*size)
        except HftrackError as error:
            raise HftrackError(f"{path}: {error}") from error
        self.frame_count, self._bits = int(count) if 0 < count < 1e9 else None, bits
        self._settings = (cv2.CAP_PROP_CONVERT_RGB, 0) if self._format == _GREY_16 else ()

    @contextmanager
    def _open(self, *settings: int) -> Iterator[cv2.VideoCapture]:
        capture = cv2.VideoCapture(opencv_path(self.path), cv2.CAP_FFMPEG, settings)
        try:
            if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == _TEXT:
                fault = self.path.stat().st_size and container_fault(self.path)
                cause = (
                    f"is damaged, and cannot be opened: {fault}"
                    if fault
                    else "is not a recording in a known format"
                )
                raise HftrackError(f"{self.path}: {cause}; the manual lists the formats that can be read")
            yield capture
        finally:
            capture.release()

    def _items(self, reading: Reading) -> Items:
        intensity, count, first, stamp = IntensityRange(self._bits), 0, 0, -self._period
        with closing(self._deep(reading) if self._format in _DEEP else self._pictures(reading)) as pictures:
            for image, stated in pictures:
                # A bare stream has no times, joined ones start again, and damage can swap a few frames.
                step = MILLISECOND if stated > max(stamp - SECOND // 2, 0) else self._period
                stamp, count = stated if stated > stamp else stamp + step, count + 1
                first = stamp if count == 1 else first
                yield Frame(intensity.to_8_bits(image), stamp, "camera")
        if count + reading.skipped != self.frame_count and not reading.damage:
            reading.damage += self._shortfall(count, first, stamp, reading.skipped)

    def _inspect(self) -> list[str]:
        fault = container_fault(self.path)
        return [f"{self.path}: is damaged: {fault}"] if fault else []

    def _pictures(self, reading: Reading) -> Pictures:
        with self._open(*self._settings) as capture:
            if reading.since is not None and (found := self._seek(capture, reading)):
                yield found
            failures = 0
            while failures < _RETRIES:
                image = capture.read()[1]
                failures = failures + 1 if image is None else 0
                if image is not None:
                    yield image, stamp_of(capture)

    def _seek(self, capture: cv2.VideoCapture, reading: Reading) -> tuple[np.ndarray, int] | None:
        """Go to a frame not after `since`. OpenCV seeks by a steady rate, so packets tell where it got."""
        assert reading.since is not None
        stamps, _ = self._packets(reading.since + 2 * SECOND)
        if len(set(stamps)) < len(stamps) or not stamps:  # a bare stream has no times to seek by
            return None
        time = min(reading.since, stamps[-1])
        while time > SECOND:
            capture.set(cv2.CAP_PROP_POS_MSEC, time / 1e6)
            image, stamp = capture.read()[1], stamp_of(capture)
            if image is not None and 0 < stamp <= reading.since + self._period:
                reading.skipped = bisect_left(stamps, stamp - MILLISECOND // 10)
                return image, stamp
            time //= 2
        capture.open(opencv_path(self.path), cv2.CAP_FFMPEG, self._settings)
        return None

    def _packets(self, until: float = math.inf) -> tuple[list[int], int]:
        """Without decoding: the times of the file's frames, and how many packets are malformed."""
        stamps: list[int] = []
        failures = malformed = 0
        with self._open(cv2.CAP_PROP_FORMAT, -1) as capture:
            while failures < _RETRIES:
                if not capture.grab():
                    failures += 1
                    continue
                if (stamp := stamp_of(capture)) >= until:
                    break
                failures, malformed = 0, malformed + failures
                stamps += [stamp] * (stamp >= 0)  # an edit leaves frames before zero, which are not shown
        return sorted(stamps), malformed

    def _shortfall(self, count: int, first: int, last: int, skipped: int) -> list[str]:
        """The damage, if frames are missing. The stated count may be a guess, so the packets are counted."""
        read = f"{count + skipped} of its {self.frame_count} frames can be read" if self.frame_count else ""
        fault = container_fault(self.path)
        if not fault:
            end, (stamps, malformed) = (stated_duration(self.path) or math.inf) * SECOND, self._packets()
            if end < math.inf:  # Older OpenCVs give the time 0 to the frames that an MP4's edit hides.
                stamps = list(set(stamps))
            held = sum(first - MILLISECOND <= stamp < end - self._period / 2 for stamp in stamps)
            interlaced = abs(held - 2 * count) <= 2 < count  # each field may have its own packet
            early = (
                count + skipped < (self.frame_count or 0) and last + self._period + _SLACK < end < math.inf
            )
            if malformed or early or (count < held and not interlaced) or not count:
                fault = "some frames cannot be decoded"
        return ["; ".join(filter(None, [f"{self.path}: is damaged: {fault}", read]))] if fault else []

    def _deep(self, reading: Reading) -> Pictures:
        """Grey frames of over 8 bits, of which OpenCV would give only the highest 8."""
        import av

        try:
            with av.open(opencv_path(self.path)) as file:
                stream = file.streams.video[0]
                for frame in file.decode(stream):
                    stamp = ((frame.pts or 0) - (stream.start_time or 0)) * (stream.time_base or 0) * SECOND
                    yield frame.to_ndarray(format="gray16le"), round(stamp)
        except av.FFmpegError as error:
            reading.damage.append(f"{self.path}: is damaged: {error.strerror}")
