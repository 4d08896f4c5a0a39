"""The stamps of a folder's images, from a file beside them or from their names."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND
from hftrack_ros.recordings.time_units import UNITS, guessed, unit_named

_LISTS = [
    f"{name}.{suffix}"
    for name in ("frame_times", "image_timestamps", "timestamps", "timestamp", "times")
    for suffix in ("txt", "csv")
]
_NUMBER = re.compile(r"-?\d+(\.\d*)?(e[-+]?\d{1,2})?", re.IGNORECASE)
_DATE = re.compile(r"(20\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,9})?)(Z|\+00:00)?")  # as KITTI has them
_HEADING = re.compile(r"\b(?:t|ts|time|times|timestamps?|stamp)(?:_|\s*[(\[]\s*| in )(\w+)", re.IGNORECASE)
# The start of a file that `hftrack track` or `label` wrote: CSV, or MOTChallenge text.
_RESULTS = re.compile(rb"frame,stamp,id,|(-?[\d.]+,){9}-1\n|\Z")


def gives_times(path: Path, folder: Path) -> bool:
    """Whether a file at this absolute path is, or would be, looked at for the times of a folder's images."""
    return path in map(Path.resolve, (*_listings(folder), folder.resolve().parent / "seqinfo.ini"))


def _listings(folder: Path) -> list[Path]:
    """Where a list of times may be, the best place first."""
    outer = folder.resolve().parent
    inside, beside = ([place / name for name in _LISTS] for place in (folder, outer))
    dsec = [outer.parent / "timestamps.txt"] * (outer.name in ("left", "right"))
    # images.txt beside images/ is the Event Camera Dataset's way and TUM's; data.csv beside data/ is EuRoC's.
    own = [outer / f"{folder.resolve().name}{suffix}" for suffix in (".txt", ".csv")]
    # Those are also natural names for results, which are no list.
    return [*inside, *filter(_may_be_list, (*own, folder / "images.txt")), *beside, *dsec]


