"""Finds the labelled videos under a folder, whatever their layout."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.coco import find_instances, read_photos
from hftrack_ros.datasets.event_layouts import COESOT_UNSCORED, Coesot, Fe108, VisEvent
from hftrack_ros.datasets.labels import Truth, any_case, open_folder, read_boxes
from hftrack_ros.datasets.own_layout import Own
from hftrack_ros.datasets.rgb_layouts import Got10k, Lasot, Otb, Still, Tnl2k, TrackingNet, Uav123
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.datasets.several import Several, clear_stretch, fair_starts
from hftrack_ros.datasets.splits import choose_split, listed
from hftrack_ros.datasets.tables import is_table
from hftrack_ros.datasets.toolkits import find_toolkit_labels
from hftrack_ros.tracking.checks import MIN_SIDE

_LABEL_FILES = ("groundtruth.txt", "groundtruth.csv", "groundtruth.txt.txt")  # Windows hides the last suffix.
_TABLES = ("labels.csv", "gt.txt", "gt/gt.txt")
_TRACKED = "boxes.csv"  # The output of `hftrack track` counts only if there are no other labels.
_SHORTEST_RUN = 20  # frames after a later start


def open_dataset(root: Path | str, split: str = "test", names: Path | str | None = None) -> list[Sequence]:
    """The sequences under `root`: one video's folder, a folder of them, or a whole download.

    Where `root` holds several splits, `split` picks `train`, `val` or `test`. The file `names`, with one
    video a line, overrides that.
    """
    root = Path(root).expanduser()
    if coco := find_instances(root, split):
        if names:
            raise HftrackError(f"{names}: a list picks videos, but {root} is a COCO folder")
        stills: list[Sequence] = [
            Still(photo.path, instance, f"{photo.path.stem}_{index}")
            for photo in read_photos(root, split)
            for index, instance in enumerate(photo.objects)
        ]
        if not stills:
            raise HftrackError(f"{coco[0]}: has no object with a box")
        return stills
    if not root.is_dir():
        raise HftrackError(f"{root}: no such folder")
    if not (found := _find(root)):
        raise HftrackError(
            f"{root}: holds no groundtruth.txt, labels.csv or gt.txt, and no benchmark that we know"
        )
    return _targets(choose_split(found, root, split, names))


def open_tracks(
    root: Path | str,
    split: str = "test",
    names: Path | str | None = None,
    starts: int = 1,
    everyone: bool = False,
) -> list[Sequence]:
    """The sequences to evaluate. A crowd gives one for each person who is long in view, or for `everyone`.

    Each is started at up to `starts` frames, evenly spread; a later one is named `<name>@<frame>`.
    """
    found = open_dataset(root, split, names)
    tracks = _clear_stretches(found, root, everyone)
    return [each for track in tracks for each in (track, *_later_starts(track, starts))]


def _clear_stretches(sequences: list[Sequence], root: Path | str, everyone: bool = False) -> list[Sequence]:
    stretches = (clear_stretch(each, everyone) for each in sequences)
    if not (kept := [each for each in stretches if each is not None]):
        raise HftrackError(f"{root}: nobody in its crowds is in clear view for long; try --everyone")
    return kept


def _later_starts(sequence: Sequence, starts: int) -> list[Sequence]:
    if starts == 1 or not sequence.labelled:
        return []
    fair = fair_starts(sequence)
    fair = fair[(sequence.boxes[fair, 2:] >= MIN_SIDE).all(axis=1) & (fair < len(sequence) - _SHORTEST_RUN)]
    frames = {int(fair[k * len(fair) // starts]) for k in range(1, starts) if len(fair)} - {sequence.start}
    return [sequence.excerpt(at, sequence.truth[at:], f"{sequence.name}@{at}") for at in sorted(frames)]


def read_truths(root: Path, benchmark: str, names: Path | None = None) -> dict[str, Truth]:
    """The labels of a data set, or of a toolkit's `annos` folder or zip, or those in one file."""
    if root.is_file() and root.suffix.lower() in (".csv", ".txt"):
        if not is_table(root):
            return {root.stem: Truth.of(read_boxes(root))}
        return {each.name: each.truth for each in Several(root, root.parent, bare=True).targets()}
    if root.is_dir() and not (root / "annos").is_dir() and (found := _find(root)):
        sequences = _clear_stretches(_targets(choose_split(found, root, "test", names)), root)
        if withheld := [each for each in sequences if not each.labelled]:
            raise HftrackError(
                f"{withheld[0].label_file}: has only the first box; a server scores this split"
            )
        return {sequence.name: sequence.truth for sequence in sequences}
    readers: Mapping[str, Callable[[], Truth]] = find_toolkit_labels(open_folder(root), benchmark)
    if not readers:
        raise HftrackError(f"{root}: holds no label files")
    return {name: read() for name, read in (listed(readers, names, root) if names else readers).items()}


