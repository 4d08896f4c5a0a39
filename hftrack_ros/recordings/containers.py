"""Checks the structure of a video file, because OpenCV does not report a hole or a missing end."""

import mmap
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

_CUT = "it is cut short"
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
# What else stands in a Matroska file, in its segment and in its clusters.
_ELEMENTS = {0x1A45DFA3, 0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1941A469, 0x1043A770, 0x1254C367, 0x1C53BB6B}
_ELEMENTS |= {0xA0, 0xA3, 0xA7, 0xAB, 0xAF, 0xBF, 0xE7, 0xEC, 0x5854, _SEGMENT, _CLUSTER}
_TS_PACKET, _TS_SYNC = 188, 0x47
_TS_LEADS = (0, 4)  # bytes before each packet: a camcorder puts a time there
_MATROSKA, _JPEG = b"\x1a\x45\xdf\xa3", b"\xff\xd8\xff"
_ASF = bytes.fromhex("3026b2758e66cf11")


def container_fault(path: Path) -> str:
    """What is wrong with a video file; empty if nothing shows, or its kind has no parts to check."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if _is_movie(data):
            return _movie_fault(data)
        if data[:4] == _MATROSKA:
            return _matroska_fault(data)
        if data[:4] == b"RIFF":
            return _riff_fault(data)
        if data[:3] == b"FLV":
            return _flash_fault(data)
        if data[:4] == b"GIF8":
            return _gif_fault(data)
        if data[:4] == b"\x89PNG":
            return _CUT * (data.rfind(b"IEND") < 0)
        if data[:3] == _JPEG or (data[:2] == b"--" and _JPEG in data[:512]):  # Motion JPEG, bare or from HTTP
            return _CUT * (data.rfind(_JPEG) > data.rfind(b"\xff\xd9"))
        if data[:8] == _ASF:  # its second object holds the packets
            header = int.from_bytes(data[16:24], "little")
            return _CUT * (header + int.from_bytes(data[header + 16 : header + 24], "little") > len(data))
        lead = _transport_lead(data)
    return "" if lead is None else _transport_fault(path, lead)


def has_container(head: bytes) -> bool:
    """Whether a file's first bytes are those of a container that H.264 or H.265 comes in."""
    marked = head.startswith((_MATROSKA, b"RIFF", b"FLV", _ASF, b"\0\0\1\xba"))
    return marked or _is_movie(head) or _transport_lead(head) is not None


def stated_duration(path: Path) -> float | None:
    """The seconds that an MP4 or QuickTime file's picture plays for. After an edit it holds more frames."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:

        def find(*kinds: bytes) -> list[tuple[int, int]]:
            places = [(0, len(data))] if _is_movie(data) else []
            for wanted in kinds:
                places = [box[1:] for place in places for box in _boxes(data, *place) if box[0] == wanted]
            return places

        # A header's version says whether its times take 4 or 8 bytes. A track's ends in its picture's height.
        for (movie, _), (track, end) in product(find(b"moov", b"mvhd"), find(b"moov", b"trak", b"tkhd")):
            if _number(data, end - 4, 4):
                ticks = (
                    _number(data, track + 28, 8) if _number(data, track, 1) else _number(data, track + 20, 4)
                )
                return (
                    ticks / max(_number(data, movie + (20 if _number(data, movie, 1) else 12), 4), 1) or None
                )
    return None


def _number(data: mmap.mmap, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "big")


def _is_movie(data: mmap.mmap | bytes) -> bool:
    return data[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free")


def _movie_fault(data: mmap.mmap) -> str:
    end, fragmented = 0, False
    for kind, _, end in _boxes(data, 0, len(data)):
        if end > len(data) and (kind in (b"moov", b"moof", b"mdat") or fragmented):
            return _CUT
        fragmented |= kind == b"moof"
    # After a file with one index, phones and cameras append data of their own.
    return f"it is unreadable at byte {end}" if fragmented and end < len(data) else ""


def _boxes(data: mmap.mmap, at: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type, and where its content starts and ends."""
    while at + 8 <= end and (kind := data[at + 4 : at + 8]).isalnum():
        size, header = _number(data, at, 4), 8
        if size == 1:
            size, header = _number(data, at + 8, 8), 16
        stop = at + max(size, header) if size else end
        yield kind, at + header, stop
        at = stop


def _matroska_fault(data: mmap.mmap) -> str:
    at, end = 0, len(data)
    while at < end:
        length = 9 - data[at].bit_length()  # leading zeros give the length of an id, and then of a size
        element = _number(data, at, length)
        if at + length >= len(data):
            return _CUT
        if element not in _ELEMENTS:
            return f"it is unreadable at byte {at}"
        at += length
        length = 9 - data[at].bit_length()
        unknown = 2 ** (7 * length) - 1  # a live recorder's
        size, at = _number(data, at, length) & unknown, at + length
        if size != unknown and at + size > len(data):
            return _CUT
        if element == _SEGMENT and size != unknown:
            end = at + size
        if element not in (_SEGMENT, _CLUSTER):
            at += size
    return ""


def _riff_fault(data: mmap.mmap) -> str:
    at, end = 0, len(data)
    while at + 8 <= end:
        kind, size = data[at : at + 4], int.from_bytes(data[at + 4 : at + 8], "little")
        if not kind.replace(b" ", b"").isalnum():
            return f"it is unreadable at byte {at}"
        if at + 8 + size > len(data):
            return _CUT
        if kind == b"RIFF" and data[at + 8 + size : at + 12 + size] != b"RIFF":
            end = at + 8 + size
        enter = kind == b"RIFF" or (kind == b"LIST" and data[at + 8 : at + 12] == b"movi")
        at += 12 if enter else 8 + size + size % 2
    return ""


def _flash_fault(data: mmap.mmap) -> str:
    at = _number(data, 5, 4) + 4
    while at < len(data):
        if data[at] & 0x1F not in (8, 9, 18):  # sound, a picture, or facts about them
            return f"it is unreadable at byte {at}"
        at += 15 + _number(data, at + 1, 3)
    return _CUT * (at > len(data))


def _gif_fault(data: mmap.mmap) -> str:
    def palette(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    at = 13 + palette(_number(data, 10, 1))
    while (kind := data[at : at + 1]) in (b"!", b","):  # an extension or a picture
        at += 2 if kind == b"!" else 11 + palette(_number(data, at + 9, 1))
        while size := _number(data, at, 1):
            at += size + 1
        at += 1
    return "" if kind == b";" else f"it is unreadable at byte {at}" if kind else _CUT


def _transport_lead(data: mmap.mmap | bytes) -> int | None:
    """The bytes before each packet of an MPEG transport stream; None if this is none."""
    for lead in _TS_LEADS:
        if data[lead : 3 * (_TS_PACKET + lead) : _TS_PACKET + lead] == bytes([_TS_SYNC] * 3):
            return lead
    return None


def _transport_fault(path: Path, lead: int) -> str:
    size = lead + _TS_PACKET
    with path.open("rb") as file:
        while block := file.read(size * 2**14):
            if len(block) % size:
                return _CUT
            packets = np.frombuffer(block, np.uint8).reshape(-1, size)[:, lead:]
            if (packets[:, 0] != _TS_SYNC).any() or (packets[:, 1] & 0x80).any():
                return "some of its packets are unreadable"
    return ""
