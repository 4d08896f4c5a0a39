"""`hftrack bench`: how fast everything is on this machine."""

import json
from contextlib import nullcontext
from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

SECTIONS = (
    "trackers",
    "guide",
    "frames",
    "stages",
    "events",
    "files",
    "topics",
    "event_latency",
    "following",
    "closed_loop",
    "commands",
    "features",
    "paper",
    "gpu",
    "accuracy",
    "labels",
    "clicks",
    "moving",
    "estimates",
    "real_events",
)


def run(
    sections: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(SECTIONS)}.", show_default="all")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Run paper, gpu and accuracy on this name or file instead.")
    ] = None,
    peers: Annotated[Path | None, typer.Option(help="Folder with the peers' ONNX files.")] = None,
    recording: Annotated[
        list[Path] | None,
        typer.Option(exists=True, help="Also time the decoding of this recording's events."),
    ] = None,
    videos: Annotated[
        Path | None,
        typer.Option(exists=True, help="Labelled videos, as for eval, for the sections that need them."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw accuracy against time here.")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Processes for the accuracy section.")] = 1,
    effort: Annotated[float, typer.Option(min=0, max=20, help="Scales how long each thing is timed.")] = 1.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Time each stage and the whole, beside the peers."""
    import cv2

    from hftrack_ros.bench.harness import Plan, run_section
    from hftrack_ros.bench.report import machine, print_section
    from hftrack_ros.cli import track
    from hftrack_ros.core.errors import HftrackError
    from hftrack_ros.core.files import output_path

    names = list(dict.fromkeys(sections or SECTIONS))
    if unknown := [name for name in names if name not in SECTIONS]:
        raise HftrackError(f"no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    if plot and not (videos and "accuracy" in names and plot.suffix.lower() in (".png", ".pdf", ".svg")):
        raise HftrackError("--plot needs the accuracy section, --videos and a name in .png, .pdf or .svg")
    cv2.setNumThreads(1)
    if find_spec("torch"):  # most sections need none
        import_module("torch").set_num_threads(1)
    modules = {
        name: import_module(f"hftrack_ros.bench.{name}") for name in names
    }  # a missing extra fails now
    plan = Plan(track.run, effort, peers, tuple(recording or ()), videos, tuple(model or ()), workers)
    facts, done = machine(), {}
    if not as_json:
        print(", ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items()), end="\n\n")
    with output_path(plot, [videos, peers, *plan.recordings]) if plot else nullcontext() as scratch:
        for name in names:
            done[name] = run_section(name, plan)
            if not as_json:
                print_section(done[name])
        if scratch:
            modules["accuracy"].plot(done["accuracy"], scratch)
    if as_json:
        print(json.dumps({"machine": facts, **{name: asdict(each) for name, each in done.items()}}, indent=2))
