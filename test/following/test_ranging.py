import cv2
import numpy as np
import pytest

from hftrack_ros import HftrackError, State, Target
from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera import Lens
from hftrack_ros.core.masks import Mask
from hftrack_ros.events.wire import WireWriter
from hftrack_ros.following.ranging import Ranger
from hftrack_ros.pipeline.node_options import LiveOptions

SIZE, BOX, MS = (320, 240), Box(200, 80, 40, 80), 10**6
LENS = Lens.with_field_of_view(90, SIZE)
SLANT = 1 / LENS.bearing_of(BOX)[2]
OPTIONS, INSIDE = LiveOptions(), np.s_[80:160, 200:240]


def depth_image(metres, stamp=0, code="<f4", encoding=None):
    pixels = np.nan_to_num(metres * 1000, posinf=0).astype(code) if "u" in code else metres.astype(code)
    pixels = np.pad(pixels, ((0, 0), (0, 3))).astype(code)
    writer = WireWriter(stamp, "").number("I", metres.shape[0]).number("I", metres.shape[1])
    writer.text(encoding or ("16UC1" if "u" in code else "32FC1")).number("B", code[0] == ">")
    return writer.number("I", pixels.strides[0]).finish(pixels.nbytes, pixels.tobytes())


def at(box, mask=None):
    return [Target(1, box, 1.0, State.TRACKING, mask=mask)]


def measured(metres, height=0.0, box=BOX, **form):
    ranger = Ranger()
    if metres is not None:
        ranger.push(depth_image(metres, **form))
    return ranger.measure(0, SIZE, at(box), LENS, LiveOptions(target_height=height)).get(1)


def wall(target=INSIDE, behind=6.0):
    metres = np.full(SIZE[::-1], behind)
    metres[target] = 2.0
    return metres


@pytest.mark.parametrize("code", ["<f4", ">f4", "<u2", ">u2"])
@pytest.mark.parametrize("behind", [2.0, 2.6, 6.0, np.inf])
@pytest.mark.parametrize("target", [INSIDE, np.s_[80:160, 216:224], np.s_[80:160, 200:214]])
def test_holes_noise_and_background_in_the_box_do_not_move_the_range(code, behind, target):
    random, metres = np.random.default_rng(0), wall(target, behind)
    metres = metres * random.normal(1, 0.01, metres.shape)
    metres[random.random(metres.shape) < 0.3] = np.nan
    assert measured(metres, code=code) == pytest.approx(2 * SLANT, rel=0.01)


def test_a_post_in_front_and_a_smaller_depth_image_do_not_either():
    metres = wall()
    metres[:, 215:225] = 1.0
    assert measured(metres) == measured(metres[::2, ::2]) == pytest.approx(2 * SLANT)


def test_no_range_is_invented():
    metres = np.full(SIZE[::-1], 6.0)
    metres[84:156, 206:234] = 0  # the target gives no depth, and the wall shows around it
    assert measured(metres) is measured(0 * metres) is measured(np.nan * metres) is measured(None) is None
    assert measured(wall()[:180]) is None  # not registered
    assert measured(None, height=1.0, box=BOX._replace(y=160)) is None  # cut by the border


def test_the_height_serves_where_depth_does_not():
    assert measured(None, height=1.0) == measured(0 * wall(), height=1.0) == pytest.approx(2 * SLANT)
    assert measured(wall(), height=5.0) == pytest.approx(2 * SLANT)


def test_late_depth_is_read_at_the_box_of_its_time_and_old_depth_not_at_all():
    ranger, moved = Ranger(), at(BOX._replace(x=80))
    ranger.measure(0, SIZE, at(BOX), LENS, OPTIONS)
    ranger.push(depth_image(wall()))
    assert ranger.measure(200 * MS, SIZE, moved, LENS, OPTIONS) == {1: pytest.approx(2 * SLANT)}
    assert not ranger.measure(600 * MS, SIZE, moved, LENS, OPTIONS) and "stamped near" in ranger.problem


def test_a_depth_image_with_no_stamp_grows_old_from_its_arrival():
    ranger = Ranger()
    ranger.push(depth_image(wall()), arrival=5000 * MS)
    assert ranger.measure(5020 * MS, SIZE, at(BOX), LENS, OPTIONS) == {1: pytest.approx(2 * SLANT)}
    assert not ranger.measure(5600 * MS, SIZE, at(BOX), LENS, OPTIONS)


def test_what_is_no_depth_image_is_refused():
    for data, cause in (
        (depth_image(wall(), encoding="bgr8"), "bgr8"),
        (depth_image(wall())[:900], "cut short"),
    ):
        with pytest.raises(HftrackError, match=cause):
            Ranger().push(data)


@pytest.mark.parametrize(
    ("metres", "cause"),
    [
        (1000 * wall(), "further than max_depth"),
        (1e-42 * wall(), "nearer than min_depth"),
        (0 * wall(), "holes"),
        (np.random.default_rng(0).uniform(0, 10, SIZE[::-1]), "noise"),
    ],
)
def test_an_impossible_depth_gives_no_range_and_says_why(metres, cause):
    ranger = Ranger()
    ranger.push(depth_image(metres))
    assert not ranger.measure(0, SIZE, at(BOX), LENS, OPTIONS) and cause in ranger.problem


@pytest.mark.parametrize("changed", [False, True])
def test_a_depth_image_that_repeats_is_frozen_only_if_the_frames_change(changed):
    ranger, found = Ranger(), []
    for stamp in range(33 * MS, 1000 * MS, 33 * MS):
        ranger.push(depth_image(wall(), stamp))
        found.append(ranger.measure(stamp, SIZE, at(BOX), LENS, OPTIONS, changed))
    assert all(found[:9]) and all(found[11:]) != changed and ("frozen" in ranger.problem) == changed


def test_the_range_is_that_of_the_mask_and_not_of_what_fills_the_box():
    metres, logits, ranger = wall(), np.full((80, 40), -5, np.float32), Ranger()
    metres[80:160, 200:206], logits[:, :6] = 3.0, 5  # all but this strip is hidden
    ranger.push(depth_image(metres))
    assert ranger.measure(0, SIZE, at(BOX), LENS, OPTIONS) == {1: pytest.approx(2 * SLANT)}
    assert ranger.measure(0, SIZE, at(BOX, Mask(logits, BOX)), LENS, OPTIONS) == {1: pytest.approx(3 * SLANT)}


def test_compressed_depth_gives_the_same_range():
    data, ranger = bytes(12) + cv2.imencode(".png", (1000 * wall()).astype(np.uint16))[1].tobytes(), Ranger()
    ranger.push(WireWriter(0, "").text("16UC1; compressedDepth png").finish(len(data), data), compressed=True)
    assert ranger.measure(0, SIZE, at(BOX), LENS, OPTIONS) == {1: pytest.approx(2 * SLANT)}
