import contextlib
import struct
import zlib

import cv2
import numpy as np
import pytest

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.recordings.images import COMPRESSED_IMAGE, IMAGE, ImageDecoder, encode_image
from hftrack_ros.recordings.writer import typestore

TYPES = typestore().types
HEADER = TYPES["std_msgs/msg/Header"](TYPES["builtin_interfaces/msg/Time"](5, 7), "cam")
ROWS, COLUMNS = np.mgrid[:24, :32]
SCENE = np.dstack([40 + 2 * COLUMNS, 110 + 2 * ROWS, 230 - COLUMNS - ROWS]).astype(np.uint8)
GREY = (20 + 4 * COLUMNS + 4 * ROWS).astype(np.uint8)  # most of the range; a sliver of 16 bits is stretched


def pixels_of(encoding):
    """The scene as a camera of this encoding sees it."""
    planes = dict(zip("bgra", [*cv2.split(SCENE), np.full_like(GREY, 255)], strict=True))
    name = encoding.removesuffix("8").removesuffix("16")
    luma, u, v = np.split(cv2.cvtColor(SCENE, cv2.COLOR_BGR2YUV_I420).ravel(), [768, 960])
    if name.startswith("bayer"):
        return np.choose(ROWS % 2 * 2 + COLUMNS % 2, [planes[colour] for colour in name[-4:]])
    if name in ("nv12", "nv21"):
        return np.concatenate([luma, np.dstack((u, v) if name == "nv12" else (v, u)).ravel()]).reshape(36, 32)
    if name in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        pair = luma.reshape(24, 32), np.dstack([u, v]).reshape(12, 32).repeat(2, 0)
        return np.dstack(pair if "yuy" in name else pair[::-1])
    colours = {"8UC3": "bgr", "8UC4": "bgra"}.get(name, name)
    return GREY if name in ("mono", "8UC1", "16UC1") else np.dstack([planes[colour] for colour in colours])


def message(pixels, encoding, padding=0, big_endian=False, **fields):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<")).reshape(len(pixels), -1)
    data = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=255)
    usual = {"height": 24, "width": 32, "step": data.shape[1], "data": data.ravel()}
    return TYPES[IMAGE](HEADER, encoding=encoding, is_bigendian=big_endian, **usual | fields)


def serialized(message):
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def compressed(data, format):
    return serialized(TYPES[COMPRESSED_IMAGE](HEADER, format, np.frombuffer(data, np.uint8)))


LAYOUTS = ["mono", "bgr", "rgb", "bgra", "rgba", "bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg"]
OTHERS = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "8UC1", "8UC3", "8UC4", "16UC1"]


@pytest.mark.parametrize("encoding", [f"{name}{bits}" for name in LAYOUTS for bits in (8, 16)] + OTHERS)
def test_every_encoding_shows_the_scene_with_padded_rows_and_either_byte_order(encoding):
    pixels = pixels_of(encoding)
    pixels = pixels.astype(np.uint16) * 257 if "16" in encoding else pixels
    for padding, big_endian in (0, False), (5, False), (2, True):
        frame = ImageDecoder().decode(serialized(message(pixels, encoding, padding, big_endian)))
        expected = GREY if "mono" in encoding or "C1" in encoding else SCENE
        assert (frame.image.dtype, frame.image.shape) == (np.uint8, expected.shape)
        assert np.abs(frame.image.astype(int) - expected)[1:-1, 1:-1].max() <= 4
        assert (frame.stamp, frame.frame_id) == (5_000_000_007, "cam")


@pytest.mark.parametrize(
    ("encoding", "code"),
    [
        ("mono8", None),
        ("bgr8", None),
        ("rgb8", "RGB2BGR"),
        ("bgra8", "BGRA2BGR"),
        ("bayer_rggb8", "BayerRGGB2BGR"),
    ],
)
def test_cv_bridge_reads_the_same(encoding, code):
    if not cv2.__version__.startswith("4."):
        pytest.skip("cv_bridge needs OpenCV 4")
    bridge = pytest.importorskip("cv_bridge", reason="cv_bridge needs ROS", exc_type=ImportError).CvBridge()
    sent = message(pixels_of(encoding), encoding)
    theirs = bridge.imgmsg_to_cv2(sent)  # its own colour conversion crashes under NumPy 2
    ours = ImageDecoder().decode(serialized(sent)).image
    assert np.array_equal(ours, cv2.cvtColor(theirs, getattr(cv2, f"COLOR_{code}")) if code else theirs)
    assert np.array_equal(
        bridge.imgmsg_to_cv2(typestore().deserialize_cdr(encode_image(ours, 0), IMAGE)), ours
    )


