"""`hftrack train`."""

from pathlib import Path
from typing import Annotated

import typer


def run(
    config: Annotated[Path, typer.Argument(help="A YAML file, such as those in config/training.")],
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a value of the file, as in data.workers=8."),
    ] = None,
) -> None:
    """Train or fine-tune a model. The same command resumes a run that was stopped."""
    from hftrack_ros.training.config import read_config
    from hftrack_ros.training.loop import Trainer

    trainer = Trainer(read_config(config, overrides or ()))
    trainer.accelerator.print(f"wrote {trainer.run()}")
    trainer.accelerator.end_training()
