"""What every section of `hftrack bench` is given, how it times things, and what it reports.

A section is a module of this package with a function `measure(plan) -> Section`.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.catalog import open_tracks
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.engines.guide.load import resolve_guide

PAPER_SIZE = ("hftrack-base", "wdt-vit", "wdt-hivit")
Lap = Callable[[], float]  # does a little work, and returns its seconds for each unit


class Unavailable(HftrackError):
    """A section, or a part of one, cannot run here. The others go on."""


@dataclass(frozen=True)
class Plan:
    """What the user asked for."""

    track: Callable[..., None]  # the command of that name
    effort: float = 1.0  # scales every section's time
    peers: Path | None = None
    recordings: tuple[Path, ...] = ()
    videos: Path | None = None
    models: tuple[str, ...] = ()
    workers: int = 1

    def tracks(self) -> list[Sequence]:
        if self.videos is None:
            raise Unavailable("it needs --videos")
        return open_tracks(self.videos)


@dataclass
class Section:
    """A table, and the goals that follow from it."""

    title: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    goals: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def add(self, **columns: Any) -> None:
        self.rows.append(columns)

    @contextmanager
    def unless(self, kind: type[Exception] = Unavailable) -> Iterator[None]:
        """Runs a part of the section, or notes why it was skipped."""
        try:
            yield
        except kind as error:
            self.skipped.append(str(error))

    def at_most(self, name: str, value: float, limit: float) -> None:
        self.goals.append({"name": name, "value": value, "at_most": limit, "met": bool(value <= limit)})

    def at_least(self, name: str, value: float, limit: float) -> None:
        self.goals.append({"name": name, "value": value, "at_least": limit, "met": bool(value >= limit)})


def run_section(name: str, plan: Plan) -> Section:
    section = Section(name.replace("_", " ").capitalize())
    with section.unless():
        return import_module(f"hftrack_ros.bench.{name}").measure(plan)
    return section


def need_guide(name: str = "fast") -> str:
    """The guide's name, if it can be used."""
    if name != "none" and resolve_guide("auto") == "none":
        raise Unavailable("the guide needs `hftrack download`")
    return name


@contextmanager
def over_dds(section: Section) -> Iterator[bool]:
    """ROS on a private domain, for a section. False, with the reason noted, where there is no ROS."""
    if not find_spec("rclpy") or not os.environ.get("AMENT_PREFIX_PATH"):
        section.skipped.append("it needs a sourced ROS with the built package")
        yield False
        return
    from hftrack_ros.bench.processes import private_ros

    with private_ros():
        yield True


def timed(work: Callable[..., object], *arguments: object) -> float:
    """Wall seconds of one call."""
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def race(laps: dict[str, Lap], seconds: float) -> dict[str, float]:
    """Each runner's median lap. They take turns, so a busy moment slows all alike. One turn warms up."""
    for lap in laps.values():
        lap()
    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    while not rounds or time.perf_counter() < end:
        rounds.append([lap() for lap in laps.values()])
    return dict(zip(laps, map(median, zip(*rounds, strict=True)), strict=True))
