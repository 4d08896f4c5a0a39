"""Work that other threads ask of the one that tracks."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from hftrack_ros.core.errors import HftrackError

_T = TypeVar("_T")


class Requests:
    """Any thread may add; one serves, in order. A request that is not yet due holds up those behind it."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Future[Any], Callable[[], Any], Callable[[], bool]]] = deque()

    def add(self, work: Callable[[], _T], is_due: Callable[[], bool]) -> "Future[_T]":
        future: Future[_T] = Future()
        self._queue.append((future, work, is_due))
        return future

    def ready(self) -> bool:
        """Whether the oldest request can be served."""
        return bool(self._queue) and self._queue[0][2]()

    def serve(self) -> None:
        """A refusal goes to whoever asked. Any other failure is also raised here."""
        while self.ready():
            future, work, _ = self._queue.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
                    if not isinstance(error, HftrackError):
                        raise
