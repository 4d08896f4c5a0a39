"""Image messages as drivers send them, to and from the 8-bit BGR or grey arrays that the tracker takes."""

import io
import re
import struct
import zlib

import cv2
import numpy as np
from PIL import Image

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MAX_MEGAPIXELS, SECOND, Frame
from hftrack_ros.events.wire import Buffer, WireReader, WireWriter, text
from hftrack_ros.recordings.compressed_depth import decode_depth
from hftrack_ros.recordings.intensity import IntensityRange
from hftrack_ros.recordings.packet_video import PacketVideo, VideoPacket, codec_of

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
# The endings of image_transport's copies of a topic, the best first.
TRANSPORTS = ("/compressed", "/zstd", "/ffmpeg", "/foxglove")

_FIELDS = {IMAGE: "IIsBI", COMPRESSED_IMAGE: "s", FFMPEG_PACKET: "iisQBB", FOXGLOVE_VIDEO: ""}
IMAGE_TYPES = tuple(_FIELDS)

_BY_CHANNELS = {1: "mono8", 3: "bgr8", 4: "bgra8"}
_FILE_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_ZSTD_HEADER = struct.Struct("<IIBII")  # height, width, byte order, step, and the length of the encoding


def camera_topic(topic: str) -> str:
    """The raw topic that this one is image_transport's copy of, or the topic itself."""
    return next((topic.removesuffix(each) for each in TRANSPORTS if topic.endswith(each)), topic)


