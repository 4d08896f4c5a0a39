"""H.264 and H.265 that come a message at a time, as from ffmpeg_image_transport, Foxglove or Isaac ROS."""

import re
from typing import Any, NamedTuple

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.extras import explain
from hftrack_ros.events.types import Frame
from hftrack_ros.recordings.h264_headers import FrameNumbers

_MAX_DELAY = 32  # packets; the codecs give a picture back within 16
_MAX_SKIPPED = 300  # packets that are held back, since a key frame after them saves decoding them
_MAX_SETTINGS = 4096  # bytes of earlier parameter sets that a new one is added to
_UNIT = re.compile(b"\0\0\1(.)", re.DOTALL)  # a start code, and the first byte of the unit's header


class _Units(NamedTuple):
    """A codec's types of NAL unit, and where a header has the type."""

    shift: int
    mask: int
    pictures: range
    keys: range
    settings: tuple[int, ...]  # parameter sets


_CODECS = {
    "h264": _Units(0, 0x1F, range(1, 6), range(5, 6), (7, 8)),
    "hevc": _Units(1, 0x3F, range(32), range(16, 22), (32, 33, 34)),
}


class VideoPacket(NamedTuple):
    """One message."""

    codec: str
    data: bytes  # in Annex B form
    stamp: int
    frame_id: str
    arrival: int | None


def codec_of(format: str) -> str:
    """FFmpeg's decoder for a format such as `h264`, `libx265` or `hevc_nvenc`; empty for any other."""
    found = re.search(r"[hx]\.?(26[45])|hevc|\bavc\b", format.lower())
    return "" if not found else "hevc" if found[0] == "hevc" or found[1] == "265" else "h264"


class PacketVideo:
    """Decodes one stream. It starts at a key frame, and after a fault waits for the next."""

    def __init__(self, max_megapixels: float) -> None:
        self._max_pixels = round(max_megapixels * 1e6)
        self._codec = ""
        self._context: Any = None
        self._settings = b""  # the latest parameter sets, which some encoders send once or apart
        self._sent: dict[int, VideoPacket] = {}  # by number, until its picture comes out
        self._count, self._numbers = 0, FrameNumbers()
        self._skipped: list[VideoPacket] = []
        self.awaits_key_frame = False
        self.unusable = 0  # pictures that came before a key frame
        self.passed = 0  # pictures that were skipped for good

    def decode(self, packet: VideoPacket) -> list[Frame]:
        """The pictures that are ready. Those of skipped packets that this one builds on come too."""
        packets, self._skipped = [*self._skipped, packet], []
        return [frame for each in packets for frame in self._decode(each)]

    def skip(self, packet: VideoPacket) -> None:
        """Keep only what later packets build on."""
        picture, key = self._look(packet)
        if key:
            self.passed += len(self._skipped) + len(self._sent)
            self._skipped, self._sent, self._context = [], {}, None
        if picture and (key or self._skipped or self._context):
            self._skipped.append(packet)
        elif picture:
            self.unusable += 1
        if len(self._skipped) > _MAX_SKIPPED:
            packets, self._skipped = self._skipped, []
            self.passed += sum(len(self._decode(each)) for each in packets)

    def flush(self) -> list[Frame]:
        """The stream has ended: the pictures that were held back for reordering."""
        frames = self._feed(None) if self._context else []
        self._context, self._sent = None, {}
        return frames

    def _look(self, packet: VideoPacket) -> tuple[bool, bool]:
        """Keep a packet's parameter sets. Does it hold a picture, and can decoding start there?"""
        if packet.codec != self._codec:
            self._codec, self._context, self._settings = packet.codec, None, b""
        if not _UNIT.search(packet.data, 0, 64):
            raise HftrackError(f"{len(packet.data)} bytes of {packet.codec} have no Annex B start code")
        units, kinds, end = _CODECS[packet.codec], [], len(packet.data)
        for unit in _UNIT.finditer(packet.data):
            kinds.append(unit[1][0] >> units.shift & units.mask)
            if kinds[-1] in units.pictures:
                end = unit.start()
                break
        renewed = units.settings[0] in kinds
        if any(kind in units.settings for kind in kinds):
            earlier = b"" if renewed else self._settings[:_MAX_SETTINGS]
            self._settings = earlier + packet.data[:end] if renewed or earlier else b""
        if kinds[-1] not in units.pictures:
            return False, False
        # An encoder with intra refresh sends no key frames, but repeats its parameter sets.
        return True, kinds[-1] in units.keys or (renewed and self._context is None and not self._skipped)

    def _decode(self, packet: VideoPacket) -> list[Frame]:
        picture, key = self._look(packet)
        if not picture:
            return []
        self.awaits_key_frame = self._context is None and not (key and self._settings)
        if self.awaits_key_frame:
            self.unusable += 1
            return []
        av = _import_av()
        if self._context is None:
            self._context, self._sent = av.CodecContext.create(packet.codec, "r"), {}
            self._numbers = FrameNumbers()
            self._context.options = {"max_pixels": str(self._max_pixels), "err_detect": "explode"}
            self._context.thread_type = "SLICE"  # threads that take a frame each would delay them all
        data = self._settings + packet.data if key else packet.data
        if packet.codec == "h264" and self._numbers.follows_a_gap(data):
            self._context, self.awaits_key_frame = None, True
            raise HftrackError("a frame of h264 is missing, so the video goes on from its next key frame")
        coded = av.Packet(data)
        coded.pts = self._count = self._count + 1
        self._sent[self._count] = packet._replace(data=b"")
        self._sent.pop(self._count - _MAX_DELAY, None)
        return self._feed(coded)

    def _feed(self, coded: Any) -> list[Frame]:
        try:
            pictures = self._context.decode(coded)
        except _import_av().FFmpegError:
            pictures = None
        if pictures is None or any(picture.is_corrupt for picture in pictures):
            self._context, self.awaits_key_frame = None, True
            raise HftrackError(
                f"a packet of {self._codec} is damaged, follows a lost one or is past max_megapixels"
            )
        return [self._frame(picture) for picture in pictures if picture.pts in self._sent]

    def _frame(self, picture: Any) -> Frame:
        sent = self._sent.pop(picture.pts)
        # B-frames are shown before packets that came earlier. A sender that stamps each packet as it leaves
        # has given those the earlier stamps.
        for number, other in self._sent.items():
            if self._context.has_b_frames and number < picture.pts and other.stamp < sent.stamp:
                sent, self._sent[number] = other, sent
        return Frame(picture.to_ndarray(format="bgr24"), sent.stamp, sent.frame_id, sent.arrival)


def _import_av() -> Any:
    try:
        import av
    except ModuleNotFoundError as error:
        raise HftrackError(explain(error)) from error
    return av
