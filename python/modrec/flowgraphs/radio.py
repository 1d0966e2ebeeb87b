"""A Soapy radio as a stream of arrays."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from gnuradio import gr
from modrec.blocks.base import Guarded
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

_PATIENCE_S = 10
_USUAL = Tuning(2.4e6, 433.92e6)


class _Tap(Guarded, gr.sync_block):
    """Drops what nobody is reading, as while a person types."""

    def __init__(self) -> None:
        super().__init__(name="modrec_tap", in_sig=[np.complex64], out_sig=None)
        self.chunks: queue.Queue[np.ndarray] = queue.Queue(2048)

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if not self.chunks.full():
            self.chunks.put(input_items[0].copy())
        return len(input_items[0])


class SoapyRadio:
    """`device` is Soapy's, such as `driver=rtlsdr`, or a block that has the methods of its source."""

    def __init__(self, device: Any, tuning: Tuning) -> None:
        from gnuradio import soapy

        self._device, self._tap, self.tuning = device, _Tap(), Tuning()
        with self._explained():
            self._source = soapy.source(device, "fc32", 1, "", "", [""], [""]) if isinstance(device, str) else device
        self.tune(_USUAL.overridden(tuning))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, ValueError) as error:
            raise ModrecError(f"the radio {self._device!r}: {error}") from error

    def tune(self, tuning: Tuning) -> None:
        with self._explained():
            if tuning.sample_rate_hz and tuning.sample_rate_hz != self.tuning.sample_rate_hz:
                self._source.set_sample_rate(0, tuning.sample_rate_hz)
            if tuning.center_freq_hz:
                self._source.set_frequency(0, tuning.center_freq_hz)
            self.tuning = Tuning(self._source.get_sample_rate(0), self._source.get_frequency(0))
        with suppress(queue.Empty):
            for _ in range(self._tap.chunks.qsize()):
                self._tap.chunks.get_nowait()

    def set_gain(self, gain_db: float | None) -> None:
        with self._explained():
            if self._source.has_gain_mode(0):
                self._source.set_gain_mode(0, gain_db is None)
            if gain_db is not None:
                self._source.set_gain(0, gain_db)

    def chunks(self) -> Iterator[np.ndarray]:
        graph = gr.top_block()
        graph.connect(self._source, self._tap)
        graph.start()
        try:
            while True:
                yield self._tap.chunks.get(timeout=_PATIENCE_S)
        except queue.Empty as error:
            raise ModrecError(f"the radio has sent nothing for {_PATIENCE_S} seconds") from error
        finally:
            graph.stop()
            graph.wait()
