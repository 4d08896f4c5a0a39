"""Lines of text to columns of numbers, in one compiled pass. `numpy.loadtxt` is many times slower."""

from typing import NamedTuple

import numpy as np

from hftrack_ros.events.jit import jit

# What a byte means. A digit stands for its value.
_POINT, _MINUS, _PLUS, _EXPONENT, _HASH, _OTHER, _SPACE, _DELIMITER, _END = range(10, 19)
_MEANINGS = {b".": _POINT, b"-": _MINUS, b"+": _PLUS, b"eE": _EXPONENT, b"#": _HASH}
_MEANINGS |= {b' \t"': _SPACE, b",;": _DELIMITER, b"\r\n": _END}
_RETURN, _FEED, _A, _Z = b"\r\nAZ"
_ERROR_ENDS = tuple(b"/!?")
_POWERS = 10.0 ** np.arange(309)
_FULL = 9 * 10**17  # Another digit would not fit in 64 bits.


class Rows(NamedTuple):
    """What a block of text holds."""

    columns: np.ndarray  # four of them, as float64
    digits: np.ndarray  # the first column's as int64, which is exact if its numbers are whole
    lines: int
    first_bad: int  # the index of the first line that is no row, comment or blank; -1 if there is none


class RowParser:
    """Reads four of the `width` cells of each line, those at the places in `order`.

    With `ragged`, the cells after those four may be missing or split, as remarks with spaces in them are.
    """

    def __init__(self, order: list[int], width: int, decimal_comma: bool, ragged: bool = False) -> None:
        self._meanings = np.full(256, _OTHER, np.int64)
        self._meanings[list(b"0123456789")] = range(10)
        for marks, meaning in (_MEANINGS | {b",": _POINT} if decimal_comma else _MEANINGS).items():
            self._meanings[list(marks)] = meaning
        self._places = np.array(
            [order.index(cell) if cell in order else -1 for cell in range(max(order) + 1)]
        )
        self._width, self._ragged = width, ragged

    def parse(self, text: bytes) -> Rows:
        """The rows of whole lines."""
        data = np.frombuffer(text + b"\n", np.uint8)
        most = len(data) // 8 + 1  # The shortest row is four digits with a separator after each.
        columns, digits = np.empty((4, most)), np.empty(most, np.int64)
        count, lines, first_bad = _parse(
            data, self._meanings, self._places, self._width, self._ragged, columns, digits
        )
        return Rows(columns[:, :count], digits[:count], lines - (text[-1:] == b"\n"), first_bad)


@jit
def _parse(
    data: np.ndarray,
    meanings: np.ndarray,
    places: np.ndarray,
    width: int,
    ragged: bool,
    columns: np.ndarray,
    digits: np.ndarray,
) -> tuple[int, int, int]:
    # Numba inlines these two. As functions of their own they would count references to the arrays.
    def meaning(at: int) -> int:
        return meanings[data[np.uint64(at)]]  # An unsigned index is not checked for a negative value.

    def read_number(at: int) -> tuple[int, int, int, bool]:
        """Where the number ends, its digits with their sign, their power of ten, and whether it is one."""
        sign = meaning(at)
        at += _MINUS <= sign <= _PLUS
        value, power, start, point = 0, 0, at, -1
        while True:
            mark = meaning(at)
            if mark < 10 and value < _FULL:
                value = value * 10 + mark
            elif mark < 10:
                power += 1
            elif mark == _POINT and point < 0:
                point = at
            else:
                break
            at += 1
        is_number = at - start > (point >= 0)
        if point >= 0:
            power -= at - point - 1
        if mark == _EXPONENT:
            exponent, exponent_sign = 0, meaning(at + 1)
            at = start = at + 1 + (_MINUS <= exponent_sign <= _PLUS)
            while meaning(at) < 10:
                exponent, at = min(exponent * 10 + meaning(at), 1000), at + 1
            power += -exponent if exponent_sign == _MINUS else exponent
            is_number &= at > start
        return at, -value if sign == _MINUS else value, power, is_number

    # The data ends in a line feed, which ends every inner loop.
    at, count, line, first_bad = 0, 0, 0, -1
    while at < len(data):
        cell, delimiters, sound, has_gap = 0, 0, True, False
        while True:
            mark = meaning(at)
            if mark == _END:
                break
            if mark >= _SPACE:
                at, delimiters = at + 1, delimiters + (mark == _DELIMITER)
                continue
            if mark == _HASH and not _is_spreadsheet_error(data, at):
                while meaning(at) != _END:
                    at += 1
                break
            at, digits_read, power, is_number = read_number(at)
            while meaning(at) < _SPACE:
                at, is_number = at + 1, False
            if cell < len(places):
                has_gap |= delimiters > (cell > 0)
                place = places[cell]
                if place >= 0 and not (is_number and abs(power) < len(_POWERS)):
                    sound = False
                elif place >= 0:
                    value = digits_read / _POWERS[-power] if power < 0 else digits_read * _POWERS[power]
                    columns[place, count] = value
                    if place == 0:
                        digits[count] = int(value) if power else digits_read
            cell, delimiters = cell + 1, 0
        if sound and (cell == width or (ragged and cell >= len(places) and not has_gap)):
            count += 1
        elif cell and first_bad < 0:
            first_bad = line
        at += 2 if data[at] == _RETURN and data[at + 1] == _FEED else 1
        line += 1
    return count, line, first_bad


@jit
def _is_spreadsheet_error(data: np.ndarray, at: int) -> bool:
    """Whether the # here starts a word such as #DIV/0!, #NAME? or #N/A, and so no comment."""
    end = at + 1
    while _A <= data[end] <= _Z:
        end += 1
    return end > at + 1 and data[end] in _ERROR_ENDS
