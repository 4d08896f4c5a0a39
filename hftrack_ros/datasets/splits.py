"""Which videos of a download belong to which split. Splits are never merged."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar
from unicodedata import normalize

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.labels import any_case, read_names
from hftrack_ros.datasets.sequence import Sequence

T = TypeVar("T")

_SPLIT_FOLDER = re.compile(
    r"(?:(?:tnl2k|visevent|coesot|fe108)[ _-])?(train|val|test)(?:ing|id|idation)?"
    r"(?:[ _-]?(?:sub)?set(?:_p\d)?|_\d+)?",
    re.IGNORECASE,
)
_FE108_HELD_OUT = "eotb_val_split.txt"  # its papers test on these
_LISTS = {
    "train": ("training_set.txt", "train.txt", "eotb_train_split.txt"),
    "val": ("val.txt", _FE108_HELD_OUT),
    "test": ("testing_set.txt", "test.txt", _FE108_HELD_OUT),
}
_TEST_VIDEOS = {"lasot": 280, "visevent": 320, "coesot": 528, "fe108": 32}


def choose_split(found: list[Sequence], root: Path, split: str, names: Path | str | None) -> list[Sequence]:
    """The videos that `names` lists, or else those of `split` by a list in `root` or a folder's name."""
    if split not in _LISTS:
        raise HftrackError(f"unknown split {split!r}; choose from {', '.join(_LISTS)}")
    by_name = {sequence.name: sequence for sequence in found}
    # An archive may have been unpacked into a folder of its own.
    home = Path(os.path.commonpath([each.folder.parent for each in found]))
    places = [home, root] if Path(os.path.abspath(root)) in home.parents else [root]
    lists = {
        each: file
        for each, files in _LISTS.items()
        for place in places
        for name in reversed(files)
        if (file := any_case(place / name)).is_file()
    }
    if names or split in lists:
        return list(listed(by_name, Path(names or lists[split]), root).values())
    if split == "train" and any(file.name.lower() == _FE108_HELD_OUT for file in lists.values()):
        held_out = {name for file in lists.values() for name in listed(by_name, file, root)}
        if rest := [each for each in found if each.name not in held_out]:
            return rest
    splits = [_split_of(sequence, root) for sequence in found]
    if any(splits) and not all(splits):
        stray = found[splits.index("")].folder
        raise HftrackError(
            f"{stray}: lies beside the splits of {root}; move it into a split, or give a split's folder"
        )
    if split in splits:
        return [sequence for sequence, its in zip(found, splits, strict=True) if its == split]
    named = _SPLIT_FOLDER.fullmatch(Path(os.path.abspath(root)).name)
    if others := sorted({*filter(None, splits), *(() if named else lists)}):
        raise HftrackError(
            f"{root}: has no {split} split, only {', '.join(others)}; name its folder, or list the videos"
        )
    benchmark, count = found[0].benchmark, len(found)
    too_many = count > _TEST_VIDEOS.get(benchmark, count)
    unmarked = not named and (too_many or (found[0].recorded_events and split != "test" and count > 1))
    if unmarked or (too_many and benchmark == "lasot"):
        raise HftrackError(
            f"{root}: no list says which of its {count} videos are the {split} split; give one"
        )
    return found


def _split_of(sequence: Sequence, root: Path) -> str:
    """The split that a folder between `root` and the video names. LaSOT's `train` folder holds trains."""
    between = sequence.folder.relative_to(os.path.abspath(root)).parts[:-1]
    marks = [mark for mark in map(_SPLIT_FOLDER.fullmatch, between) if mark]
    return marks[0][1].lower() if marks and sequence.benchmark != "lasot" else ""


def listed(available: Mapping[str, T], file: Path, root: Path) -> dict[str, T]:
    spelt = {normalize("NFC", name): name for name in available}  # macOS stores an accent as a second letter
    names = [spelt.get(normalize("NFC", name), name) for name in read_names(file.expanduser())]
    if not names:
        raise HftrackError(f"{file}: names no videos")
    if missing := [name for name in names if name not in available]:
        raise HftrackError(f"{file}: {len(missing)} of its videos are not in {root}, first {missing[0]!r}")
    return {name: available[name] for name in names}
