"""Fitting the confidence: the regression, the folds and the command."""

import json
from typing import get_args

import cv2
import numpy as np
import pytest

from hftrack_ros import HftrackError, Settings, Tracker
from hftrack_ros.cli.main import main
from hftrack_ros.datasets.catalog import open_tracks
from hftrack_ros.evaluation.confidence import Samples, collect, cross_validate, fit, states_under
from hftrack_ros.evaluation.runner import TrackerSpec
from hftrack_ros.models.files import locate, write_confidence
from hftrack_ros.tracking.confidence import Confidence, Part, load_confidence
from hftrack_ros.tracking.cues import Cues


def made_up(count=20_000, **weights):
    random = np.random.default_rng(0)
    cues = np.zeros((count, len(Cues._fields)))
    logits = np.full(count, 0.5)
    for name, weight in weights.items():
        cues[:, Cues._fields.index(name)] = values = random.random(count)
        logits += weight * values
    on_target = random.random(count) < 1 / (1 + np.exp(-logits))
    return Samples(cues, on_target, np.ones(count), random.choice(list("abcdef"), count))


def test_a_fit_finds_the_weights_but_never_turns_a_cue_round(monkeypatch):
    monkeypatch.setattr("hftrack_ros.evaluation.confidence._SHRINKAGE", 1e-4)  # which biases them on purpose
    fitted = fit(made_up(score=3, colour=-4, crowd=1), Confidence())
    assert fitted.parts["frames"].weights == pytest.approx({"score": 3, "colour": -4}, abs=0.35)
    assert list(fitted.parts) == ["frames"]  # there was nothing to fit the others on


def test_a_fit_with_the_guide_leaves_the_parts_without_it_alone():
    samples = made_up(3000, score=3)
    samples.cues[100:, Cues._fields.index("guided")] = 1
    assert list(fit(samples, Confidence()).parts) == ["guided_frames"]


def test_a_videos_own_labels_have_no_say_in_its_fold():
    samples = made_up(3000, score=3)
    flipped = Samples(
        samples.cues, samples.on_target ^ (samples.videos == "a"), samples.weights, samples.videos
    )
    before, after = (
        cross_validate(each, list("abcdef"), Confidence(), False, 3) for each in (samples, flipped)
    )
    assert before["a"] == after["a"] and before["b"] != after["b"]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """In each, the labels leave a patch after 8 frames, as its colours change."""
    root = tmp_path_factory.mktemp("videos")
    for seed in range(4):
        random, folder = np.random.default_rng(seed), root / f"v{seed}"
        ground = cv2.resize(random.integers(60, 200, (9, 12, 1), np.uint8).repeat(3, 2), (120, 90))
        patch = cv2.resize(random.integers(0, 256, (4, 4, 3), np.uint8), (20, 20))
        folder.mkdir()
        for index in range(16):
            image = ground.copy()
            image[30:50, 20 + index : 40 + index] = patch if index < 8 else 0.7 * patch + (0, 0, 70)
            cv2.imwrite(str(folder / f"{index}.png"), image)
        (folder / "groundtruth.txt").write_text(
            "".join(f"{20 + i},{30 if i < 8 else 65},20,20\n" for i in range(16))
        )
    return root


def hftrack(capsys, *args, status=0):
    with pytest.raises(SystemExit, match=str(status)):
        main([*map(str, args), "--device", "cpu", "--json"])
    return capsys.readouterr()


def test_replayed_states_are_the_trackers_own(videos):
    for run in collect(
        TrackerSpec("ours", "wdt-small", device="cpu"),
        open_tracks(videos),
        ["clean", "blackout"],
        lambda _: None,
    ):
        assert states_under(run, Confidence(), Settings()) == [each.state for each in run.targets]


def test_the_written_model_scores_what_the_command_printed(videos, tmp_path, capsys):
    out = tmp_path / "fitted.safetensors"
    printed = json.loads(hftrack(capsys, "fit-confidence", "wdt-small", videos, "--out", out).out)
    (fitted,) = (row for row in printed[str(videos)] if row["model"] == "fitted")
    (scored,) = json.loads(hftrack(capsys, "eval", videos, "--model", out).out)["results"]
    assert load_confidence(out) != load_confidence("wdt-small")
    assert [fitted[name] for name in ("success", "wrong", "right")] == [
        scored[name] for name in ("success", "wrong", "right")
    ]
    assert fitted["wrong"] < 10 < fitted["right"]


def test_too_little_data_is_refused_and_nothing_written(videos, tmp_path, capsys):
    error = hftrack(
        capsys, "fit-confidence", "wdt-small", videos / "v0", "--out", tmp_path / "m", status=1
    ).err
    assert "too few videos" in error and not list(tmp_path.iterdir())


def test_a_confidence_with_an_unknown_cue_is_named(tmp_path):
    write_confidence(
        locate("wdt-small"), tmp_path / "m", '{"parts": {"frames": {"bias": 0, "weights": {"luck": 1}}}}'
    )
    with pytest.raises(HftrackError, match="there is no cue luck"):
        load_confidence(tmp_path / "m")


def test_the_default_has_been_fitted_for_every_part():
    default = Confidence.model_validate_json(locate("wdt-small").with_name("confidence.json").read_text())
    assert set(default.parts) == set(get_args(Part))


@pytest.mark.parametrize("suffix", [".safetensors", ".hftrack"])
def test_a_model_with_a_confidence_of_format_1_tracks_with_the_default(videos, tmp_path, suffix):
    part = {"bias": 2.3, "weights": {"gap_stop": -1.4, "first_excess": 6.5}}
    old = json.dumps({"format": 1, "frames": part, "found": part, "events": part})
    write_confidence(locate("wdt-small").with_suffix(suffix), path := tmp_path / f"old{suffix}", old)
    first, *rest = (cv2.imread(str(videos / f"v0/{index}.png")) for index in range(6))
    seen = []
    for tracker in Tracker.load(path, "cpu"), Tracker.load("wdt-small", "cpu"):
        tracker.init(first, (20, 30, 20, 20))
        seen.append([(each.box, each.state, each.confidence) for each in map(tracker.update, rest)])
    assert seen[0] == seen[1] and seen[0][-1][1] == "tracking"
