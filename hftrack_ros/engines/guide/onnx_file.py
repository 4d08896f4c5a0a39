"""Writes an ONNX model. The `onnx` package would do it too, at 18 MB more in the plain install.

A model is a protocol buffer, and the field numbers here are those of `onnx.proto`.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}


def _varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, *values: int | float | str | bytes) -> bytes:
    parts = []
    for value in values:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _attribute(name: str, value: Any) -> bytes:
    number, kind = {float: (2, 1), int: (3, 2), str: (4, 3), tuple: (8, 7)}[type(value)]
    return _field(1, name) + _field(number, *(value if kind == 7 else [value])) + _field(20, kind)


def node(kind: str, inputs: Sequence[str], output: str, domain: str = "", **attributes: Any) -> bytes:
    wiring = _field(1, *inputs) + _field(2, output) + _field(3, output) + _field(4, kind) + _field(7, domain)
    return _field(1, wiring + _field(5, *(_attribute(*each) for each in attributes.items())))


def constant(name: str, array: np.ndarray) -> bytes:
    header = _field(1, *array.shape) + _field(2, _TYPES[array.dtype.name]) + _field(8, name)
    return _field(5, header + _field(9, array.tobytes()))


def graph_input(name: str, dtype: type, shape: Sequence[int | None]) -> bytes:
    lengths = _field(1, *(b"" if length is None else _field(1, length) for length in shape))
    tensor = _field(1, _TYPES[np.dtype(dtype).name]) + _field(2, lengths)
    return _field(11, _field(1, name) + _field(2, _field(1, tensor)))


def model(parts: Sequence[bytes], outputs: Sequence[str]) -> bytes:
    """A whole file, from the nodes, constants and inputs above."""
    parts = [*parts, _field(2, "guide"), _field(12, *(_field(1, name) for name in outputs))]
    versions = _field(1, 8) + _field(8, _field(2, 17), _field(1, CONTRIB) + _field(2, 1))
    return b"".join([versions, _varint(7 << 3 | 2), _varint(sum(map(len, parts))), *parts])
