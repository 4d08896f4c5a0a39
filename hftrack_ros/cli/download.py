"""`hftrack download`: gets the guide's weights."""

from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.core.files import check_output
from hftrack_ros.engines.guide.download import copy_weights, download
from hftrack_ros.engines.guide.weights import is_intact, weights_path


def run(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write one file to carry to a robot with no network."),
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            exists=True,
            dir_okay=False,
            metavar="FILE",
            help="Install a file from --out, without using the network.",
        ),
    ] = None,
) -> None:
    """Download the guide's weights from Hugging Face (SAM 2.1 tiny, 156 MB, Apache-2.0).

    They are kept in ~/.cache/hftrack/guide, or in the folder that HFTRACK_GUIDE_DIR names.
    """
    path = weights_path()
    if out:
        check_output(out, [path, source])
    if source:
        copy_weights(source, path)
    elif not is_intact(path):
        download(path)
    print(f"The guide is ready, with its weights in {path}")
    if out:
        copy_weights(path, out)
        print(f"On the other machine, run: hftrack download --from {out.name}")
