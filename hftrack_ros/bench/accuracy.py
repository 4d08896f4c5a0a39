"""Accuracy against time on labelled videos, and what int8 costs."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from hftrack_ros.bench.harness import Plan, Section
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.evaluation.peers import NANOTRACK_V3, PEERS
from hftrack_ros.evaluation.plots import save_figure
from hftrack_ros.evaluation.protocols import protocol_name
from hftrack_ros.evaluation.runner import FLOAT, TrackerSpec
from hftrack_ros.evaluation.suite import Suite, tracker_specs
from hftrack_ros.models.files import SHIPPED

_COLUMNS = ("model", "success", "wrong", "right", "ms")


def compare(section: Section, plan: Plan, specs: list[TrackerSpec], peers: Iterable[str]) -> None:
    """Adds a row for each tracker and each peer that can run. They take turns on every frame."""
    sequences, specs = plan.tracks(), specs.copy()
    for name in peers:
        with section.unless(HftrackError):
            specs += tracker_specs([name], [], "cpu", plan.peers, False)
    suite = Suite(sequences, specs, ["clean"])
    suite.run(plan.workers)
    report = suite.report(protocol_name(sequences[0].benchmark))
    section.title += f": {report['title']}"
    section.rows += [{key: row[key] for key in _COLUMNS} for row in report["results"]]


def measure(plan: Plan) -> Section:
    section = Section("Accuracy")
    ours = tracker_specs(list(plan.models or SHIPPED), [], "cpu", None, False)
    in_float = [replace(each, label=f"{each.label}, {FLOAT}", device=FLOAT) for each in ours]
    compare(section, plan, ours + in_float, PEERS)
    success = {row["model"]: row["success"] for row in section.rows}
    for name in (each.label for each in ours):
        section.at_most(
            f"{name}: success points that int8 costs", success[f"{name}, {FLOAT}"] - success[name], 0.5
        )
    if {"wdt-small", NANOTRACK_V3} <= success.keys():
        section.at_least(
            "wdt-small: lead over NanoTrack v3", success["wdt-small"] - success[NANOTRACK_V3], 10
        )
    return section


def plot(section: Section, path: Path) -> None:
    """Success against the mean time for each frame."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for index, row in enumerate(section.rows):
        name, point = row["model"], (row["ms"], row["success"])
        colour = "grey" if name in PEERS else "C0"
        axes.plot(*point, "o", color=colour, markerfacecolor="none" if FLOAT in name else colour)
        shift = -14 if index % 2 else 7  # the shipped models lie close together
        axes.annotate(name, point, xytext=(0, shift), textcoords="offset points", ha="center", fontsize=9)
    axes.set(
        xscale="log", xlabel="ms for each frame, one CPU thread", ylabel="success, %", title=section.title
    )
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=ScalarFormatter(),
        minor_formatter=NullFormatter(),
    )
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    save_figure(figure, path)
