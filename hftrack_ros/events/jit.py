"""Compile the hot event loops."""

from collections.abc import Callable
from typing import Any

import numba


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, to run without the GIL, and keep the machine code on disk where possible."""
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # numba can write neither beside the code nor under the home folder
        return numba.njit(function, nogil=True)
