"""Labels with no footage: the `annos` folder of a benchmark's scoring toolkit."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from hftrack_ros.datasets import attributes
from hftrack_ros.datasets.event_layouts import COESOT_UNSCORED
from hftrack_ros.datasets.labels import AnyPath, Truth, list_folder, read_attributes, read_boxes, read_numbers

_ATTRIBUTES = {
    "visevent": attributes.VISEVENT,
    "coesot": attributes.VISEVENT,
    "lasot": attributes.LASOT,
    "tnl2k": attributes.TNL2K,
    "uav123": attributes.UAV123,
}


def find_toolkit_labels(root: AnyPath, benchmark: str) -> dict[str, Callable[[], Truth]]:
    """A reader for each `<video>.txt` in `root` or in its `gt_rect/`, beside `absent/` and `att/`."""
    if (root / "annos").is_dir():
        root = root / "annos"
    elif isinstance(root, Path) and root.name == "gt_rect":  # the flags beside it change the score
        root = root.parent
    labels = root / "coesot_anno" if (root / "coesot_anno").is_dir() else root
    boxes = labels / "gt_rect" if (labels / "gt_rect").is_dir() else labels
    files = {file.name[:-4]: file for file in list_folder(boxes) if file.name.lower().endswith(".txt")}
    if benchmark == "coesot":
        files.pop(COESOT_UNSCORED, None)
    columns = _ATTRIBUTES.get(benchmark, ())
    return {
        name: partial(_read, file, labels / "absent", root / "att", columns) for name, file in files.items()
    }


def _read(file: AnyPath, absent: AnyPath, att: AnyPath, columns: tuple[str, ...]) -> Truth:
    rows = read_boxes(file)
    # Here 1 means absent: the opposite of the files that come with VisEvent's and COESOT's frames.
    hidden = (
        read_numbers(absent / file.name, len(rows)) == 1 if absent.is_dir() else np.zeros(len(rows), bool)
    )
    longer = att / f"{file.name[:-4]}_attribute.txt"
    return Truth(rows, hidden, read_attributes(longer if longer.is_file() else att / file.name, columns))
