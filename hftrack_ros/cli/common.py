"""What several commands share: arguments, and the progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

Input = Annotated[
    str,  # a Path would make one of a URL's two slashes
    typer.Argument(
        metavar="INPUT",
        help="A bag, an event file, a video, a folder of images, a webcam's number or a stream URL.",
    ),
]
Camera = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="One camera of a stereo file or bag, by part of its name, such as left."
    ),
]
Start = Annotated[
    float, typer.Option(min=0, metavar="S", help="Begin this many seconds after the first frame or event.")
]
End = Annotated[
    float | None,
    typer.Option(min=0, metavar="S", help="Stop this many seconds after the first frame or event."),
]
ImageTopic = Annotated[str, typer.Option(help="A bag's image topic.", show_default="the only one")]
EventsTopic = Annotated[str, typer.Option(help="A bag's event topic.", show_default="the only one")]
TimeUnit = Annotated[
    str,
    typer.Option(
        metavar="UNIT",
        help="The unit of the times in an event file or a list of frame times: s, ms, us or ns. "
        "Where they differ, write events=us,frames=ms.",
        show_default="as the file says, or else guessed",
    ),
]
Params = Annotated[Path | None, typer.Option(help="A parameter file of tracker_node.")]


@contextmanager
def progress_bar(label: str, frames: int | None, hidden: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes a number of frames done. The bar shows only in a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, redirect_stdout=False)
    with bar if console.is_terminal and not hidden else nullcontext():
        yield partial(bar.advance, bar.add_task(label, total=frames))
