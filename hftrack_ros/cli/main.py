"""The `hftrack` command. Each subcommand is the function `run` of its own module."""

import os
import re
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.extras import explain
from hftrack_ros.core.urls import hide_urls, withholding_urls

COMMANDS: dict[str, str] = {
    # command name: module in hftrack_ros.cli
    "track": "track",
    "frame": "frame",
    "label": "label",
    "info": "info",
    "download": "download",
    "calibrate": "calibrate",
    "train": "train",
    "eval": "eval",
    "fit-confidence": "fit_confidence",
    "score": "score",
    "simulate": "simulate",
    "bench": "bench",
    "export": "export",
    "import-ostrack": "import_ostrack",
    "play": "play",
    "demo": "demo",
    "soak": "soak",
}


def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """Track targets with frames and events."""
    if version:
        from importlib import metadata

        print(f"hftrack {metadata.version('hftrack_ros')}")
        raise typer.Exit


def build_app(command: str | None = None) -> typer.Typer:
    """The application. It starts sooner with only the command that is asked for; otherwise it has all."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_options)
    for name in [command] if command in COMMANDS else COMMANDS:
        app.command(name)(import_module(f"hftrack_ros.cli.{COMMANDS[name]}").run)
    return app


def _expand_home(argument: str) -> str:
    """A shell leaves the tilde alone in `--out=~/boxes.csv`, and in quotes."""
    return re.sub(
        r"^(--[\w-]+=)?~(?=/|$)", lambda found: (found[1] or "") + os.path.expanduser("~"), argument
    )


def main(args: list[str] | None = None) -> None:
    """Run a command. Bad input and file-system failures end in one line and exit status 1."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # Our own message names a bad file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    warnings.filterwarnings("ignore", module=r"PIL\.")
    args = [_expand_home(each) for each in (sys.argv[1:] if args is None else args)]
    command = args[0] if args else None
    try:
        with withholding_urls(args) as shown:
            build_app(command)(shown, prog_name="hftrack")
    except (HftrackError, OSError, ModuleNotFoundError) as error:
        cause = explain(error, command) if isinstance(error, ModuleNotFoundError) else error
        print(f"hftrack: error: {hide_urls(str(cause))}", file=sys.stderr)
        sys.exit(1)


if __name__ == "__main__":
    main()
