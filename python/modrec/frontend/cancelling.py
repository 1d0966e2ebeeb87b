"""Lets another thread cut short the search of a window, which takes seconds on a busy band."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)


class _Cancelled(Exception):
    pass


def checkpoint() -> None:
    """Call this in every step that is repeated for each signal."""
    if (event := _cancelled.get()) and event.is_set():
        raise _Cancelled


@contextmanager
def until(cancelled: threading.Event) -> Iterator[None]:
    """Leave the `with` block at its first checkpoint after `cancelled` is set."""
    token = _cancelled.set(cancelled)
    try:
        yield
    except _Cancelled:
        pass
    finally:
        _cancelled.reset(token)
