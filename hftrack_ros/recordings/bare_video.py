"""H.264 and H.265 files without a container, as a Raspberry Pi's camera or a bag's packets give them."""

import re
from functools import partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.extras import how_to_install
from hftrack_ros.events.types import SECOND
from hftrack_ros.recordings.base import Reading
from hftrack_ros.recordings.containers import has_container
from hftrack_ros.recordings.h264_headers import sequence_parameters
from hftrack_ros.recordings.packet_video import PacketVideo, VideoPacket
from hftrack_ros.recordings.pictures import opencv_path
from hftrack_ros.recordings.video import Pictures, Video

_BLOCK_BYTES = 2**20
_SUFFIXES = (".264", ".265", ".h264", ".h265", ".hevc")


def is_bare(path: Path, head: bytes) -> bool:
    """Whether a file starts with a unit of such a stream, or is named as one that begins in mid-unit."""
    starts = re.match(rb"\0{2,}\x01[\0-\x7f]", head)
    return not has_container(head) and bool(starts or path.suffix.lower() in _SUFFIXES)


class BareVideo(Video):
    """The frames have no times, so they are stamped at the rate that the encoder stated.

    OpenCV ignores that rate, and paints over damage. So PyAV decodes the file, where it is installed.
    """

    def __init__(self, path: Path, max_megapixels: float, bits: int = 0) -> None:
        super().__init__(path, max_megapixels, bits)
        self._max_megapixels = max_megapixels
        self._checked = self.codec in ("h264", "hevc") and find_spec("av") is not None
        if self.codec in ("h264", "hevc") and not self._checked:
            self.tell(
                f"damage in a stream without a container goes unnoticed unless you {how_to_install('video')}"
            )
        if (rate := self._stated_rate()) and 0.01 <= rate <= 10_000:
            self._period = round(SECOND / rate)
        elif self.codec in ("h264", "hevc"):
            self.tell(
                f"no frame rate was found in it, so {SECOND / self._period:g} frames a second are assumed"
            )

    def _stated_rate(self) -> float | None:
        if self.codec == "h264":
            with self.path.open("rb") as file:
                sequence = sequence_parameters(file.read(16 * _BLOCK_BYTES))
            return sequence.rate if sequence else None
        if not self._checked:
            return None
        import av

        with av.open(opencv_path(self.path), format=self.codec) as stream:
            return float(stream.streams.video[0].codec_context.framerate or 0)

    def _pictures(self, reading: Reading) -> Pictures:
        if not self._checked:
            yield from super()._pictures(reading)
            return
        import av

        parser, video = av.CodecContext.create(self.codec, "r"), PacketVideo(self._max_megapixels)
        number, started = 0, False
        with self.path.open("rb") as file:
            blocks = chain(iter(partial(file.read, _BLOCK_BYTES), b""), [b""])  # No data flushes the parser.
            for packet in chain(chain.from_iterable(map(parser.parse, blocks)), [None]):
                try:
                    if packet is None:
                        frames = video.flush()
                    else:
                        frames = video.decode(
                            VideoPacket(self.codec, bytes(packet), number * self._period, "", None)
                        )
                except HftrackError:
                    frames = []
                    if number or bytes(packet or b"").startswith(b"\0\0"):  # It may begin in mid-unit.
                        reading.damage.append(f"{self.path}: is damaged or cut short at frame {number}")
                if frames and not started and video.unusable:
                    self.tell(f"its first {video.unusable} frames come before a key frame")
                number, started = number + 1, started or bool(frames)
                yield from ((frame.image, frame.stamp) for frame in frames)
