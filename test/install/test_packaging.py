"""What a user gets from pip, and the files that must agree with each other."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from importlib.metadata import distributions
from pathlib import Path

import cv2
import pytest
from packaging.requirements import Requirement

from hftrack_ros.core.extras import EXTRAS
from hftrack_ros.demo.scene import Scene

ROOT = Path(__file__).resolve().parents[2]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def version():
    (found,) = re.findall(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    return found


def test_the_wheel_tracks_outside_the_checkout_with_its_own_weights(tmp_path):
    source, site, scene = tmp_path / "source", tmp_path / "site", Scene(width=320, seconds=0.1)
    for folder in "hftrack_ros", "weights", "config":
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in "pyproject.toml", "setup.py", "LICENSE":
        shutil.copy(ROOT / file, source)
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--no-compile"
    installed = python("-m", "pip", "install", *offline, "--target", site, source)
    assert installed.returncode == 0, installed.stderr

    def names(folder, pattern):
        return {file.relative_to(folder) for file in folder.rglob(pattern)}

    assert names(site / "hftrack_ros", "*.py") == names(source / "hftrack_ros", "*.py")
    assert names(site / "hftrack_ros/weights", "*") == names(source / "weights", "*")

    (tmp_path / "frames").mkdir()
    for stamp, image, _ in scene.play():
        cv2.imwrite(str(tmp_path / f"frames/{stamp}.png"), image)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    found = python(
        "-c", "from hftrack_ros.models.files import locate; print(locate('wdt-small'))", **elsewhere
    )
    assert site in Path(found.stdout.strip()).parents
    track = "track", "frames", "--box", "40,30,30,24", "--device", "cpu"
    tracked = python("-X", "importtime", site / "bin/hftrack", *track, **elsewhere)
    assert len(tracked.stdout.splitlines()) == 1 + 3, tracked.stderr
    imported = {line.rpartition("|")[2].strip() for line in tracked.stderr.splitlines()}
    assert "onnxruntime" in imported and not imported & {"torch", "onnx", "numba", "rosbags"}
    assert python(site / "bin/hftrack", "--version", **elsewhere).stdout == f"hftrack {version()}\n"

    (installed,) = distributions(path=[str(site)])
    needs = defaultdict(set)
    for need in map(Requirement, installed.requires):
        extra = re.search(r'extra == "(.*)"', str(need.marker))
        needs[extra and extra[1]].add(need.name.replace("-", "_"))
    assert not needs.pop(None) & set(EXTRAS["export"])
    assert needs == {extra: set(modules) for extra, modules in EXTRAS.items()}


@pytest.mark.parametrize("extra", ["gpu", "export"])
def test_pip_keeps_the_pytorch_of_jetpack_6(extra):
    (listed,) = re.findall(rf"^{extra} = (.*)", (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    ranges = {need.name: need.specifier for need in map(Requirement, json.loads(listed))}
    for build in "2.3.0a0+40ec155e58.nv24.3", "2.5.0a0+872d972e41.nv24.8", "2.6.0rc1":
        assert ranges["torch"].contains(build, prereleases=True)
    assert ranges["torchvision"].contains("0.18.0a0+6043bc2", prereleases=True)


@pytest.mark.parametrize(
    ("module", "command", "remedy"),
    [
        ("dv_processing", ["info", "camera.aedat4"], "'.[camera]'"),
        ("accelerate", ["train", str(ROOT / "config/training/wdt-small.yaml")], "'.[train]'"),
        ("torch", ["train", str(ROOT / "config/training/wdt-small.yaml")], "'.[train]'"),
        ("torch", ["export", "wdt-small", "--onnx", "--out", "graphs"], "'.[export]'"),
        ("rclpy", ["play", "."], "source ROS 2"),
    ],
)
def test_a_missing_library_is_named_with_its_remedy(tmp_path, module, command, remedy):
    (tmp_path / "camera.aedat4").write_bytes(b"#!AER-DAT4.0\r\n")
    (tmp_path / "1.png").touch()
    program = f"import sys; sys.modules[{module!r}] = None; from hftrack_ros.cli.main import main; main()"
    ended = python("-c", program, *command, cwd=tmp_path)
    (said,) = ended.stderr.splitlines()
    assert ended.returncode == 1 and module in said and remedy in said and sys.executable in said


def test_a_training_server_needs_no_ros_bag_camera_or_cpu_runtime_library():
    absent = "rclpy=None, rosbags=None, dv_processing=None, onnxruntime=None"
    ours = ", ".join(f"hftrack_ros.{name}" for name in ("training.loop", "engines.cuda.engine"))
    ended = python("-c", f"import sys; sys.modules.update({absent}); import {ours}")
    assert ended.returncode == 0, ended.stderr


def test_the_parameter_file_holds_every_default():
    expected = python(ROOT / "scripts/write_parameters.py").stdout
    assert (ROOT / "config/tracker.yaml").read_text() == expected, "run scripts/write_parameters.py"


def test_colcon_and_pip_give_the_same_version():
    assert f"<version>{version()}</version>" in (ROOT / "package.xml").read_text()
