"""`hftrack train` as a user runs it: configs by name, the verdict, and the file that it leaves."""

import json
from dataclasses import asdict

import pytest
import safetensors.torch
import torch
import yaml
from safetensors import safe_open

from hftrack_ros.cli.main import main
from hftrack_ros.cli.verdict import conclude
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.load import load_reference
from hftrack_ros.evaluation.fine_tuning import Assessment
from hftrack_ros.models.checkpoints import load, serialise
from hftrack_ros.models.files import fingerprint, locate, read_confidence, write_confidence
from hftrack_ros.tracking.confidence import Confidence, Logistic, load_confidence
from hftrack_ros.training.config import read_config
from hftrack_ros.training.loop import train
from hftrack_ros.training.recipes import locate_config
from hftrack_ros.training.store import Progress

OWN = Confidence(parts={"frames": Logistic(bias=1.25, weights={})})
SMALL = ["steps=2", "batch=2", "data.workers=0", "validation={workers: 0, clips: 2}"]


@pytest.fixture
def folder(tmp_path, film, monkeypatch):
    """An empty working folder with the guide's recordings. Models run unconverted, which starts sooner."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("hftrack_ros.evaluation.runner.load_engine", lambda model, _: load_reference(model))
    monkeypatch.setattr("hftrack_ros.cli.verdict.conditions_for", lambda _: ["clean"])  # too short for gaps
    film("recordings/train/hall")
    film("recordings/val/dock", size=(24, 16))
    return tmp_path


def hftrack_train(capsys, *overrides):
    with pytest.raises(SystemExit, match="0"):
        main(["train", "fine-tune-wdt-small", *(f"--set={each}" for each in (*SMALL, *overrides))])
    return capsys.readouterr().out


def model_file(path, spoiled, step=0):
    """The shipped wdt-small with a confidence of its own. Spoiled, its boxes are far too small."""
    network = load("wdt-small")
    if spoiled:
        network.head.size[-1].bias.data -= 3
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(serialise(network, {"step": str(step), "confidence": OWN.model_dump_json()}))
    return path


@pytest.mark.parametrize(
    "name", ["fine-tune-wdt-small", "fine-tune-wdt-small.yaml", "config/training/fine-tune-wdt-small.yaml"]
)
def test_a_config_is_found_by_name_outside_the_checkout(folder, name):
    assert read_config(locate_config(name)).start_from == "wdt-small"


def test_a_users_own_file_comes_first_and_an_unknown_name_lists_the_configs(folder):
    (folder / "wdt-small.yaml").touch()
    assert locate_config("wdt-small.yaml").resolve() == folder / "wdt-small.yaml"
    with pytest.raises(HftrackError, match=r"one of .*fine-tune-wdt-small"):
        locate_config("mine/wdt-small.yaml")


def test_show_prints_a_config_to_edit(folder, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["train", "fine-tune-hftrack-small", "--show"])
    assert yaml.safe_load(capsys.readouterr().out)["model"] == "hftrack-small"


def test_a_run_that_only_gets_worse_says_so_and_leaves_its_start(folder, capsys):
    said = hftrack_train(capsys, "lr=0.05", "warm_up=0")
    best = folder / "runs/my-wdt-small/best.safetensors"
    assert "Verdict: NOT BETTER" in said and "at the start" in said
    assert fingerprint(best) == fingerprint(locate("wdt-small")) and read_confidence(best)


@pytest.mark.parametrize("better", [True, False])
def test_the_best_file_is_the_model_that_tracks_better(folder, capsys, better):
    start = model_file(folder / "start.safetensors", spoiled=better)
    best = model_file(folder / "run/best.safetensors", spoiled=not better, step=7)
    trained = fingerprint(best)
    config = read_config(locate_config("fine-tune-wdt-small"), [f"start_from={start}", "out=run"])
    for _ in range(2):  # the same command again changes nothing
        conclude(config, Progress(step=7))
        assert ("Verdict: BETTER" if better else "Verdict: NOT BETTER") in capsys.readouterr().out
        assert fingerprint(best) == (trained if better else fingerprint(start))
        assert load_confidence(best) == OWN
    assert better or fingerprint(folder / "run/rejected.safetensors") == trained


def test_a_run_without_validation_inherits_its_confidence_and_says_that_it_is_untested(folder, capsys):
    write_confidence(locate("wdt-small"), folder / "start.safetensors", OWN.model_dump_json())
    assert "Verdict: none" in hftrack_train(capsys, "validation=null", "start_from=start.safetensors")
    assert load_confidence(folder / "runs/my-wdt-small/model.safetensors") == OWN


def test_a_checkpoint_of_release_0_3_resumes_and_gets_a_verdict(folder, capsys):
    checkpoint = train(read_config(locate_config("fine-tune-wdt-small"), SMALL)).with_stem("checkpoint")
    with safe_open(checkpoint, "pt") as file:
        header = file.metadata()
    progress = {"step": 1, "passes": 1, "best_iou": 0.99, "scaler": {}}
    assert progress.keys() < asdict(Progress()).keys()
    tensors = safetensors.torch.load_file(checkpoint)
    checkpoint.write_bytes(safetensors.torch.save(tensors, header | {"progress": json.dumps(progress)}))
    said = hftrack_train(capsys)
    assert "from step 1" in said and "Verdict: " in said


@pytest.mark.parametrize(
    ("overlap", "wrong", "wins"), [(62, 3, True), (60.2, 3, False), (62, 6, False), (59, 0, False)]
)
def test_a_model_wins_by_its_boxes_unless_it_is_wrong_more_often(overlap, wrong, wins):
    assert Assessment(overlap, wrong, OWN, True).beats(Assessment(60, 3, OWN, False)) == wins
