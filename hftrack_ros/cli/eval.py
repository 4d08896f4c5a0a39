"""`hftrack eval`: run trackers on labelled videos, and score them."""

import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.cli.common import progress_bar
from hftrack_ros.core.errors import HftrackError


def run(
    data: Annotated[Path, typer.Argument(help="A benchmark, or folders that each hold labels.")],
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="A model, or nanotrack-v3, nanotrack, vittrack or csrt. Repeat it to compare.",
            show_default="hftrack-small if DATA has events, else wdt-small",
        ),
    ] = None,
    condition: Annotated[
        list[str] | None,
        typer.Option(
            help="clean; degraded (dark, bright, blur, blackout); "
            "absences (cutaway, lookaway, occlusion); long; all. Repeat it, or join names with commas.",
            show_default="clean",
        ),
    ] = None,
    blank_events: Annotated[
        bool, typer.Option("--blank-events", help="Also run each event model without events.")
    ] = False,
    protocol: Annotated[
        str | None, typer.Option(help="As for score.", show_default="the benchmark's own")
    ] = None,
    names: Annotated[Path | None, typer.Option("--list", help="Run these videos, one name a line.")] = None,
    split: Annotated[str, typer.Option(help="train, val or test, where DATA holds several.")] = "test",
    starts: Annotated[int, typer.Option(min=1, max=100, help="Start each track at this many frames.")] = 1,
    everyone: Annotated[
        bool, typer.Option("--everyone", help="Track everyone in a crowd, however short or long their stay.")
    ] = False,
    exits: Annotated[
        bool,
        typer.Option("--exits", help="Track those who walk out of a crowd's picture, and go on after that."),
    ] = False,
    together: Annotated[
        bool, typer.Option("--together", help="Track all of a video's targets at once, in one tracker.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(help="Keep boxes, the report, plots and submissions here, and resume from it."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", help="A setting as NAME=VALUE, or a tuned number as SECTION.NAME=VALUE."),
    ] = None,
    versus: Annotated[
        list[str] | None,
        typer.Option(
            help="Also run each model with this NAME=VALUE, and give the difference. Commas join several."
        ),
    ] = None,
    guide: Annotated[str, typer.Option(help="none, fast or best.")] = "none",
    peers: Annotated[Path | None, typer.Option(help="Folder with the peers' ONNX files.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    workers: Annotated[int, typer.Option(min=1, help="Processes, each with one video at a time.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in percent.")] = False,
) -> None:
    """Run and score trackers on a benchmark or on your own labelled videos."""
    from hftrack_ros.datasets.catalog import open_dataset, open_tracks
    from hftrack_ros.evaluation.conditions import expand_conditions
    from hftrack_ros.evaluation.exits import exits_of
    from hftrack_ros.evaluation.protocols import protocol_name
    from hftrack_ros.evaluation.report import print_suite
    from hftrack_ros.evaluation.suite import Suite, tracker_specs

    if together and starts > 1:
        raise HftrackError("--together starts each target once; leave --starts out")
    if exits and (together or starts > 1):
        raise HftrackError("--exits chooses its own starts; leave --together and --starts out")
    conditions = expand_conditions(condition or ["clean"])
    sequences = (
        exits_of(open_dataset(data, split, names))
        if exits
        else open_tracks(data, split, names, starts, everyone or together)
    )
    protocol = protocol_name(protocol or sequences[0].benchmark)
    models = model or ["hftrack-small" if any(each.has_events for each in sequences) else "wdt-small"]
    specs = tracker_specs(
        models, [f"guide={guide}", *(settings or [])], device, peers, blank_events, versus or []
    )
    specs = [replace(spec, together=together) for spec in specs]
    if out:
        import_module("matplotlib")  # if it is missing, say so now and not after hours
    suite = Suite(sequences, specs, conditions, out)
    with progress_bar("Tracking", sum(map(len, sequences))) as advance:
        suite.run(workers, advance)
    report = suite.report(protocol)
    if as_json:
        print(json.dumps(report, indent=2))
        return
    if report["results"]:
        print_suite(report["title"], report["results"])
    for submission in report["submissions"]:
        print(f"Submission for the benchmark's server: {submission}")
