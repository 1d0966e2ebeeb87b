"""How commands are stopped."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def handling(number: signal.Signals, handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Service managers, `timeout` and `kill` stop a program with SIGTERM. Have it do whatever Ctrl-C does just then."""
    pid = os.getpid()

    def interrupt(number: int, frame: FrameType | None) -> None:
        if os.getpid() != pid:  # a forked worker, which its pool ends this way
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        for worker in multiprocessing.active_children():  # a terminal's Ctrl-C reaches them too
            worker.terminate()
        handler = signal.getsignal(signal.SIGINT)  # a script's background job ignores it
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    with handling(signal.SIGTERM, interrupt):
        yield


@contextmanager
def until_interrupted(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Let Ctrl-C end a stream that has no other end, so that what was heard is still reported.

    It breaks into a wait for the next item, but never into the work on one. Two signals at once are common, as
    `timeout` signals both the command and its group, so only the third quits at once.
    """
    num_signals, is_waiting = 0, False

    def interrupt(*_: object) -> None:
        nonlocal num_signals, is_waiting
        num_signals += 1
        if is_waiting or num_signals > 2:
            is_waiting = False
            raise KeyboardInterrupt

    def ended() -> Iterator[T]:
        nonlocal is_waiting
        source = iter(items)
        while True:
            try:
                is_waiting = True
                if num_signals:
                    return
                item = next(source)
            except (StopIteration, KeyboardInterrupt):
                return
            finally:
                is_waiting = False
            yield item

    with handling(signal.SIGINT, interrupt):
        yield ended()
