"""What release 0.2.0 wrote, when the small models had a 224 px crop and FFE."""

import json
import zlib

import cv2
import pytest
import safetensors.torch
import torch
from safetensors import safe_open

from hftrack_ros import Tracker
from hftrack_ros.engines.plain import PlainEngine
from hftrack_ros.models.checkpoints import load, serialise
from hftrack_ros.models.config import MODELS, ModelConfig
from hftrack_ros.models.head import decode
from hftrack_ros.models.network import Network
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.training.config import TrainConfig
from hftrack_ros.training.loop import Trainer
from hftrack_ros.training.start import load_start

WDT = {
    "encoder": {"kind": "compact", "width": 128, "depth": 4, "heads": 2, "event_depth": 1},
    "template_size": 112,
    "search_size": 224,
    "template_factor": 2.0,
    "search_factor": 4.0,
    "templates": 2,
    "event_shrink": 1,
    "head_widths": [48, 32],
    "score": "overlap",
    "wave": {"taps": 7, "exclusive": True},
    "fusion": None,
}
FUSION = {"ffe_hidden": 32, "sid_width": 48, "sid_depth": 3, "sid_heads": 1, "add_events": True}
HFTRACK = WDT | {"event_shrink": 2, "fusion": FUSION}


@pytest.mark.parametrize(("config", "checksum"), [(WDT, 701820431), (HFTRACK, 2922152088)])
def test_its_model_files_load_and_track(config, checksum, film, tmp_path):
    """The checksums are of the names and shapes in the two files that it shipped."""
    tensors = Network(ModelConfig(**config)).state_dict()
    shapes = sorted((name, tuple(each.shape)) for name, each in tensors.items())
    assert zlib.crc32(str(shapes).encode()) == checksum
    header = {"hftrack_format": "1", "config": json.dumps(config)}
    safetensors.torch.save_file(tensors, tmp_path / "old.safetensors", header)
    engine, image = PlainEngine(load(tmp_path / "old.safetensors")), cv2.imread(f"{film()}/frames/0.png")
    tracker = Tracker(engine)
    tracker.init(image, (40, 50, 20, 12))
    tracker.update(image)
    tracker = Tracker(engine, Settings(logic="peak"))  # random weights give the full logic no candidate
    tracker.init(image, (40, 50, 20, 12))
    assert tracker.update(image).score_map.shape == (14, 14)


def test_its_checkpoints_resume_as_the_model_that_they_hold(film, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    run = {
        "model": "hftrack-small",
        "changes": {"encoder": {"width": 16, "depth": 1}},
        "out": str(tmp_path / "run"),
        "data": {"kind": "recorded", "sets": [{"path": str(film())}], "workers": 0},
        "steps": 2,
        "batch": 2,
        "lr": 1e-3,
    }
    old = run["changes"] | {"search_size": 224, "search_factor": 4.0, "fusion": FUSION}
    first = Trainer(TrainConfig(**run | {"changes": old}))
    first.progress.step = 1
    first.store.folder.mkdir()
    first.store.save(first.objective, first.optimiser, first.progress)
    with safe_open(path := first.store.checkpoint, "pt") as file:
        header = {"hftrack_checkpoint": "1", "run": json.dumps(run), "progress": file.metadata()["progress"]}
    path.write_bytes(safetensors.torch.save(safetensors.torch.load_file(path), header))

    resumed = Trainer(TrainConfig(**run))
    assert resumed.progress.step == 1
    assert load(resumed.run()).config == first.network.config
    assert Trainer(TrainConfig(**run)).network.config == first.network.config


@torch.no_grad()
def test_its_weights_start_a_smaller_crop_with_the_same_sizes_in_pixels(tmp_path):
    old, new = Network(ModelConfig(**WDT)).eval(), Network(MODELS["wdt-small"]).eval()
    (start := tmp_path / "old.safetensors").write_bytes(serialise(old))
    load_start(new, str(start))
    before, after = (each.encoder.frame_matcher.search_position for each in (old, new))
    assert torch.equal(before.view(14, 14, -1)[2:12, 2:12], after.view(10, 10, -1))
    features = torch.randn(1, 128, 10, 10)
    before, after = (decode(each.head(features))[1][..., 2:] * each.config.search_size for each in (old, new))
    torch.testing.assert_close(before, after, rtol=0.01, atol=0)
