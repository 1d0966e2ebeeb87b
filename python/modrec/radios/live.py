"""What real radios share: their samples come on another thread, whether or not anybody reads them."""

import logging
from abc import abstractmethod
from collections import deque
from collections.abc import Generator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from modrec.radios.radio import Radio
from modrec.radios.sample_queue import Block, SampleQueue
from modrec.records.errors import ModrecError
from modrec.records.radio import Gap, Item

log = logging.getLogger(__name__)

_POLL_S = 0.1
_MOST_TIME_ERROR_S = 0.1


class LiveRadio(Radio):
    """A subclass puts its samples into `_queue`. After `patience_s` with none, reading fails."""

    patience_s: float

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._queue, self._items = SampleQueue(), deque[Item]()
        self._next_position: int | None = None  # None after a retune
        self._dated = 0, datetime.now(UTC)  # the last sample whose time the reader was told

    def read(self) -> Generator[Item, None, None]:
        self._restart_reading(0)
        while True:
            if not self._items:
                self._items.extend(self._items_of(self._next_block()))
            yield self._items.popleft()

    def _retuned(self) -> None:
        self._restart_reading(self._settle_samples(self.tuning.sample_rate_hz or 0))

    def _restart_reading(self, num_unsettled: int) -> None:
        self._queue.discard(num_unsettled)
        self._items.clear()
        self._next_position = None

    def _next_block(self) -> Block:
        self._keep_streaming()
        # Counting polls, and not reading a clock, spares a process that was suspended.
        position, num_silent = self._queue.position, 0
        while (block := self._queue.get(_POLL_S)) is None:
            num_silent = num_silent + 1 if position == self._queue.position else 0
            position = self._queue.position
            if num_silent * _POLL_S >= self.patience_s:
                raise ModrecError(f"{self.name} has sent nothing for {self.patience_s:g} seconds; {self._why_silent()}")
        return block

    def _items_of(self, block: Block) -> list[Item]:
        items: list[Item] = []
        time, rate_hz = datetime.now(UTC) - timedelta(seconds=block.age_s), self.tuning.sample_rate_hz or 1
        if self._next_position is not None and (num_lost := block.position - self._next_position):
            self.num_dropped += num_lost
            log.warning("dropped %d samples (%.2f s), %d in all", num_lost, num_lost / rate_hz, self.num_dropped)
            items.append(Gap(num_lost))
        error_s = (time - self._dated[1]).total_seconds() - (block.position - self._dated[0]) / rate_hz
        if self._next_position is None or abs(error_s) > _MOST_TIME_ERROR_S:
            self._dated = block.position, time
            items.append(replace(self.tuning, time=time))
        self._next_position = block.position + len(block.samples)
        return [*items, block.samples]

    @abstractmethod
    def _keep_streaming(self) -> None:
        """Start the stream, unless it runs."""

    @abstractmethod
    def _why_silent(self) -> str: ...
