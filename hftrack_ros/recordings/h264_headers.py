"""What decoders do not report of an H.264 stream: its frame rate, and that a frame is missing.

The fields are read in the order of ITU-T H.264, sections 7.3.2.1.1, 7.3.3 and E.1.1.
"""

import re
from contextlib import suppress
from typing import NamedTuple

_UNIT = re.compile(b"\0\0\1(.)", re.DOTALL)
_SLICE, _KEY_SLICE, _SEQUENCE = 1, 5, 7
_HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)


class _Bits:
    """Reads a unit's fields. Past its end, that raises ValueError."""

    def __init__(self, unit: bytes) -> None:
        plain = unit.replace(b"\0\0\3", b"\0\0")
        self._bits, self._at = f"{int.from_bytes(plain, 'big'):0{8 * len(plain)}b}", 0

    def fixed(self, count: int = 1) -> int:
        self._at += count
        if self._at > len(self._bits):
            raise ValueError("the unit is cut short")
        return int(self._bits[self._at - count : self._at], 2)

    def number(self) -> int:
        """An Exp-Golomb code."""
        zeros = self._bits.index("1", self._at) - self._at
        return self.fixed(2 * zeros + 1) - 1

    def skip_numbers(self, count: int) -> None:
        for _ in range(count):
            self.number()


class SequenceParameters(NamedTuple):
    """The parts of a sequence parameter set that are used here."""

    plane_bits: int  # that come before the frame's number in a slice
    number_bits: int
    gaps_allowed: bool
    interlaced: bool
    rate: float | None  # frames a second, if the encoder stated them


def sequence_parameters(data: bytes) -> SequenceParameters | None:
    """The first readable sequence parameter set in Annex B data."""
    for unit in _UNIT.finditer(data):
        if unit[1][0] & 0x1F == _SEQUENCE:
            with suppress(ValueError):
                return _read_sequence(_Bits(data[unit.end() : unit.end() + 1024]))
    return None


def _read_sequence(bits: _Bits) -> SequenceParameters:
    profile, plane_bits = bits.fixed(24) >> 16, 0
    bits.skip_numbers(1)
    if profile in _HIGH_PROFILES:
        full_colour = bits.number() == 3
        plane_bits = 2 * (full_colour and bits.fixed())
        bits.skip_numbers(2)
        if bits.fixed(2) & 1:
            _skip_scaling_lists(bits, 12 if full_colour else 8)
    number_bits, picture_order = bits.number() + 4, bits.number()
    if picture_order == 0:
        bits.skip_numbers(1)
    elif picture_order == 1:
        bits.fixed()
        bits.skip_numbers(2)
        bits.skip_numbers(bits.number())
    bits.skip_numbers(1)  # reference frames
    gaps_allowed = bits.fixed()
    bits.skip_numbers(2)  # the size
    interlaced = not bits.fixed()
    bits.fixed(1 + interlaced)
    bits.skip_numbers(4 * bits.fixed())  # the crop
    rate = _read_rate(bits) if bits.fixed() else None
    return SequenceParameters(plane_bits, number_bits, bool(gaps_allowed), interlaced, rate)


def _skip_scaling_lists(bits: _Bits, count: int) -> None:
    for index in range(count):
        scale = 8
        for _ in range(bits.fixed() * (16 if index < 6 else 64)):
            code = bits.number()
            if not (scale := (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256):
                break


def _read_rate(bits: _Bits) -> float | None:
    if bits.fixed() and bits.fixed(8) == 255:  # the pixels' aspect ratio
        bits.fixed(32)
    if bits.fixed():  # overscan
        bits.fixed()
    if bits.fixed() and bits.fixed(5) & 1:  # the signal's type and colours
        bits.fixed(24)
    bits.skip_numbers(2 * bits.fixed())  # where the colour samples lie
    if not bits.fixed():
        return None
    tick, ticks_a_second = bits.fixed(32), bits.fixed(32)
    return ticks_a_second / (2 * tick) if tick and ticks_a_second else None  # A frame takes two ticks.


class FrameNumbers:
    """Follows the count that each slice carries. FFmpeg hides a gap in it, and smears the later pictures."""

    def __init__(self) -> None:
        self._sequence: SequenceParameters | None = None
        self._last: int | None = None  # of the latest picture that others build on

    def follows_a_gap(self, packet: bytes) -> bool:
        """Take the next packet, and return whether a picture that it builds on has not come."""
        for unit in _UNIT.finditer(packet):
            kind, is_reference = unit[1][0] & 0x1F, bool(unit[1][0] & 0x60)
            if kind == _SEQUENCE:
                self._sequence = sequence_parameters(packet[unit.start() :])
            elif kind in (_SLICE, _KEY_SLICE) and self._sequence:
                if kind == _KEY_SLICE:
                    self._last = None
                with suppress(ValueError):
                    return self._count(
                        _Bits(packet[unit.end() : unit.end() + 16]), self._sequence, is_reference
                    )
                break
        return False

    def _count(self, bits: _Bits, sequence: SequenceParameters, is_reference: bool) -> bool:
        if bits.number():  # The slice is not its picture's first.
            return False
        bits.skip_numbers(2)
        limit, last = 2**sequence.number_bits, self._last
        number = bits.fixed(sequence.plane_bits + sequence.number_bits) % limit
        self._last = number if is_reference else last
        if last is None or sequence.gaps_allowed:
            return False
        # The two fields of an interlaced frame share one number.
        return (number - last) % limit not in ((0, 1) if sequence.interlaced else (1,))
