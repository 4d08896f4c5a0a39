"""The targets' masks in the pixels of a frame."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import PathLike, check_output, output_path
from hftrack_ros.core.masks import Mask
from hftrack_ros.tracking.target import State, Target

_LABELS = 2**16 - 1


def label_image(targets: Iterable[Target], size: tuple[int, int]) -> np.ndarray:
    """A uint16 image of this width and height, in which each pixel is a target's id or 0.

    Lost targets are left out. Where two masks overlap, the smaller target is in front.
    """
    labels = np.zeros(size[::-1], np.uint16)
    for target in sorted(targets, key=lambda each: -each.box.size):
        if target.mask is not None and target.state != State.LOST:
            left, top, inside = _patch(target.mask, size)
            part = labels[top : top + len(inside), left : left + inside.shape[1]]
            part[inside] = (target.id - 1) % _LABELS + 1
    return labels


@contextmanager
def write_masks(
    folder: Path, inputs: Sequence[PathLike | None]
) -> Iterator[Callable[[np.ndarray, int], None]]:
    """Yield a function that saves a label image as a PNG file under its number, in a new or empty folder."""
    check_output(folder, inputs)
    empty = folder.is_dir() and not any(folder.iterdir())
    if folder.exists() and not empty:
        raise HftrackError(f"{folder}: exists already; the masks need a new or empty folder")

    def write(labels: np.ndarray, number: int) -> None:
        (scratch / f"{number:06}.png").write_bytes(cv2.imencode(".png", labels)[1].data)

    with nullcontext(folder) if empty else output_path(folder, inputs) as scratch:
        scratch.mkdir(exist_ok=True)
        yield write


def outline(mask: Mask, size: tuple[int, int]) -> list[np.ndarray]:
    """The closed lines around a mask's parts in an image of this size, as `cv2.polylines` takes them."""
    left, top, inside = _patch(mask, size)
    if not inside.size:
        return []
    how = cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    return list(cv2.findContours(inside.view(np.uint8), *how, offset=(left, top))[0])


def _patch(mask: Mask, size: tuple[int, int]) -> tuple[int, int, np.ndarray]:
    """The left and top of the part of the image that the object covers, and which pixels there are its."""
    x, y, w, h = mask.bounds() or (0, 0, 0, 0)
    if math.isfinite(x + y + w + h):
        left, top = max(math.floor(x), 0), max(math.floor(y), 0)
        width, height = min(math.ceil(x + w), size[0]) - left, min(math.ceil(y + h), size[1]) - top
        if width > 0 and height > 0:
            return left, top, mask.pixels(left, top, width, height)
    return 0, 0, np.zeros((0, 0), bool)