def _may_be_list(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return not _RESULTS.match(file.read(256))


def stamped_images(
    folder: Path, files: list[Path], unit: int, tell: Callable[[str], None]
) -> tuple[list[Path], list[int]] | None:
    """The images with their stamps in nanoseconds, if anything gives them. A listed file may be missing.

    `unit` is that of the times, in nanoseconds, or 0 if the user has not given one.
    """
    outer = folder.resolve().parent
    for listing in filter(Path.is_file, _listings(folder)):
        if found := _listed(listing, files, unit, tell):
            return found
        if listing.name in _LISTS or listing.name == "images.txt":
            tell(f"{listing.name} is not used, because it does not list these images' times")
    if (facts := outer / "seqinfo.ini").is_file():  # MOTChallenge's
        rate = re.search(r"(?m)^frameRate\s*=\s*([1-9]\d*\.?\d*)", facts.read_text(errors="replace"))
        if rate:
            return files, [int(index * SECOND / Decimal(rate[1])) for index in range(len(files))]
    names = [re.sub(r"^\D+(?=\d{10})|^\D*[_-](?=\d+\.\d)", "", file.stem) for file in files]
    names = [re.sub(r"^(\d{10})[_-](?=\d{9}$)", r"\1.", name) for name in names]  # as ROS splits a stamp
    if all(re.fullmatch(r"\d+\.\d+", name) or (len(name) > 10 and _epoch_unit(name)) for name in names):
        stamps, note = _nanoseconds(names, unit)
        if len(set(stamps)) == len(stamps) and stamps == sorted(stamps):
            if note:
                tell(note)
            return files, stamps
    return None


def _listed(
    listing: Path, files: list[Path], unit: int, tell: Callable[[str], None]
) -> tuple[list[Path], list[int]] | None:
    """Rows of a time, alone or with its image's name or number. Other rows are titles and comments."""
    times: list[list[str]] = []
    names: list[str] = []
    suffixes = "|".join({re.escape(file.suffix) for file in files})
    # A name may hold spaces, but does not begin with a cell that is a number.
    name = re.compile(rf'(?<![^\s,;"])(?![-+\d.e]+\s|\s)[^,;"\t]*?(?:{suffixes})(?![^\s,;"])')
    for line in listing.read_text("utf-8-sig", errors="replace").splitlines():
        unit = 1 if _DATE.match(line.lstrip('" ')) else unit
        with suppress(ValueError):  # no such day
            line = _DATE.sub(lambda date: str(np.datetime64(date[1], "ns").astype(np.int64)), line)
        cells = re.findall(r'[^\s,;"]+', name.sub(" ", line))
        numbers, named = list(filter(_NUMBER.fullmatch, cells)), name.findall(line)[:1]
        if numbers and (named or numbers == cells) and not line.startswith("#"):
            times.append(numbers)
            names += [re.split(r"[/\\]", each)[-1] for each in named]
        elif not times and (heading := _HEADING.search(line)):
            unit = unit or UNITS.get(unit_named(heading[1]), 0)
    folder = files[0].parent
    by_name = len(names) == len(times) and not set(names).isdisjoint(file.name for file in files)
    if by_name:
        if unlisted := sorted({file.name for file in files} - set(names)):
            raise HftrackError(f"{listing}: gives no time for {unlisted[0]}")
        files = [folder / name for name in names]
    elif listing.name not in _LISTS or not times:
        return None
    elif len(times) != len(files):
        if listing.parent != folder and not _only_child(folder):
            return None  # it is about another folder
        raise HftrackError(f"{listing}: has {len(times)} times for the {len(files)} images in {folder}")
    columns = list(zip(*times, strict=False))
    column = next((each for each in columns if not _counts_up(each)), columns[-1] if unit else None)
    if column is None:
        raise HftrackError(f"{listing}: holds frame numbers, not times")
    if by_name:  # such a list may be in the order of the alphabet
        rows = sorted(zip(column, files, strict=True), key=lambda row: Decimal(row[0]))
        column, files = tuple(time for time, _ in rows), [file for _, file in rows]
    stamps, note = _nanoseconds(list(column), unit)
    if len(stamps) > 1 and median(later - stamp for stamp, later in pairwise(stamps)) <= 0:
        raise HftrackError(f"{listing}: its times do not go up; give one a line, with a decimal point")
    if note:
        tell(note)
    return files, stamps


def _only_child(folder: Path) -> bool:
    return sum(each.is_dir() for each in folder.resolve().parent.iterdir()) == 1


def _counts_up(column: tuple[str, ...]) -> bool:
    whole = len(column) > 1 and all(cell.isdigit() for cell in column)
    return whole and int(column[-1]) - int(column[0]) == len(column) - 1 and int(column[0]) < 10**9


def _epoch_unit(number: str) -> int | None:
    """The unit in which this is a date from 2001 to 2096."""
    if not _NUMBER.fullmatch(number):
        return None
    return next((unit for unit in UNITS.values() if 1e18 <= Decimal(number) * unit < 4e18), None)


def _nanoseconds(numbers: list[str], unit: int) -> tuple[list[int], str]:
    """The stamps, and a note if their unit is a guess.

    Unless it is given, the unit is the one that makes dates of them, or else 0.5 to 500 frames a second.
    """
    times, note = [Decimal(number) for number in numbers], ""
    if not unit:
        gap = median([abs(b - a) for a, b in pairwise(times)] or [Decimal(0)])
        unit = _epoch_unit(numbers[0]) or 0
        # They may be dates only by chance, as 20 minutes in microseconds are.
        if not unit or gap * unit > 600 * SECOND:
            unit = next((unit for unit in UNITS.values() if gap * unit < 2 * SECOND), 1)
            note = guessed("frames", unit)
    return [round(time * unit) for time in times], note
