"""`hftrack fit-confidence`: teach a model when its box is on the target."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.cli.common import progress_bar
from hftrack_ros.core.errors import HftrackError


def run(
    model: Annotated[str, typer.Argument(help="A shipped model or a model file.")],
    data: Annotated[
        list[str],
        typer.Argument(
            help="Labelled videos that the model was not trained on, as for eval. "
            "FOLDER:clean,absences names their conditions, :centres marks loose boxes, "
            "and :exits takes a crowd's exits. What is named twice counts twice."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The model with its confidence. It may be the model's own file.")],
    frames_from: Annotated[
        str | None,
        typer.Option(
            help="Fit for events only, and take the rest from this model with the same frame weights."
        ),
    ] = None,
    starts: Annotated[int, typer.Option(min=1, max=100, help="Start each track at this many frames.")] = 1,
    folds: Annotated[int, typer.Option(min=2, help="For the figures, cross-validated by video.")] = 10,
    guide: Annotated[
        str, typer.Option(help="Fit the confidence for tracking with this guide: none or fast.")
    ] = "none",
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in percent.")] = False,
) -> None:
    """Fit the confidence that decides `tracking`. Do it again for new weights."""
    from hftrack_ros.core.files import check_output
    from hftrack_ros.datasets.catalog import open_dataset, open_tracks
    from hftrack_ros.evaluation.conditions import expand_conditions
    from hftrack_ros.evaluation.confidence import Samples, collect, cross_validate, fit, report
    from hftrack_ros.evaluation.exits import exits_of
    from hftrack_ros.evaluation.protocols import PROTOCOLS
    from hftrack_ros.evaluation.report import print_suite
    from hftrack_ros.evaluation.suite import tracker_specs
    from hftrack_ros.models.files import locate, write_confidence
    from hftrack_ros.tracking.confidence import Confidence, load_confidence
    from hftrack_ros.tracking.settings import Settings

    source, sets = locate(model), {}
    for text in data:
        folder, _, words = (text, "", "") if Path(text).exists() else text.rpartition(":")
        names = [each for each in words.split(",") if each not in ("", "centres", "exits")] if folder else []
        protocol = PROTOCOLS["centres" if "centres" in words.split(",") else "plain"]
        check_output(out, [folder or text])
        sets[text] = (
            exits_of(open_dataset(Path(folder)))
            if folder and "exits" in words.split(",")
            else open_tracks(Path(folder or text), starts=starts),
            expand_conditions(names or ["clean"]),
            protocol,
        )
    start = load_confidence(frames_from or model)
    (spec,) = tracker_specs([model], [f"guide={guide}"], device, None, False)
    total = sum(len(conditions) * sum(map(len, tracks)) for tracks, conditions, _ in sets.values())
    with progress_bar("Tracking", total) as advance:
        runs = {
            text: list(collect(spec, tracks, conditions, advance))
            for text, (tracks, conditions, _) in sets.items()
        }
    samples = Samples.of([(each, sets[text][2]) for text in data for each in runs[text]])
    fitted = fit(samples, start, bool(frames_from))
    if not fit(samples, Confidence(), bool(frames_from)).parts:
        raise HftrackError(
            "too few videos have boxes both on and off the target: "
            "give more, or add conditions as in FOLDER:clean,absences"
        )
    write_confidence(source, out, fitted.model_dump_json())
    videos = list(dict.fromkeys(each.sequence.video for own in runs.values() for each in own))
    trackers = {
        "held out": cross_validate(samples, videos, start, bool(frames_from), folds),
        "fitted": dict.fromkeys(videos, fitted),
    }
    rows = {text: report(own, sets[text][2], trackers, Settings()) for text, own in runs.items()}
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    for text, own_rows in rows.items():
        print_suite(text + ", simulated events where it has none" * spec.uses_events, own_rows)
    print(f"wrote {out}")
