"""Labels for the frames between key boxes, from tracking forwards and backwards."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from hftrack_ros.core.boxes import iou
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.footage import Footage
from hftrack_ros.datasets.tables import ABSENT
from hftrack_ros.outputs.result_files import Line
from hftrack_ros.tracking.target import State
from hftrack_ros.tracking.tracker import Tracker

AGREEMENT = 0.5  # the IoU of the two passes under which a frame is left for the user to check
_ARRIVED = 0.3  # a pass's IoU with the key box that it ends on
_TRACKED_SIZE = 0.6  # the passes' share in a box's size; the rest goes evenly from key to key
_OUTLINED = 0.65  # the most that the guide's outlines count in a box
_SAME_OBJECT = 0.6  # the IoU with a box from which an outline's bounds are used


def fill(
    tracker: Tracker,
    footage: Footage,
    keys: Mapping[int, ArrayLike],
    id: int = 1,
    advance: Callable[[int], None] = lambda frames: None,
) -> Iterator[Line]:
    """A line for each frame from the first key to the last. A key of NaN says that the target is absent.

    Where the passes disagree, or between a box and an absence, the box is a guess and the state `uncertain`.
    """
    given = {frame: np.array(box, float) for frame, box in keys.items()}

    def key_line(frame: int) -> Line:
        absent = np.isnan(given[frame]).any()
        state = ABSENT if absent else State.TRACKING
        return Line(frame, footage.stamp(frame), id, given[frame].tolist(), None if absent else 1.0, state)

    yield key_line(min(keys))
    for first, last in pairwise(sorted(keys)):
        frames = range(first, last + 1)
        both = [_follow(tracker, footage, frames[::way], given[frames[::way][0]])[::way] for way in (1, -1)]
        passes, outlines = np.transpose(both, (2, 0, 1, 3))
        boxes, agreement = fit_outlines(merge(*passes), passes, outlines), iou(*passes)
        for frame, box, score in list(zip(frames, boxes.tolist(), agreement.tolist(), strict=True))[1:-1]:
            state = State.TRACKING if score >= AGREEMENT else ABSENT if np.isnan(box[0]) else State.UNCERTAIN
            yield Line(frame, footage.stamp(frame), id, box, score, state)
        yield key_line(last)
        advance(last - first)


def _follow(tracker: Tracker, footage: Footage, frames: range, box: np.ndarray) -> np.ndarray:
    """Each frame's box, and the bounds of its mask or NaN, in one pass from a key, whose own come first.

    Time runs forwards in both passes.
    """
    boxes, origin = np.tile([box, box * np.nan], (len(frames), 1, 1)), footage.stamp(frames[0])
    if np.isnan(box).any():
        return boxes
    try:
        tracker.init(footage.frame(frames[0]), box.tolist(), stamp=0)
    except HftrackError as error:
        raise HftrackError(f"the key box of frame {frames[0]}: {error}") from error
    for row, frame in enumerate(frames[1:], 1):
        target = tracker.update(footage.frame(frame), stamp=abs(footage.stamp(frame) - origin))
        boxes[row] = target.box, (target.mask and target.mask.bounds()) or (np.nan,) * 4
    return boxes


def merge(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    """One box a frame from two passes, both in the frames' order, of which each starts on its key.

    A pass that arrives on the other key is bent to meet it. The nearer key's pass weighs more.
    """
    if np.isnan(forward).any() or np.isnan(backward).any():
        return np.where(np.isnan(forward), backward, forward)
    along = np.linspace(0, 1, len(forward))[:, None]
    ahead, behind = _shape(forward), _shape(backward)
    arrived = iou(forward[-1], backward[-1]) > _ARRIVED, iou(backward[0], forward[0]) > _ARRIVED
    bent = (
        ahead + arrived[0] * along * (behind[-1] - ahead[-1]),
        behind + arrived[1] * (1 - along) * (ahead[0] - behind[0]),
    )
    apart = (iou(forward, backward) < _ARRIVED)[:, None]
    weight = np.where(apart, along.round(), along) if arrived[0] == arrived[1] else float(arrived[1])
    merged, straight = (1 - weight) * bent[0] + weight * bent[1], (1 - along) * ahead[0] + along * behind[-1]
    merged[:, 2:] = _TRACKED_SIZE * merged[:, 2:] + (1 - _TRACKED_SIZE) * straight[:, 2:]
    return _boxes(merged)


def fit_outlines(boxes: np.ndarray, passes: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """Merged boxes, drawn towards the bounds of the two passes' masks.

    Each key shows what margin the user leaves around the mask. The masks count for more if that margin is
    alike at both keys, and if the passes' own boxes miss the keys that they end on.
    """
    ends, keys = np.array([outlines[1, 0], outlines[0, -1]]), boxes[[0, -1]]
    if not (iou(ends, keys) > _ARRIVED).all():
        return boxes
    along = np.linspace(0, 1, len(boxes))[:, None]
    margins = np.hstack([keys[:, :2] - ends[:, :2], keys[:, 2:]]) / np.tile(ends[:, 2:], 2)
    drawn = outlines[..., [2, 3, 2, 3]] * ((1 - along) * margins[0] + along * margins[1])
    drawn[..., :2] += outlines[..., :2]
    nearness = np.array([1.2 - along, 0.2 + along]) * (iou(drawn, boxes) > _SAME_OBJECT)[..., None]
    shifts = np.nan_to_num([_shape(each) - _shape(boxes) for each in drawn])
    shift = (nearness * shifts).sum(axis=0) / nearness.sum(axis=0).clip(min=1e-9)
    box_error = np.mean((1 - iou(np.array([passes[1, 0], passes[0, -1]]), keys)) ** 2)
    share = box_error / (box_error + (1 - iou(*margins)) ** 2 + 1e-9)
    return _boxes(_shape(boxes) + _OUTLINED * share * shift)


def _shape(boxes: np.ndarray) -> np.ndarray:
    """Centres and log sizes."""
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, np.log(boxes[:, 2:])])


def _boxes(shapes: np.ndarray) -> np.ndarray:
    sizes = np.exp(shapes[:, 2:])
    return np.hstack([shapes[:, :2] - sizes / 2, sizes])