def benchmark_of(root: Path) -> str:
    """The benchmark, and so the protocol, that `read_truths` finds there."""
    if root.is_file() and root.suffix.lower() in (".csv", ".txt"):
        return "plain"
    if root.is_dir() and not (root / "annos").is_dir() and (found := _find(root)):
        return found[0].benchmark
    raise HftrackError(f"{root}: is not laid out as a known benchmark; give --protocol")


def _targets(videos: list[Sequence]) -> list[Sequence]:
    return [each for video in videos for each in (video.targets() if isinstance(video, Several) else [video])]


def _find(root: Path) -> list[Sequence]:
    base = Path(os.path.abspath(root))  # so that "." has a name
    found = list(_walk(base, set()))
    counts = Counter(sequence.name for sequence in found)
    for sequence in found:
        if counts[sequence.name] > 1:
            sequence.name = "_".join([*sequence.folder.relative_to(base).parts[:-1], sequence.name])
    for name, count in Counter(sequence.name for sequence in found).most_common(1):
        if count > 1:
            raise HftrackError(f"{root}: {count} of its videos would be called {name}; rename a folder")
    return found


def _walk(folder: Path, seen: set[Path]) -> Iterator[Sequence]:
    if (real := folder.resolve()) in seen:  # a link back up the tree
        return
    seen.add(real)
    entries = {name.lower(): name for name in os.listdir(folder) if not name.startswith((".", "__MACOSX"))}
    if (found := _recognise(folder, entries)) is not None:
        yield from found
        return
    tables = _tables(folder, entries)
    skipped = {folder / "lost+found", *(table.parent for table in tables)}
    folders = (folder / name for name in sorted(entries.values()))
    inner = [
        each for below in folders if below.is_dir() and below not in skipped for each in _walk(below, seen)
    ]
    # A table above labelled folders is a list or a result, and must not hide them.
    hides = any(each.label_file.name.lower() != _TRACKED for each in inner)
    results = inner and tables and tables[0].name.lower() == _TRACKED
    yield from inner if hides or results or not tables else [Several(tables[0], folder)]


def _tables(folder: Path, entries: dict[str, str]) -> list[Path]:
    """The folder's label files with several targets. Only the first is used."""
    parts = (name.partition("/") for name in (*_TABLES, _TRACKED))
    places = (any_case(folder / entries[first] / rest) for first, _, rest in parts if first in entries)
    tables = list(filter(Path.is_file, places))
    if tables[1:] and tables[1].name.lower() != _TRACKED:
        logging.getLogger(__name__).warning("%s is used, and %s is not; keep one of them", *tables[:2])
    return tables


def _recognise(folder: Path, entries: dict[str, str]) -> list[Sequence] | None:
    """The sequences of a folder that has a known layout. `entries` maps lower-case names to real ones."""
    if (folder / "anno" / "UAV123").is_dir():
        return [Uav123(file, file.stem) for file in sorted(folder.glob("anno/UAV123/[!.]*.txt"))]
    if "anno" in entries and entries.keys() & {"frames", "zips"}:
        return [TrackingNet(file, file.stem) for file in sorted(folder.glob("anno/[!.]*.txt"))]
    if rects := [folder / name for key, name in entries.items() if re.match(r"groundtruth_rect.*txt$", key)]:
        if "events.aedat4" in entries:
            return [Fe108(rects[0])]
        rects = [file for file in sorted(rects) if file.stat().st_size > 2]  # Human4's first file is empty
        if len(rects) == 1:
            return [Otb(rects[0]) if "img" in entries else Own(rects[0])]
        return [Otb(file, f"{folder.name}-{file.stem.rpartition('.')[2]}") for file in rects]
    if not (labels := [folder / entries[name] for name in _LABEL_FILES if name in entries]):
        return None
    if folder.name == COESOT_UNSCORED:
        return []
    marks: dict[str, Callable[[Path], Sequence]] = {
        "absent_label.txt": VisEvent,
        f"{folder.name.lower()}_aps": Coesot,
        "full_occlusion.txt": Lasot,
        "cover.label": Got10k,
        "language.txt": Tnl2k,
    }
    unmarked = Got10k if folder.name.startswith("GOT-10k_") else Own
    layout = next((layout for mark, layout in marks.items() if mark in entries), unmarked)
    if layout is not Own or not is_table(labels[0]):
        return [layout(labels[0])]
    # The Event Camera Dataset's groundtruth.txt holds the camera's poses.
    tables = [table for table in _tables(folder, entries) if table.name.lower() != _TRACKED]
    return [Several([*tables, *labels][0], folder)]
