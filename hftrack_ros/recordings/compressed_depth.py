"""The depth images of image_transport's `compressedDepth`: a short header, then PNG or RVL."""

import struct

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import MAX_MEGAPIXELS
from hftrack_ros.events.wire import Buffer

_HEADER = struct.Struct("<iff")  # the kind of compression, and the two constants of an inverse depth
_PNG = b"\x89PNG"


def decode_depth(
    data: Buffer | np.ndarray, format: str, max_megapixels: float = MAX_MEGAPIXELS
) -> tuple[np.ndarray, float]:
    """The pixels in a CompressedImage's data, and the metres in one of their units.

    16UC1 gives uint16 with 0 where the depth is unknown, and 32FC1 gives float32 with NaN there.
    """
    if "compressedDepth" not in format:
        raise HftrackError(f"a compressed depth image has the format compressedDepth, not {format!r}")
    packed = np.frombuffer(data, np.uint8)
    body = packed[_HEADER.size :]
    is_png = body[:4].tobytes() == _PNG
    if len(body) < (24 if is_png else 8) or not (is_png or "rvl" in format):
        raise HftrackError(f"{len(packed)} bytes of compressedDepth hold neither PNG nor RVL")
    width, height = struct.unpack_from(">16xII" if is_png else "<II", body.data)
    if not 0 < width * height <= max_megapixels * 1e6:
        raise HftrackError(f"a {width}x{height} depth image is empty or past the limit of max_megapixels")
    if is_png:
        pixels = cv2.imdecode(body, cv2.IMREAD_UNCHANGED)
    else:
        pixels = np.zeros((height, width), np.uint16)
        pixels = pixels if _unpack_rvl(body[8:].copy(), pixels.ravel()) else None
    if pixels is None or pixels.dtype != np.uint16 or pixels.ndim != 2:
        raise HftrackError(f"{len(packed)} bytes of compressedDepth cannot be decoded")
    if not format.startswith("32F"):
        return pixels, 0.001
    _, scale, offset = _HEADER.unpack_from(packed.data)
    with np.errstate(all="ignore"):
        metres = (scale / (np.arange(2**16) - offset)).astype(np.float32)
    metres[0] = np.nan
    return metres[pixels], 1.0


@jit
def _unpack_rvl(data: np.ndarray, pixels: np.ndarray) -> bool:
    """Fill zeroed pixels from Wilson's run-length code, and return whether the data held all of them.

    It repeats a count of zeros, a count of other pixels, and for each of those the signed step from the last.
    A number takes three bits from each half byte, the lowest first, and the fourth bit says that more follow.
    """
    at = number = shift = depth = left = 0
    counting_zeros = True
    for half in range(len(data) // 4 * 8):
        # Each little-endian word of 32 bits is read from its top.
        bits = int(data[half >> 1 ^ 3]) >> (0 if half & 1 else 4) & 15
        number, shift = number | (bits & 7) << shift, shift + 3
        if shift > 33:
            return False
        if bits & 8:
            continue
        if left:
            depth += number >> 1 ^ -(number & 1)
            pixels[at] = depth & 0xFFFF
            at, left = at + 1, left - 1
        elif counting_zeros:
            at, counting_zeros = at + number, False
        else:
            left, counting_zeros = number, True
        if at + left >= len(pixels) and (at + left > len(pixels) or not left):
            return at + left == len(pixels)
        number = shift = 0
    return False
