"""Image files as a recording: a folder of them, or the pages of a TIFF."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns
from PIL import Image

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND, Frame
from hftrack_ros.recordings.base import Items, Reading, Recording
from hftrack_ros.recordings.frame_times import stamped_images
from hftrack_ros.recordings.images import ImageDecoder
from hftrack_ros.recordings.intensity import IntensityRange

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
DEFAULT_RATE = 30  # frames a second, where the files do not say


def find_images(folder: Path) -> list[Path]:
    """A folder's images in no order, without hidden files; none if it is no folder."""
    files = folder.iterdir() if folder.is_dir() else ()
    return [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES and file.name[0] != "."]


def list_images(folder: Path) -> list[Path]:
    """A folder's images, with 2.png before 10.png."""
    files = natsorted(sorted(find_images(folder)), key=lambda file: file.stem, alg=ns.IGNORECASE)
    numbered: dict[tuple[str, ...], Path] = {}
    for file in files:
        numbers = tuple(re.findall(r"\d+", file.stem))
        if numbers and (first := numbered.setdefault(numbers, file)) is not file:
            raise HftrackError(
                f"{folder}: {first.name} and {file.name} have the same number, as a frame and its mask "
                "would: keep one series of images in the folder"
            )
    if all(re.fullmatch(r"\d+\.\d+", file.stem) for file in files):
        for one, other in pairwise(files):
            if float(one.stem) > float(other.stem):  # decimal seconds, or seconds and unpadded nanoseconds?
                raise HftrackError(
                    f"{folder}: {one.name} may come before or after {other.name}: "
                    "give all names the same number of digits after the point"
                )
    return files


def opencv_path(path: Path) -> str:
    """Absolute, or FFmpeg may take it for a URL. A name that is not UTF-8 would crash OpenCV."""
    try:
        return os.fsencode(path.resolve()).decode()
    except UnicodeDecodeError as error:
        raise HftrackError(f"{path}: OpenCV cannot open a path that is not UTF-8; rename it") from error


def read_image(path: Path, decoder: ImageDecoder | None = None) -> np.ndarray:
    """One image file as 8-bit BGR or grey. A sequence shares one decoder, so that its scale holds."""
    try:
        return (decoder or ImageDecoder()).decompress(path.read_bytes())
    except (HftrackError, OSError) as error:
        raise HftrackError(f"{path}: {error}") from error


class ImageFolder(Recording):
    """Images at the times that their names or a list give; else in the order of their names, 30 a second."""

    kind, has_frames = "image folder", True

    def __init__(self, path: Path, bits: int, max_megapixels: float, unit: int = 0) -> None:
        super().__init__(path)
        files, self._limits = list_images(path), (bits, max_megapixels)
        with suppress(OSError, Warning, Image.DecompressionBombError), _open_tiff(files[0]) as first:
            if getattr(first, "is_animated", False):
                raise HftrackError(f"{files[0]}: has several pages; give this file, not its folder")
        stamped = stamped_images(path, files, unit, self.tell)
        self.stamped = stamped is not None
        self._files, self._stamps = stamped or (files, [_steady(index) for index in range(len(files))])
        self.frame_count = len(self._files)

    def _items(self, reading: Reading) -> Items:
        decoder = ImageDecoder(bits=self._limits[0], max_megapixels=self._limits[1])
        for index, (file, stamp) in enumerate(zip(self._files, self._stamps, strict=True)):
            if reading.since is not None and stamp < reading.since and reading.skipped == index:
                reading.skipped += 1
                continue
            try:
                yield Frame(read_image(file, decoder), stamp, "camera")
            except HftrackError as error:
                reading.damage.append(str(error))
                return


class TiffStack(Recording):
    """The pages of a TIFF file, 30 a second."""

    kind, has_frames = "TIFF stack", True

    def __init__(self, path: Path, bits: int, max_megapixels: float) -> None:
        super().__init__(path)
        self._bits, self._limit = bits, ImageDecoder(max_megapixels=max_megapixels)

    def _items(self, reading: Reading) -> Items:
        intensity, index = IntensityRange(self._bits), 0
        try:
            with _open_tiff(self.path) as stack:
                while _turn_to(stack, index):
                    if reading.since is not None and _steady(index) < reading.since:
                        reading.skipped += 1
                    else:
                        yield Frame(intensity.to_8_bits(self._pixels(stack)), _steady(index), "camera")
                    index += 1
        except Exception as error:  # Pillow's errors have no common class.
            cause = (
                "the file is cut short or damaged"
                if isinstance(error, Warning | OSError | ValueError)
                else error
            )
            reading.damage.append(f"{self.path}: page {index + 1} cannot be read: {cause}")

    def _pixels(self, page: Image.Image) -> np.ndarray:
        self._limit.check_size(*page.size)
        with _without_stderr():  # libtiff prints its own complaints about a file that is cut short.
            page.load()
        if page.mode in ("I", "F"):
            raise HftrackError("it is not a picture of 8 or 16 bits without a sign")
        if page.mode == "L" or page.mode.startswith("I;16"):
            return np.asarray(page)
        return cv2.cvtColor(np.asarray(page.convert("RGB")), cv2.COLOR_RGB2BGR)


@contextmanager
def _damage_as_error() -> Iterator[None]:
    """Pillow only warns of a TIFF that is cut short, and then reads it as a shorter one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "(?i).*(corrupt|truncated)")
        yield


@contextmanager
def _without_stderr() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as stderr:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def _open_tiff(path: Path) -> Image.Image:
    with _damage_as_error():
        return Image.open(path, formats=["TIFF"])


def _turn_to(stack: Image.Image, page: int) -> bool:
    with _damage_as_error(), suppress(EOFError):
        stack.seek(page)
        return True
    return False


def _steady(index: int) -> int:
    return index * SECOND // DEFAULT_RATE
