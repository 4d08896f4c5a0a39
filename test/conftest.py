"""Fixtures for every test folder."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.guide.download import download
from hftrack_ros.engines.guide.weights import FOLDER_VARIABLE, is_intact, weights_path

GUIDE_WEIGHTS = weights_path()


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of real recordings and reference outputs that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real recordings in ../shared")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _no_guide(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """The guide `auto` finds no weights, here or in a child process, unless a test asks for `guide_ready`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(FOLDER_VARIABLE, os.fspath(tmp_path_factory.mktemp("no_guide")))
        yield


@pytest.fixture(scope="session")
def guide_weights() -> Path:
    """The guide's weights file, downloaded if need be. `load_guide` does not see it without `guide_ready`."""
    if not is_intact(GUIDE_WEIGHTS):
        try:
            download(GUIDE_WEIGHTS)
        except HftrackError as error:
            pytest.skip(f"needs the guide's weights: {error}")
    return GUIDE_WEIGHTS


@pytest.fixture
def guide_ready(guide_weights: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """For this test and its child processes, the guide has been downloaded."""
    monkeypatch.setenv(FOLDER_VARIABLE, os.fspath(guide_weights.parent))
