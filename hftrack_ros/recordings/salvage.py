"""Read a bag file from its start, if a crash or an incomplete copy has left it without an index."""

import bz2
import struct
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
from rosbags.rosbag1.reader import Header, RecordType
from rosbags.typesys.msg import normalize_msgtype

from hftrack_ros.recordings.bag_files import zstd
from hftrack_ros.recordings.base import Message

# Unlike the one-shot functions, these objects give what they can of a chunk that is cut short.
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}
_MAX_RECORD = 2**30
_MCAP_FOOTER, _MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 2, 3, 4, 5, 6


def scan_mcap(path: Path) -> Iterator[Message]:
    """Every whole message, then EOFError unless the file has its footer."""
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}

    def records(stream: BinaryIO, nested: bool) -> Iterator[Message]:
        while (head := stream.read(9)) or not nested:
            kind, size = struct.unpack("<BQ", _whole(head, 9))
            if kind == _MCAP_FOOTER:
                return
            data = stream.read(min(size, _MAX_RECORD))
            if kind == _MCAP_CHUNK and not nested:
                compression = _text(data, 28)
                yield from records(_inflate(data[40 + len(compression) :], compression), True)
            _whole(data, size)
            key = int.from_bytes(data[:2], "little")
            if kind == _MCAP_SCHEMA:
                schemas[key] = _text(data, 2)
            elif kind == _MCAP_CHANNEL:
                channels[key] = _text(data, 4), schemas.get(int.from_bytes(data[2:4], "little"), "")
            elif kind == _MCAP_MESSAGE:
                yield Message(int.from_bytes(data[6:14], "little"), *channels[key], data[22:])

    with path.open("rb") as file:
        file.seek(8)
        yield from records(file, False)


def scan_ros1(path: Path) -> Iterator[Message]:
    """Every whole message, then EOFError."""
    connections: dict[int, tuple[str, str]] = {}

    def records(stream: BinaryIO, nested: bool) -> Iterator[Message]:
        while stream.read(1):
            stream.seek(-1, 1)
            header = Header.read(stream)
            kind, size = header.get_uint8("op"), int.from_bytes(_whole(stream.read(4), 4), "little")
            if kind == RecordType.CHUNK and not nested:
                data = stream.read(min(size or _MAX_RECORD, _MAX_RECORD))  # the open chunk has no size yet
                yield from records(_inflate(data, header.get_string("compression")), True)
                continue
            data = _whole(stream.read(min(size, _MAX_RECORD)), size)
            if kind == RecordType.CONNECTION:
                msgtype = Header.read(BytesIO(struct.pack("<I", size) + data)).get_string("type")
                connections[header.get_uint32("conn")] = (
                    header.get_string("topic"),
                    normalize_msgtype(msgtype),
                )
            elif kind == RecordType.MSGDATA:
                yield Message(header.get_time("time"), *connections[header.get_uint32("conn")], data)

    with path.open("rb") as file:
        file.readline()
        yield from records(file, False)
    raise EOFError("it ends before its index")


def _whole(data: bytes, size: int) -> bytes:
    if len(data) < size:
        raise EOFError("it is cut short")
    return data


def _text(data: bytes, at: int) -> str:
    return data[at + 4 : at + 4 + int.from_bytes(data[at : at + 4], "little")].decode()


def _inflate(data: bytes, compression: str) -> BytesIO:
    return BytesIO(data if compression in ("", "none") else _DECOMPRESSORS[compression]().decompress(data))
