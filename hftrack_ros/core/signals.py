"""The signals that ask a command to end."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """Call `handler` with a signal's number during the block. A SIGHUP that nohup ignores stays ignored.

    After a SIGHUP, writing to the terminal would raise an error, so that output goes to /dev/null.
    """
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def handle(number: int, _: object) -> None:
        if number == signal.SIGHUP:
            with open(os.devnull, "wb") as nowhere:
                for descriptor in terminals:
                    if not os.isatty(descriptor):
                        os.dup2(nowhere.fileno(), descriptor)
        handler(number)

    before = {
        number: signal.signal(number, handle)
        for number in numbers
        if threading.current_thread() is threading.main_thread()
        and (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
