"""`hftrack export`: a model as a file that runs without PyTorch."""

from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.core.files import output_path


def run(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A shipped model or a model file.")],
    out: Annotated[Path, typer.Option(help="The file to write, such as mine.hftrack.")],
    onnx: Annotated[
        bool,
        typer.Option(
            "--onnx", help="Write float ONNX graphs for other runtimes. --out is then a new folder."
        ),
    ] = False,
) -> None:
    """Turn a model into one file that tracks without PyTorch."""
    from hftrack_ros.models.files import locate_weights

    weights = locate_weights(model)
    with output_path(out, inputs=[weights]) as scratch:
        if onnx:
            from hftrack_ros.engines.export.trace import write_float
            from hftrack_ros.models.checkpoints import load

            write_float(load(weights), scratch)
        else:
            from hftrack_ros.engines.int8.cache import graphs_of
            from hftrack_ros.engines.int8.exported import serialise

            scratch.write_bytes(serialise(graphs_of(weights), weights))
    print(f"wrote {out}")
