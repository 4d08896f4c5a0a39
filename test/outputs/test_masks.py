import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.masks import Mask
from hftrack_ros.outputs.masks import label_image, outline
from hftrack_ros.tracking.target import State, Target


def square(id, x, y, side, state=State.TRACKING):
    logits = np.pad(np.ones((10, 10), np.float32), 5, constant_values=-1)
    mask = Mask(logits, Box(x - side / 2, y - side / 2, 2 * side, 2 * side))
    return Target(id, Box(x, y, side, side), 1.0, state, mask=mask)


def test_each_pixel_has_the_id_of_the_smallest_target_on_it():
    labels = label_image([square(300, 30, 30, 10), square(2, 20, 20, 40)], (100, 80))
    assert labels.shape == (80, 100) and labels.dtype == np.uint16
    assert [labels[35, 35], labels[25, 50], labels[19, 40], labels[40, 60]] == [300, 2, 0, 0]
    assert (labels == 300).sum() == 100


def test_lost_targets_and_what_lies_outside_the_image_are_left_out():
    bare = Target(4, Box(5, 5, 9, 9), 1.0, State.TRACKING)
    targets = [square(1, -10, -10, 20), square(2, 500, 0, 20), square(3, 40, 40, 20, State.LOST), bare]
    labels = label_image(targets, (100, 80))
    assert set(np.unique(labels)) == {0, 1} and labels[:9, :9].all() and not labels[10:].any()
    assert outline(targets[1].mask, (100, 80)) == []


def test_the_outline_runs_along_the_masks_edge():
    (line,) = outline(square(1, 20, 30, 10).mask, (100, 80))
    assert line.min((0, 1)).tolist() == [20, 30] and line.max((0, 1)).tolist() == [29, 39]
