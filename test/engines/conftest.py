import pytest

from hftrack_ros.models.config import MODELS, FusionConfig, HivitConfig, VitConfig, WaveConfig

_VIT = VitConfig(width=64, depth=3, heads=2, eliminate_at=(0, 1))
_SMALL = {"template_size": 64, "search_size": 128, "head_widths": (32, 16)}
_FUSION = FusionConfig(ffe_hidden=16, sid_width=32, sid_heads=1, sid_depth=2)
_CHANGES = {
    "hftrack-base": {"encoder": _VIT, "fusion": _FUSION},
    "wdt-vit": {"encoder": _VIT, "wave": WaveConfig(taps=None)},
    "wdt-hivit": {"encoder": HivitConfig(width=256, depth=2, heads=2, stem_depth=1)},
}


@pytest.fixture(scope="session")
def reduced():
    """The paper-size architectures at a fraction of their size, by name, and the shipped ones as they are."""
    return MODELS | {name: MODELS[name].model_copy(update=_SMALL | more) for name, more in _CHANGES.items()}