@pytest.mark.parametrize(("bits", "shift"), [(10, 0), (12, 0), (14, 0), (10, 6), (12, 4)])
def test_fewer_bits_in_16_keep_their_scale_when_the_scene_darkens(bits, shift):
    decoder = ImageDecoder()
    for light in 1, 0.05, 0.6, 0, 1:
        pixels = np.rint(GREY / 255 * light * (2**bits - 1)).astype(np.uint16) << shift
        image = decoder.decode(serialized(message(pixels, "mono16"))).image
        assert np.abs(image - GREY * float(light)).max() <= 1


def test_a_dark_start_keeps_its_scale_if_the_bits_are_at_the_top_or_are_given():
    dark = GREY.astype(np.uint16) // 8
    for decoder, pixels in (ImageDecoder(), dark << 8), (ImageDecoder(bits=12), dark * 16 + 1):
        assert np.array_equal(decoder.decode(serialized(message(pixels, "mono16"))).image, dark)


@pytest.mark.parametrize(
    ("suffix", "format", "encoding"),
    [
        (".jpg", "jpeg", "bgr8"),
        (".jpg", "rgb8; jpeg compressed bgr8", "bgr8"),
        (".png", "rgb8; png compressed rgb8", "rgb8"),
        (".png", "png", "bgra8"),
        (".png", "bayer_grbg8; png compressed ", "bayer_grbg8"),
        (".png", "mono16; png compressed ", "mono16"),
    ],
)
def test_compressed_images(suffix, format, encoding):
    pixels = GREY.astype(np.uint16) * 16 + 1 if encoding == "mono16" else pixels_of(encoding)
    image = ImageDecoder(COMPRESSED_IMAGE).decode(compressed(cv2.imencode(suffix, pixels)[1], format)).image
    assert np.abs(image.astype(int) - (GREY if encoding == "mono16" else SCENE))[1:-1, 1:-1].max() <= 5


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"width": 0}, "empty"),
        ({"height": 25}, "too few"),
        ({"width": 50000, "height": 50000}, "max_megapixels"),
        ({"encoding": "h264"}, "'h264' is not supported"),
        ({"encoding": "32FC1"}, "not a picture"),
        ({"encoding": "yuyv", "width": 15}, "not a valid size for yuyv"),
    ],
)
def test_bad_images_are_named(fields, cause):
    with pytest.raises(HftrackError, match=cause):
        ImageDecoder().decode(serialized(message(GREY, **{"encoding": "mono8"} | fields)))


@pytest.mark.parametrize("side", [5000, 60000])
def test_a_compressed_image_is_refused_by_its_header(side):
    png = bytearray(cv2.imencode(".png", GREY)[1])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(HftrackError, match="past the limit"):
        ImageDecoder(COMPRESSED_IMAGE).decode(compressed(png, "png"))


def test_any_damage_gives_a_picture_or_an_error():
    random = np.random.default_rng(0)
    sound = [(IMAGE, serialized(message(pixels_of(name), name))) for name in ("rgb8", "nv12", "bayer_rggb8")]
    sound += [(COMPRESSED_IMAGE, compressed(cv2.imencode(kind, SCENE)[1], "")) for kind in (".png", ".jpg")]
    for msgtype, raw in sound * 300:
        damaged = bytearray(raw)
        damaged[random.integers(min(len(raw), random.choice([60, 200])))] = random.choice([0, 1, 3, 255])
        with contextlib.suppress(HftrackError):
            image = ImageDecoder(msgtype).decode(damaged).image
            assert image.dtype == np.uint8 and image.size and image.shape[2:] in ((), (3,))
