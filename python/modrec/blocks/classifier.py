"""The Modulation Classifier block."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import pmt

from gnuradio import gr
from modrec.blocks.base import Guarded
from modrec.blocks.messages import RESULTS_PORT, to_message, tuning_of
from modrec.inference.engine import Engine
from modrec.inference.model import Model
from modrec.inference.worker import Worker
from modrec.records.result import Result
from modrec.records.tuning import Tuning

_BUFFER_ITEMS = 1 << 17


class _Publisher(Guarded, gr.basic_block):
    """Sends the results. A stream block cannot: its subscribers are told to finish before its `stop` runs."""

    def __init__(self) -> None:
        super().__init__(name="modrec_publisher", in_sig=None, out_sig=None)
        self._port = pmt.intern(RESULTS_PORT)
        self.message_port_register_out(self._port)

    def publish(self, result: Result) -> None:
        self.message_port_pub(self._port, to_message(result))

    def close(self) -> None:
        self.to_basic_block()._post(pmt.intern("system"), pmt.cons(pmt.intern("done"), pmt.from_long(1)))


class _Sink(Guarded, gr.sync_block):
    def __init__(
        self, engine: Engine, overload: str, on_result: Callable[[Result], None], on_end: Callable[[], None]
    ) -> None:
        super().__init__(name="modrec_classifier", in_sig=[np.complex64], out_sig=None)
        self.worker = Worker(engine, on_result, self.fail, overload)
        self._on_end, self._is_live, self._needs_time = on_end, overload == "drop", False
        # Set while buffers are allocated, this enlarges ours; left set, it would lose the end of a file.
        self.set_output_multiple(_BUFFER_ITEMS)

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._needs_time = self._is_live
        self.worker.start()
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        samples, first, used = input_items[0], self.nitems_read(0), 0
        if self._needs_time:  # the host's clock serves until a tag gives the radio's
            self._needs_time = False
            self.worker.retune(Tuning(time=datetime.now(UTC)))
        for tag in sorted(self.get_tags_in_window(0, 0, len(samples)), key=lambda tag: tag.offset):
            if tuning := tuning_of(tag):
                self.worker.push(samples[used : tag.offset - first])
                self.worker.retune(tuning)
                used = tag.offset - first
        self.worker.push(samples[used:])
        return len(samples)

    def stop(self) -> bool:
        try:
            self.worker.stop()
        finally:
            self.set_output_multiple(_BUFFER_ITEMS)
            self._on_end()
        return True


class modulation_classifier(gr.hier_block2):
    """Names every signal in a complex stream, and sends each result from the `results` port.

    Args:
        sample_rate_hz, center_freq_hz: 0 where unknown. The tags `rx_rate` and `rx_freq` override them.
        model: A bundle's folder; by default the shipped model.
        device: `auto`, `cpu` or `cuda`.
        overload: `wait` loses nothing. `drop` is for a radio, and also times results by the host's clock.
        print_results: Also print a line for each result.
    """

    def __init__(
        self,
        sample_rate_hz: float = 0,
        center_freq_hz: float = 0,
        model: str = "",
        device: str = "auto",
        overload: str = "wait",
        print_results: bool = False,
    ) -> None:
        super().__init__(
            "modrec_modulation_classifier", gr.io_signature(1, 1, gr.sizeof_gr_complex), gr.io_signature(0, 0, 0)
        )
        engine = Engine(float(sample_rate_hz) or None, float(center_freq_hz) or None, model=Model(model, device))
        engine.reserve()
        print(f"modrec: {engine.model}", file=sys.stderr)
        self._prints = print_results
        self._publisher = _Publisher()
        self._sink = _Sink(engine, overload, self._report, self._publisher.close)
        self.message_port_register_hier_out(RESULTS_PORT)
        self.connect(self, self._sink)
        self.msg_connect(self._publisher, RESULTS_PORT, self, RESULTS_PORT)

    @property
    def error(self) -> Exception | None:
        """What ended the block early, if anything did."""
        return self._sink.error

    @property
    def num_dropped(self) -> int:
        return self._sink.worker.num_dropped

    def set_sample_rate_hz(self, sample_rate_hz: float) -> None:
        self._sink.worker.retune(Tuning(sample_rate_hz=float(sample_rate_hz) or None))

    def set_center_freq_hz(self, center_freq_hz: float) -> None:
        self._sink.worker.retune(Tuning(center_freq_hz=float(center_freq_hz) or None))

    def _report(self, result: Result) -> None:
        self._publisher.publish(result)
        if self._prints:
            print(result, flush=True)
