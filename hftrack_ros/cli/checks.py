"""What `track` and `label` both check and report."""

from itertools import permutations
from pathlib import Path

from hftrack_ros.core.errors import HftrackError


def check_apart(paths: dict[str, Path | None]) -> None:
    """Refuse options that name the same file, or one inside the other."""
    given = {option: path.resolve() for option, path in paths.items() if path}
    for (option, path), (other, around) in permutations(given.items(), 2):
        if path == around:
            raise HftrackError(f"{paths[option]}: {option} and {other} must be different files")
        if around in path.parents:
            raise HftrackError(f"{paths[option]}: {option} cannot be inside {other}")


def guide_note(asked: str, used: str) -> str:
    """Which guide was used, and how to get one if that was not the user's choice."""
    return f"guide: {used}" + " (`hftrack download` gets it)" * (asked == "auto" and used == "none")
