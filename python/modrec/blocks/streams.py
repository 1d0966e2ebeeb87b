"""Base classes that put the core's streams of chunks into a flowgraph."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gnuradio import gr
from modrec.blocks.base import WORK_DONE, Guarded
from modrec.blocks.tags import add_tag, arrived
from modrec.records import marks
from modrec.records.forms import STREAM, Form
from modrec.records.marks import Chunk, Follower, Mark

_BUFFER_BYTES = 1 << 20  # GNU Radio's default would make each call of Python cover a sixteenth of this
_STANDING = (*marks.CONDITIONS, *marks.SETTINGS, marks.OCCUPANCY, marks.HOP, marks.RX_RATE, marks.RX_FREQ)


def signature(form: Form) -> np.dtype:
    return np.dtype(form.dtype if form == STREAM else (form.dtype, (form.size,)))


class _Outbox:
    """Holds one chunk, and hands it out as the scheduler makes room."""

    def __init__(self, block: Any, item: np.dtype) -> None:
        self._block, self._items, self._position = block, np.empty(0), 0
        self._marks: deque[Mark] = deque()
        self._follower, self._is_resuming = Follower(math.prod(item.shape)), False
        block.set_min_output_buffer(0, max(_BUFFER_BYTES // item.itemsize, 8))

    def __bool__(self) -> bool:
        return bool(len(self._items))

    def fill(self, chunk: Chunk) -> None:
        self._items, self._position, self._marks = chunk.items, chunk.start, deque(chunk.marks)

    def resume(self) -> None:
        """GNU Radio empties its buffers at a restart. So tell the readers again which tags hold, and where we are."""
        self._is_resuming = self._follower.position > 0

    def send(self, room: np.ndarray) -> int:
        count, shift = min(len(room), len(self._items)), self._block.nitems_written(0) - self._position
        room[:count] = self._items[:count].reshape(room[:count].shape)
        due = []
        while self._marks and self._marks[0].offset < self._position + count:
            due.append(self._marks.popleft())
        for run in self._follower.runs(Chunk(self._position, self._items[:count], due)):
            if self._is_resuming:
                again = {key: run.state[key] for key in _STANDING if key in run.state}
                again[marks.RESUMED_AT], self._is_resuming = run.sample_start, False
                fresh = {mark.key for mark in run.marks}
                due = [Mark(self._position, key, value) for key, value in again.items() if key not in fresh] + due
        for mark in due:
            add_tag(self._block, mark, shift)
        self._items, self._position = self._items[count:], self._position + count
        return count


class Source(Guarded, gr.sync_block):
    def __init__(self, name: str, item: np.dtype, chunks: Iterator[Chunk]) -> None:
        super().__init__(name=name, in_sig=None, out_sig=[item])
        self._chunks, self._outbox = chunks, _Outbox(self, item)

    def start(self) -> bool:
        self._outbox.resume()
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if not self._outbox:
            if (chunk := next(self._chunks, None)) is None:
                return WORK_DONE
            self._outbox.fill(chunk)
        return self._outbox.send(output_items[0])


class Stage(Guarded, gr.basic_block):
    """`push` may return any number of items, but none that share memory with its input."""

    def __init__(self, name: str, item_in: np.dtype, item_out: np.dtype, push: Callable[[Chunk], Chunk]) -> None:
        super().__init__(name=name, in_sig=[item_in], out_sig=[item_out])
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._push, self._outbox, self._position = push, _Outbox(self, item_out), 0
        # While buffers are allocated, seeming to decimate enlarges that of whichever block feeds this one.
        self._decimation = max(_BUFFER_BYTES // item_in.itemsize, 1)
        self.set_relative_rate(1 / self._decimation)

    def start(self) -> bool:
        self.set_relative_rate(1.0)
        self._outbox.resume()
        return True

    def stop(self) -> bool:
        self.set_relative_rate(1 / self._decimation)
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [0 if self._outbox else 1]  # what is still held must go out after the input has ended

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if not self._outbox:
            chunk = arrived(self, input_items[0], self._position)
            self._outbox.fill(self._push(chunk))
            self._position = chunk.stop
            self.consume(0, len(chunk.items))
        return self._outbox.send(output_items[0])
