"""Accuracy against time on labelled videos, and what int8 costs."""

from dataclasses import replace
from pathlib import Path

from hftrack_ros.datasets.catalog import open_dataset
from hftrack_ros.engines.plain import PlainEngine
from hftrack_ros.errors import HftrackError
from hftrack_ros.evaluation.peers import PEERS, Peer
from hftrack_ros.evaluation.protocols import protocol_name
from hftrack_ros.evaluation.runner import Entrant, Job, Runner
from hftrack_ros.evaluation.speed.timing import Plan, Section
from hftrack_ros.evaluation.suite import Suite, enter
from hftrack_ros.models.checkpoints import load
from hftrack_ros.models.files import SHIPPED
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.tracker import Tracker

FLOAT = "float32"


class WithReference(Runner):
    """Also runs entrants on the plain engine."""

    def _tracker(self, entrant: Entrant) -> Tracker | Peer:
        if entrant.device == FLOAT:
            return Tracker(PlainEngine(load(entrant.model)))
        return super()._tracker(entrant)


def measure(plan: Plan) -> Section:
    section = Section("Accuracy")
    if plan.videos is None:
        section.skipped.append("it needs --videos")
        return section
    sequences = open_dataset(plan.videos)
    entrants = enter(list(SHIPPED), Settings(), "cpu", None, False)
    entrants += [replace(each, label=f"{each.label}, {FLOAT}", device=FLOAT) for each in entrants]
    for name in PEERS:
        try:
            entrants += enter([name], Settings(), "cpu", plan.peers, False)
        except HftrackError as error:
            section.skipped.append(str(error))
    suite, runner = Suite(sequences, entrants, ["clean"]), WithReference()
    for sequence in sequences:
        tracks = runner.run(Job(sequence, sequence, list(suite.tracks)))
        for done, track in zip(suite.tracks.values(), tracks, strict=True):
            done[sequence.name] = track
    report = suite.report(protocol_name(sequences[0].benchmark))
    section.title += f": {report['title']}"
    section.rows = [{key: row[key] for key in ("model", "success", "ms")} for row in report["results"]]
    success = {row["model"]: row["success"] for row in section.rows}
    for name in SHIPPED:
        section.at_most(
            f"{name}: success points that int8 costs", success[f"{name}, {FLOAT}"] - success[name], 0.5
        )
    return section


def plot(section: Section, path: Path) -> None:
    """Success against the median time for each frame."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for row in section.rows:
        name, point = row["model"], (row["ms"], row["success"])
        colour = "grey" if name in PEERS else "C0"
        axes.plot(*point, "o", color=colour, markerfacecolor="none" if FLOAT in name else colour)
        shift = -14 if FLOAT in name else 7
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
    figure.savefig(path, dpi=110)
