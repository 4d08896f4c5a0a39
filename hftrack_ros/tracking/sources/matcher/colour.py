"""The colours in a box. The networks were trained to forgive changes of colour, so this adds to them."""

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import resample

_SIDE = 16  # samples across a box
_INNER = 0.7  # the share of a box's side that is mostly target
_COMPRESSION = 6  # grey levels by which it may part the channels of a grey image


def _soft_bins(low: int, high: int, count: int) -> np.ndarray:
    """For each byte, its share in each bin: a small change of light is then a small change of histogram."""
    place = ((np.arange(256) - low) / (high - low)).clip(0, 1) * (count - 1)
    return (1 - np.abs(place[:, None] - np.arange(count))).clip(0).astype(np.float32)


_LUMA, _CHROMA = _soft_bins(0, 255, 8), _soft_bins(92, 164, 7)
_LINE = np.linspace(-1, 1, _SIDE)
_WEIGHTS = np.exp(-0.75 * _LINE[:, None] ** 2 - 1.5 * _LINE**2).reshape(-1, 1).astype(np.float32)
_WEIGHTS /= _WEIGHTS.sum()


def as_bgr(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image


def sample(image: np.ndarray, box: Box) -> np.ndarray:
    """The middle of a box as 16x16 BGR pixels."""
    return as_bgr(resample(image, box.centre, (_INNER * box.w / _SIDE, _INNER * box.h / _SIDE), _SIDE))


def describe(image: np.ndarray, box: Box) -> np.ndarray:
    """A unit vector: the square roots of the YCrCb histograms of a box's upper and lower half."""
    pixels = cv2.cvtColor(sample(image, box), cv2.COLOR_BGR2YCrCb)
    luma, red, blue = np.asarray(pixels, np.uint8).reshape(-1, 3).T
    chroma = np.einsum("ni,nj->nij", _CHROMA.take(red, 0), _CHROMA.take(blue, 0)).reshape(
        2, _SIDE**2 // 2, -1
    )
    brightness = (_LUMA.take(luma, 0) * _WEIGHTS).reshape(2, _SIDE**2 // 2, -1)
    return np.sqrt(brightness.transpose(0, 2, 1) @ chroma).ravel()


def describe_scene(image: np.ndarray) -> np.ndarray:
    """The same for the whole frame."""
    height, width = image.shape[:2]
    return describe(image, Box.at(width / 2, height / 2, width / _INNER, height / _INNER))


def distance(one: np.ndarray, other: np.ndarray) -> float:
    """The squared Hellinger distance: 0 for the same colours, 1 for none in common."""
    return 1 - float(one @ other)


def brightness_distance(one: np.ndarray, other: np.ndarray) -> float:
    """The same for the brightness alone, which is all that a grey image can show."""
    return distance(
        *(np.linalg.norm(each.reshape(-1, _CHROMA.shape[1] ** 2), axis=1) for each in (one, other))
    )


def is_grey(image: np.ndarray) -> bool:
    return image.ndim == 2 or int(np.ptp(image[::32, ::32], axis=2).max()) < _COMPRESSION


def blend(old: np.ndarray, new: np.ndarray, share: float) -> np.ndarray:
    return np.sqrt((1 - share) * old * old + share * new * new)
