"""Read the rows of a cut-short sqlite3 bag from its pages.

SQLite reaches rows through inner pages, which it may have put anywhere in the file; without them it gives
nothing at all. The leaves, which hold the rows, can be recognised by their first byte.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from hftrack_ros.recordings.base import Message

_TABLE_LEAF = 0x0D
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # by serial type; from 12 on they are blobs and text
_MESSAGE = [type(None), int, int, bytes]  # id, topic_id, timestamp, data
_TOPIC = [type(None), str, str, str]  # id, name, type, serialization_format, and more in later versions


def scan_sqlite(path: Path) -> Iterator[Message]:
    """Every whole message in time order, then EOFError."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(18)[16:], "big")
        size = 65536 if size == 1 else max(size, 512)
        pages = path.stat().st_size // size
        topics: dict[int, tuple[str, str]] = {}
        places = {}  # by row id: time, page, cell
        for number in range(2, pages + 1):
            page = _page(file, number, size)
            for cell in range(int.from_bytes(page[3:5], "big") if page[0] == _TABLE_LEAF else 0):
                row_id, values = _row(file, page, cell, whole=False)
                if list(map(type, values)) == _MESSAGE:
                    places[row_id] = values[2], number, cell
                elif list(map(type, values[:4])) == _TOPIC and values[3] == "cdr":
                    topics[row_id] = values[1], values[2]
        for row_id in range(min(places, default=0), max(places, default=0) + 1):
            if row_id not in places:  # its leaf is lost, so later rows would follow a hole
                places = {key: place for key, place in places.items() if key < row_id}
                break
        for time, number, cell in sorted(places.values()):
            _, (_, topic, _, data) = _row(file, _page(file, number, size), cell, whole=True)
            yield Message(time, *topics[topic], data)
    raise EOFError("it is cut short, or its tables cannot be read")


def _page(file: BinaryIO, number: int, size: int) -> bytes:
    file.seek((number - 1) * size)
    if len(page := file.read(size)) < size:
        raise EOFError("it is cut short")
    return page


def _row(file: BinaryIO, page: bytes, cell: int, whole: bool) -> tuple[int, list[Any]]:
    """A leaf's row: its id and its values, of which only the part on this page unless `whole`."""
    size = len(page)
    length, at = _varint(page, int.from_bytes(page[8 + 2 * cell : 10 + 2 * cell], "big"))
    row_id, at = _varint(page, at)
    local = length
    if length > size - 35:  # the rest is in a chain of overflow pages; the formula is SQLite's
        least = (size - 12) * 32 // 255 - 23
        local = least + (length - least) % (size - 4)
        local = local if local <= size - 35 else least
    record, following = bytearray(page[at : at + local]), page[at + local : at + local + 4]
    while whole and len(record) < min(length, 2**30):
        overflow = _page(file, int.from_bytes(following, "big"), size)
        following = overflow[:4]
        record += overflow[4:]
    body, at = _varint(record, 0)
    values: list[Any] = []
    for _ in range(4):
        serial, at = _varint(record, at)
        end = body + (_INTEGER_BYTES[serial] if serial < 12 else (serial - 12) // 2)
        data, body = bytes(record[body:end]), end
        if serial >= 12:
            values.append(data.decode(errors="replace") if serial % 2 else data)
        else:
            values.append({0: None, 8: 0, 9: 1}.get(serial, int.from_bytes(data, "big", signed=True)))
        if at >= record[0]:
            break
    return row_id, values


def _varint(data: bytes | bytearray, at: int) -> tuple[int, int]:
    """Seven bits a byte, most significant first. The ninth byte of the longest form is never needed here."""
    value = 0
    while data[at] & 0x80:
        value, at = (value | data[at] & 0x7F) << 7, at + 1
    return value | data[at], at + 1
