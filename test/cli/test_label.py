import numpy as np
import pytest

from hftrack_ros.core.boxes import iou
from hftrack_ros.datasets.catalog import open_dataset
from hftrack_ros.datasets.filling import fit_outlines, merge


def label(hftrack, clip, keys, name="labels.csv", status=0):
    (file := clip.with_name("keys.csv")).write_text("frame,x,y,w,h\n" + keys)
    return hftrack(
        "label", clip, "--keys", file, "--out", clip.with_name(name), "--device", "cpu", status=status
    )


@pytest.mark.parametrize("name", ["labels.csv", "gt.txt"])
def test_the_frames_between_keys_become_labels(clip, hftrack, name):
    assert (
        label(hftrack, clip, "2,26,50,20,20\n12,56,50,20,20\n", name).out
        == "id 1: 11 frames labelled from 2 keys\n"
    )
    (sequence,) = open_dataset(clip.parent)
    truth = np.array([(20 + 3 * n, 50, 20, 20) for n in range(2, 13)])
    assert sequence.first == 2 and iou(sequence.boxes, truth).min() > 0.75


def test_doubtful_frames_are_listed_and_are_no_labels(clip, hftrack):
    keys = "0,20,50,20,20\n4,120,90,20,20\n6,nan,nan,nan,nan\n8,0,0,0,0\n"
    assert "frames 1-3, 5;" in label(hftrack, clip, keys).out
    truth = open_dataset(clip.parent)[0].truth
    assert (np.flatnonzero(truth.present).tolist(), np.flatnonzero(truth.absent).tolist()) == (
        [0, 4],
        [6, 7, 8],
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [("20,9,9,20,20\n", "ends before frame 20"), ("0,900,9,20,20\n3,9,9,20,20\n", "frame 0")],
)
def test_a_bad_key_is_named(clip, hftrack, keys, message):
    assert message in label(hftrack, clip, keys, status=1).err
    assert not clip.with_name("labels.csv").exists()


@pytest.mark.parametrize("seed", range(5))
def test_merging_takes_out_a_steady_drift_and_drops_a_pass_that_went_astray(seed):
    random = np.random.default_rng(seed)
    truth = np.array([100, 100, 40, 40]) + np.pad(
        random.normal(0, 2, (21, 2)).cumsum(axis=0), ((0, 0), (0, 2))
    )
    drift = np.linspace(0, 1, 21)[:, None] * [*random.uniform(-6, 6, 2), 0, 0]
    forward, backward = truth + drift, truth + drift[::-1]
    assert merge(forward, backward) == pytest.approx(truth)
    forward[3:, 0] += 200
    assert iou(merge(forward, backward), truth).min() > 0.99


def test_outlines_mend_a_size_that_the_passes_missed_and_keep_the_users_margin():
    truth = np.array([(100, 100, 40 + 20 * np.sin(np.pi * at / 10), 40) for at in range(11)])
    passes = np.array([np.linspace(truth[0], truth[0] + 4, 11), np.linspace(truth[0] - 4, truth[0], 11)])
    inner = truth * (1, 1, 0.8, 0.8) + truth[:, 2:] @ [[0.1, 0, 0, 0], [0, 0.1, 0, 0]]
    merged = merge(*passes)
    fitted = fit_outlines(merged, passes, np.array([inner, inner]))
    assert fitted[[0, -1]] == pytest.approx(truth[[0, -1]])
    assert iou(fitted, truth).min() > iou(merged, truth).min() + 0.15
    assert np.array_equal(fit_outlines(merged, passes, np.full((2, 11, 4), np.nan)), merged)


def test_the_guide_labels_too_and_is_named(guide_ready, clip, hftrack):
    (keys := clip.with_name("keys.csv")).write_text("frame,x,y,w,h\n2,26,50,20,20\n6,38,50,20,20\n")
    said = hftrack("label", clip, "--keys", keys, "--out", clip.with_name("labels.csv"), "--guide", "best")
    truth = np.array([(20 + 3 * n, 50, 20, 20) for n in range(2, 7)])
    assert "guide: best" in said.err and iou(open_dataset(clip.parent)[0].boxes, truth).min() > 0.8
