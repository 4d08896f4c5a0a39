"""Arguments that the commands on recordings share."""

from pathlib import Path
from typing import Annotated

import typer

Input = Annotated[
    Path,
    typer.Argument(metavar="INPUT", help="A ROS 1 or ROS 2 bag, an aedat4 file, a video or an image folder."),
]
ImageTopic = Annotated[str, typer.Option(help="A bag's image topic.", show_default="the only one")]
EventsTopic = Annotated[str, typer.Option(help="A bag's event topic.", show_default="the only one")]
Params = Annotated[Path | None, typer.Option(help="The tracker node's parameter file.")]
