"""Finds a training config by its path or by its name."""

from pathlib import Path

from hftrack_ros.core.errors import HftrackError

_IN_CHECKOUT = Path("config/training")


def locate_config(name: str) -> Path:
    """An existing file, or else the packaged config that has this name or this path in the checkout."""
    path, package = Path(name), Path(__file__).resolve().parents[1]
    if path.exists() and not path.is_dir():
        return path
    folder = package / "recipes" if (package / "recipes").is_dir() else package.parent / _IN_CHECKOUT
    packaged = {each.stem: each for each in sorted(folder.glob("*.yaml"))}
    if path.parent in (Path(), _IN_CHECKOUT) and (found := packaged.get(path.name.removesuffix(".yaml"))):
        return found
    raise HftrackError(f"no config {name}: give a YAML file's path, or one of {', '.join(packaged)}")
