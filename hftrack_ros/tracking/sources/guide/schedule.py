"""When the guide looks, and at which target."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor

from hftrack_ros.tracking.config import TICK, GuideConfig
from hftrack_ros.tracking.measurement import Measurement
from hftrack_ros.tracking.sources.guide.adviser import Adviser


class GuideSchedule:
    """One look at a time, on a thread of its own. The targets take turns, the doubtful ones first."""

    def __init__(self, every_step: bool, worker: Executor | None, config: GuideConfig) -> None:
        self._every_step, self._config = every_step, config
        self._worker = worker or ThreadPoolExecutor(1, "guide")
        self._looking: tuple[Adviser, Future[Measurement]] | None = None

    def serve(self, advisers: Sequence[Adviser], live: bool) -> None:
        """Ends a step. Offline an answer is taken after a fixed lag, and `live` as soon as it is there."""
        if self._every_step and not live:
            for each in advisers:
                each.take(each.source.look(each.ask()))
            return
        if self._looking:
            adviser, answer = self._looking
            if adviser in advisers:
                if not (answer.done() if live else adviser.waited + TICK >= self._config.lag):
                    return
                adviser.take(answer.result())
            elif live and not answer.done():  # its target has been removed
                return
            self._looking = None
        due = [each for each in advisers if self._every_step or each.urgency >= 1]
        if due:
            adviser = max(due, key=lambda each: each.urgency)
            self._looking = adviser, self._worker.submit(adviser.source.look, adviser.ask())