class ImageDecoder:
    """Decodes one camera's messages, in order. `bits` goes to `IntensityRange`."""

    def __init__(
        self, msgtype: str = IMAGE, ros1: bool = False, bits: int = 0, max_megapixels: float = MAX_MEGAPIXELS
    ) -> None:
        if msgtype not in IMAGE_TYPES:
            raise HftrackError(f"{msgtype} is not one of {', '.join(IMAGE_TYPES)}")
        self._msgtype, self._reader = msgtype, WireReader(_FIELDS[msgtype], ros1)
        self._bits, self._max_megapixels = bits, max_megapixels
        self._intensity, self._stamp, self._skipped = IntensityRange(bits), 0, 0
        self.video = PacketVideo(max_megapixels)

    @property
    def awaits_key_frame(self) -> bool:
        """Whether packets of a video are coming that cannot be decoded yet."""
        return self.video.awaits_key_frame

    @property
    def skipped(self) -> int:
        """How many frames `skip` has cost."""
        return self._skipped + self.video.passed

    def frames(self, raw: Buffer, arrival: int | None = None) -> list[Frame]:
        """The frames that a serialized message completes: one, unless it is a packet of a video."""
        if packet := self._packet(raw, arrival):
            return self.video.decode(packet)
        return [self.decode(raw, arrival)]

    def skip(self, raw: Buffer, arrival: int | None = None) -> None:
        """Pass over a message without decoding it. Those that follow still come out right."""
        if packet := self._packet(raw, arrival):
            self.video.skip(packet)
        else:
            self._skipped += 1

    def stamp(self, raw: Buffer) -> int:
        """The stamp in a message's header."""
        seconds, nanoseconds, *_ = self._reader.read(self._with_header(raw))
        return int(seconds * SECOND + nanoseconds)

    def decode(self, raw: Buffer, arrival: int | None = None) -> Frame:
        """The frame of a message that holds a whole picture. A bad or oversized one raises HftrackError."""
        if self._msgtype in (FFMPEG_PACKET, FOXGLOVE_VIDEO):
            raise HftrackError(f"a {self._msgtype} is a packet of a video, and not a whole image")
        seconds, nanoseconds, frame_id, *fields, size = self._reader.read(raw)
        stamp, data = seconds * SECOND + nanoseconds, self._reader.array(raw, size)
        if 0 < stamp < self._stamp - SECOND // 10:
            self._intensity = IntensityRange(self._bits)  # Each loop of a bag is scaled alike.
        self._stamp = stamp
        if self._msgtype == IMAGE:
            image = self._unpack(data, *fields)
        elif text(fields[0]) == "zstd":
            image = self._inflate(data)
        else:
            image = self.decompress(data.data, text(fields[0]))
        return Frame(image, stamp, text(frame_id), arrival)

    def decompress(self, data: Buffer, format: str = "") -> np.ndarray:
        """The picture in an image file's bytes. `format` is as image_transport writes it."""
        if "compressedDepth" in format:
            depths, unit = decode_depth(data, format, self._max_megapixels)
            if depths.dtype != np.uint16:
                depths = np.nan_to_num(depths * (1000 * unit)).clip(0, 2**16 - 1).astype(np.uint16)
            return self._convert(depths, "mono16")
        try:
            with Image.open(io.BytesIO(data), formats=_FILE_FORMATS) as header:  # this reads no pixels
                self.check_size(*header.size)
                if header.format == "JPEG" and not _jpeg_ends(data):
                    header.load()  # This fails on a cut, where older OpenCVs fill in grey.
            if header.format == "PNG" and bytes(data).rfind(b"IEND") < 0:
                raise ValueError  # libpng would print a line of its own.
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        except Image.DecompressionBombError as error:
            raise HftrackError(
                f"the image is past the limit of {self._max_megapixels:g} megapixels"
            ) from error
        except (OSError, ValueError, cv2.error):
            pixels = None
        if pixels is None or pixels.dtype.kind != "u":
            raise HftrackError(
                f"{len(data)} bytes of compressed image cannot be decoded: they are cut short or damaged"
            )
        if pixels.ndim == 2:
            # For JPEG, image_transport converts a mosaic, and names the result last.
            mosaic = re.match(r"bayer_[rgb]{4}(?!.*compressed mono)", format)
            return self._convert(pixels, f"{mosaic[0]}8" if mosaic else "mono8")
        return self._convert(pixels, "rgb8" if "compressed rgb" in format else "bgr8")

    def check_size(self, width: int, height: int) -> None:
        """Refuse an empty or oversized image."""
        if not width or not height:
            raise HftrackError(f"the image is empty: {width}x{height}")
        if width * height > self._max_megapixels * 1e6:
            raise HftrackError(
                f"a {width}x{height} image is past the limit of {self._max_megapixels:g} (max_megapixels)"
            )

    def _packet(self, raw: Buffer, arrival: int | None) -> VideoPacket | None:
        if self._msgtype == IMAGE:
            return None
        seconds, nanoseconds, frame_id, *fields, size = self._reader.read(raw := self._with_header(raw))
        if self._msgtype == FOXGLOVE_VIDEO:  # Its format follows the data, after padding and a length.
            end = self._reader.start + size
            end += 4 + (0 if self._reader.ros1 else -end % 4)
            format = text(bytes(raw[end : end + 16]).partition(b"\0")[0])
        else:
            format = text(fields[0 if self._msgtype == COMPRESSED_IMAGE else 2])
        if codec := codec_of(format):
            data = self._reader.array(raw, size).tobytes()
            return VideoPacket(codec, data, seconds * SECOND + nanoseconds, text(frame_id), arrival)
        if self._msgtype != COMPRESSED_IMAGE:
            raise HftrackError(f"the video's encoding {format!r} is neither H.264 nor H.265")
        return None

    def _with_header(self, raw: Buffer) -> Buffer:
        """Foxglove's stamp and frame id lie as in a header, but lack ROS 1's sequence number before them."""
        return bytes(4) + raw if self._msgtype == FOXGLOVE_VIDEO and self._reader.ros1 else raw

    def _unpack(
        self, data: np.ndarray, height: int, width: int, encoding: bytes, big_endian: bool, step: int
    ) -> np.ndarray:
        self.check_size(width, height)
        return self._convert(_view(data, width, height, step, text(encoding), big_endian), text(encoding))

    def _inflate(self, data: np.ndarray) -> np.ndarray:
        """zstd_image_transport's message: an Image's fields, then pixels that zlib (sic) packed."""
        try:
            height, width, big_endian, step, length = _ZSTD_HEADER.unpack_from(data.data)
            self.check_size(width, height)
            encoding, packed = np.split(data[_ZSTD_HEADER.size :], [length])
            pixels = zlib.decompressobj(wbits=47).decompress(packed.data, 16 * width * height)
        except (struct.error, zlib.error) as error:
            raise HftrackError(f"{len(data)} bytes of zstd image cannot be decoded") from error
        name = encoding[:32].tobytes()
        return self._unpack(np.frombuffer(pixels, np.uint8), height, width, name, big_endian, step)

    def _convert(self, pixels: np.ndarray, encoding: str) -> np.ndarray:
        if encoding[:1].isdigit():  # such as 8UC3, which OpenCV's habit makes BGR
            encoding = _BY_CHANNELS[np.atleast_3d(pixels).shape[2]]
        if pixels.itemsize == 2:
            colours = pixels[..., :3] if pixels.ndim == 3 else pixels  # alpha has its own scale
            pixels = self._intensity.to_8_bits(colours)
            encoding = re.sub("a?(8|16)$", "8", encoding)
        if encoding in ("mono8", "bgr8"):
            return pixels
        from rosbags.image.image import convert_color  # image files are read without rosbags

        try:
            return convert_color(pixels, encoding, "bgr8")
        except cv2.error as error:
            raise HftrackError(
                f"{pixels.shape[1]}x{pixels.shape[0]} is not a valid size for {encoding}"
            ) from error


