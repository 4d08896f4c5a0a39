"""A run's log lines, progress bar and TensorBoard curves."""

import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch.utils.tensorboard import SummaryWriter


class Monitor:
    """The bar shows only in a terminal; the lines read as well in a file."""

    def __init__(self, folder: Path, step: int, steps: int, clips_per_step: int) -> None:
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=self._console,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("training", total=steps, completed=step)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()  # the writer's own thread would fail with a traceback
        # A killed run may have drawn points past its checkpoint.
        self._board = SummaryWriter(str(folder), purge_step=step + 1, flush_secs=20)
        self._steps, self._clips_per_step = steps, clips_per_step
        self._last = step, time.perf_counter()
        self._bar.start()

    def say(self, line: str) -> None:
        self._console.print(line)

    def advance(self) -> None:
        self._bar.advance(self._task)

    def record(self, group: str, step: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            self._board.add_scalar(f"{group}/{name}", value, step)
        figures = "  ".join(f"{name} {value:.4g}" for name, value in values.items())
        self.say(f"{group} {step}/{self._steps}  {figures}")

    def speed(self, step: int) -> float:
        """Clips a second since the last call."""
        (before, then), self._last = self._last, (step, time.perf_counter())
        return (step - before) * self._clips_per_step / (self._last[1] - then)

    def close(self) -> None:
        self._bar.stop()
        self._board.close()
