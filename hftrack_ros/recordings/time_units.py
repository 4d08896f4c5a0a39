"""The units that files give their times in, and the user's choice where a file names none."""

import re
from typing import NamedTuple

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, SECOND

UNITS = {"s": SECOND, "ms": MILLISECOND, "us": 1000, "ns": 1}  # in nanoseconds
_WORDS = {SECOND: "seconds", MILLISECOND: "milliseconds", 1000: "microseconds", 1: "nanoseconds"}
_SPELT = {
    "s": r"s|sec(ond)?s?",
    "ms": r"ms|m(illi)?sec(ond)?s?",
    "us": r"[uµμ]s|(u|micro)sec(ond)?s?",
    "ns": r"ns|n(ano)?sec(ond)?s?",
}


class TimeUnits(NamedTuple):
    """Nanoseconds in one unit of the events' and of the frames' times; 0 leaves it to the reader."""

    events: int = 0
    frames: int = 0

    @staticmethod
    def parse(text: str) -> "TimeUnits":
        """From `ms`, which sets both, or from `events=us,frames=ms` or either half of that."""
        units = TimeUnits()
        for part in filter(None, text.split(",")):
            kind, _, word = (each.strip() for each in part.rpartition("="))
            if kind not in ("", *units._fields) or not (unit := unit_named(word)):
                raise HftrackError(
                    f"--time-unit is s, ms, us or ns, alone or as in events=us,frames=ms; not {text!r}"
                )
            units = units._replace(**dict.fromkeys([kind] if kind else units._fields, UNITS[unit]))
        return units


def unit_named(word: str) -> str:
    """The key of `UNITS` that a word such as `seconds` or `µs` means; empty if none."""
    return next((unit for unit, spelt in _SPELT.items() if re.fullmatch(spelt, word.strip().lower())), "")


def guessed(kind: str, unit: int) -> str:
    """The note for a unit that was guessed. `kind` is `events` or `frames`."""
    return (
        f"the {kind}' times name no unit, so they are read as {_WORDS[unit]}; if that is wrong, "
        f"give --time-unit {kind}=UNIT (s, ms, us or ns), or name the times t_s, t_ms, t_us or t_ns"
    )