def _jpeg_ends(data: Buffer) -> bool:
    """Whether the mark of an image's end follows its last scan. Webcams may send padding after it."""
    if bytes(data[-2:]) == b"\xff\xd9":
        return True
    return (whole := bytes(data)).rfind(b"\xff\xd9") > whole.rfind(b"\xff\xda")


def _view(
    data: np.ndarray, width: int, height: int, step: int, encoding: str, big_endian: bool
) -> np.ndarray:
    """An Image's pixels in place, without the padding of its rows."""
    from rosbags.image.image import Format, ImageError, to_cvtype

    try:
        _, layout, name, channels = to_cvtype(encoding)
    except ImageError as error:
        raise HftrackError(f"the image encoding {encoding!r} is not supported") from error
    if name not in ("uint8", "uint16") or (layout == Format.GENERIC and channels not in _BY_CHANNELS):
        raise HftrackError(f"the image encoding {encoding!r} is not a picture of 8 or 16 bits")
    dtype = np.dtype(name).newbyteorder(">" if big_endian else "<")
    pixel = channels * dtype.itemsize
    rows = height * 3 // 2 if encoding in ("nv12", "nv21") else height  # colour follows the grey plane
    if step < width * pixel and len(data) == rows * width * pixel:
        step = width * pixel  # hand-written publishers often leave it zero, or count pixels
    if step < width * pixel or len(data) < (rows - 1) * step + width * pixel:
        raise HftrackError(
            f"{len(data)} bytes in steps of {step} are too few for {width}x{height} {encoding}"
        )
    pixels: np.ndarray = np.ndarray((rows, width, channels), dtype, data, 0, (step, pixel, dtype.itemsize))
    return pixels[..., 0] if channels == 1 else pixels


def encode_image(image: np.ndarray, stamp: int, frame_id: str = "") -> bytes:
    """The CDR bytes of a sensor_msgs/Image, from an 8-bit grey, BGR or BGRA array."""
    height, width, channels = np.atleast_3d(image).shape
    writer = WireWriter(stamp, frame_id).number("I", height).number("I", width).text(_BY_CHANNELS[channels])
    return writer.number("B", 0).number("I", width * channels).finish(image.size, np.ascontiguousarray(image))
