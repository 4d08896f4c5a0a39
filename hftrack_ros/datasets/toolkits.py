"""Labels with no footage: the `annos` folder of a benchmark's scoring toolkit."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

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
    files, absent, att = _texts(boxes), labels / "absent", _texts(root / "att")
    flags = _texts(absent)
    if benchmark == "coesot":
        files.pop(COESOT_UNSCORED, None)
    columns = _ATTRIBUTES.get(benchmark, ())

    def read(name: str) -> Truth:
        rows, tagged = read_boxes(files[name]), att.get(f"{name}_attribute", att.get(name))
        tags = read_attributes(tagged, columns) if tagged else ()
        if not absent.is_dir():
            return Truth.of(rows, tags)
        # Here 1 means absent: the opposite of the files that come with VisEvent's and COESOT's frames.
        return Truth(rows, read_numbers(flags.get(name, absent / f"{name}.txt"), len(rows)) == 1, tags)

    return {name: partial(read, name) for name in files}


def _texts(folder: AnyPath) -> dict[str, AnyPath]:
    files = list_folder(folder) if folder.is_dir() else []
    return {file.name[:-4]: file for file in files if file.name.lower().endswith(".txt")}
