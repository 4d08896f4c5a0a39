"""`hftrack train`."""

from typing import Annotated

import typer


def run(
    config: Annotated[
        str,
        typer.Argument(
            help="A YAML file, or the name of a packaged one, such as fine-tune-wdt-small (frames) "
            "or fine-tune-hftrack-small (frames and events)."
        ),
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a value of the file, as in data.workers=8."),
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Print the file, to copy and edit, and stop.")] = False,
) -> None:
    """Train or fine-tune a model, and say whether it beats its start. The same command resumes a run."""
    from hftrack_ros.training.recipes import locate_config

    path = locate_config(config)
    if show:
        print(path.read_text(), end="")
        return
    from hftrack_ros.cli.verdict import conclude
    from hftrack_ros.training.config import read_config
    from hftrack_ros.training.loop import Trainer

    trainer = Trainer(read_config(path, overrides or ()))
    trainer.run()
    concludes = trainer.accelerator.is_main_process
    trainer.accelerator.end_training()
    if concludes:
        conclude(trainer.config, trainer.progress)
