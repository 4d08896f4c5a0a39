"""`hftrack score`: any tracker's result files against a benchmark's labels."""

import json
from itertools import filterfalse
from pathlib import Path
from typing import Annotated

import typer


def run(
    results: Annotated[
        Path, typer.Argument(help="A file of boxes, or a folder or zip with one for each video.")
    ],
    truth: Annotated[
        Path, typer.Argument(help="A label file, a data set, or a toolkit's annos folder or zip.")
    ],
    protocol: Annotated[
        str | None,
        typer.Option(
            help="plain, centres, visevent, coesot, fe108, lasot, tnl2k, got10k, "
            "trackingnet, uav123, otb or pytracking.",
            show_default="the data set's own",
        ),
    ] = None,
    names: Annotated[Path | None, typer.Option("--list", help="Score these videos, one name a line.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Write success and precision plots: .png, .pdf or .svg.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in percent.")] = False,
) -> None:
    """Score result files by a benchmark's own rules."""
    from hftrack_ros.core.errors import HftrackError
    from hftrack_ros.core.files import check_output
    from hftrack_ros.datasets.catalog import benchmark_of, read_truths
    from hftrack_ros.evaluation.plots import plot_curves
    from hftrack_ros.evaluation.protocols import PROTOCOLS, Scores, protocol_name
    from hftrack_ros.evaluation.report import print_score, score_row
    from hftrack_ros.evaluation.results import read_results
    from hftrack_ros.recordings.pictures import IMAGE_SUFFIXES

    for path in filterfalse(Path.exists, (results, truth)):
        raise HftrackError(f"{path}: no such file or folder")
    protocol = protocol_name(protocol or benchmark_of(truth))
    truths = read_truths(truth, protocol, names)
    rules = PROTOCOLS[protocol]
    scores = Scores(rules, read_results(results, truths, cut_surplus=rules.toolkit), truths)
    title = f"{protocol} protocol"
    if plot:
        check_output(plot, [truth, names, results if results.is_file() else None])
        if plot.suffix.lower() in IMAGE_SUFFIXES and _has_frames(plot.resolve().parent, truth):
            raise HftrackError(f"{plot}: would become a frame of the input {truth}; choose another folder")
        plot_curves(plot, title, {results.resolve().stem: scores})
    if as_json:
        print(json.dumps({"protocol": protocol, **score_row(scores)}, indent=2))
    else:
        print_score(title, score_row(scores))


def _has_frames(folder: Path, truth: Path) -> bool:
    """Whether this folder is in the data set and holds a series of numbered images."""
    from hftrack_ros.recordings.pictures import find_images

    numbered = [file for file in find_images(folder) if file.stem[-1].isdigit()]
    return folder.is_relative_to(truth.resolve()) and len(numbered) > 2
