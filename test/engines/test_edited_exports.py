"""An exported model whose config was changed afterwards."""

import json

import pytest
import safetensors.numpy

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.int8.cache import shipped_export
from hftrack_ros.engines.int8.exported import read_graphs, serialise
from hftrack_ros.engines.load import load_engine
from hftrack_ros.models.files import locate


def export(path, sealed, **changes):
    """Without `sealed`, the file is as release 0.3.0 wrote it."""
    path.write_bytes(serialise(read_graphs(shipped_export("hftrack-small")), locate("hftrack-small")))
    with safetensors.safe_open(path, "numpy") as file:
        texts = {name: text for name, text in file.metadata().items() if sealed or name != "config_seal"}
    if changes:
        texts["config"] = json.dumps(json.loads(texts["config"]) | changes)
    path.write_bytes(safetensors.numpy.save(safetensors.numpy.load(path.read_bytes()), texts))
    return path


@pytest.mark.parametrize("sealed", [True, False])
def test_an_edited_size_is_refused_in_one_line(tmp_path, sealed):
    assert load_engine(export(tmp_path / "a.hftrack", sealed), "cpu").config.search_size == 160
    for change in {"search_size": 192}, {"template_size": 96}, {"templates": 1}:
        with pytest.raises(HftrackError, match="is corrupt: its config"):
            load_engine(export(tmp_path / "a.hftrack", sealed, **change), "cpu")


def test_the_checksum_also_covers_what_the_graphs_do_not_show(tmp_path):
    with pytest.raises(HftrackError, match="its config has changed"):
        load_engine(export(tmp_path / "a.hftrack", True, search_factor=4.0), "cpu")
