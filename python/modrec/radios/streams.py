"""Steps between a live stream and the engine."""

import queue
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from modrec.records.errors import ModrecError
from modrec.records.radio import Gap, Item
from modrec.records.result import Result
from modrec.records.seconds import samples_in_a_second
from modrec.records.tuning import Tuning

if TYPE_CHECKING:
    from modrec.inference.engine import Engine

_PART_S = 0.05
_MOST_CATCHING_UP_S = 0.5
_MOST_AHEAD_SAMPLES = 1 << 23


def feed(engine: "Engine", item: Item) -> list[Result]:
    if isinstance(item, Tuning):
        return engine.retune(item)
    return engine.skip(item.num_samples) if isinstance(item, Gap) else engine.push(item)


def results_of(items: Iterable[Item], engine: "Engine") -> Iterator[Result]:
    """Yield results as they come. If the source fails, what it had sent is reported first."""
    items = iter(items)
    while True:
        try:
            item = next(items, None)
        except (ModrecError, OSError):
            yield from engine.finish()
            raise
        if item is None:
            break
        yield from feed(engine, item)
    yield from engine.finish()


def first_samples(items: Iterable[Item], num_samples: int) -> Iterator[Item]:
    """End a stream after so many samples, of which dropped ones count too."""
    for item in items:
        yield item[:num_samples] if isinstance(item, np.ndarray) else item
        if not isinstance(item, Tuning):
            num_samples -= item.num_samples if isinstance(item, Gap) else len(item)
            if num_samples <= 0:
                return


def paced(items: Iterable[Item], speed: float = 1.0) -> Generator[Item, None, None]:
    """Slow a recording or the simulator to `speed` times its own rate, in parts short enough to draw smoothly."""
    tuning, due_s = Tuning(), time.monotonic()
    for item in items:
        if not isinstance(item, np.ndarray):
            tuning = tuning.overridden(item) if isinstance(item, Tuning) else tuning
            yield item
            continue
        rate_hz = speed * samples_in_a_second(tuning.sample_rate_hz)
        for part in np.array_split(item, 1 + int(len(item) / rate_hz / _PART_S)):
            yield part
            due_s = max(due_s + len(part) / rate_hz, time.monotonic() - _MOST_CATCHING_UP_S)
            time.sleep(max(due_s - time.monotonic(), 0))


def read_ahead(items: Iterable[Item], stop: threading.Event) -> Iterator[Item]:
    """Read a pipe on a thread, so that its writer need not wait for the engine, nor `stop` for a silent writer."""
    waiting, room, num_ahead = queue.SimpleQueue[Item | Exception | None](), threading.Condition(), 0

    def count(item: Item, sign: int) -> None:
        nonlocal num_ahead
        with room:
            num_ahead += sign * len(item) if isinstance(item, np.ndarray) else 0
            room.notify()
            room.wait_for(lambda: sign < 0 or num_ahead < _MOST_AHEAD_SAMPLES)

    def run() -> None:
        try:
            for item in items:
                waiting.put(item)
                count(item, +1)
        except Exception as error:
            waiting.put(error)
        waiting.put(None)

    threading.Thread(target=run, name="modrec-pipe", daemon=True).start()
    while not stop.is_set():
        try:
            item = waiting.get(timeout=_PART_S)
        except queue.Empty:
            continue
        if item is None:
            return
        if isinstance(item, Exception):
            raise item
        count(item, -1)
        yield item
