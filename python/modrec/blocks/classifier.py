"""The Modulation Classifier block."""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from gnuradio import gr
from modrec.blocks.base import Guarded, has_ended
from modrec.blocks.messages import RESULTS_PORT, SIGNALS_PORT
from modrec.blocks.ports import Publisher
from modrec.blocks.streams import signature
from modrec.blocks.tags import arrived, tuning_of
from modrec.inference.engine import Engine
from modrec.inference.model import Model
from modrec.inference.worker import Worker
from modrec.learner.client import Address
from modrec.learner.mirror import Mirror
from modrec.models.bundle import SHIPPED, SHIPPED_FOR
from modrec.records.forms import STREAM, Form, Kind
from modrec.records.marks import RX_TIME_SAMPLE, Follower
from modrec.records.result import Result
from modrec.records.tuning import HostAnchor, Tuning

_BUFFER_SAMPLES = 1 << 18


class _Sink(Guarded, gr.sync_block):
    def __init__(
        self,
        engine: Engine,
        overload: str,
        on_results: Callable[[list[Result]], None],
        publisher: Publisher,
        start_mirror: Callable[[], Mirror] | None,
    ) -> None:
        self._form = engine.model.form
        super().__init__(name="modrec_classifier", in_sig=[signature(self._form)], out_sig=None)
        self.worker = Worker(engine, on_results, self.fail, overload)
        self._publisher, self._is_live, self._needs_time = publisher, overload == "drop", False
        publisher.on_interrupt = self.worker.hurry  # the only sign of a stop that comes after the stream has ended
        self._start_mirror = start_mirror
        self._mirror: Mirror | None = None
        self._follower, self._position = Follower(self._form.size), 0
        # Set while buffers are allocated, this enlarges ours; left set, it would lose the end of a file.
        self._multiple = max(_BUFFER_SAMPLES // self._form.size, 1)
        self.set_output_multiple(self._multiple)

    def start(self) -> bool:
        self.set_output_multiple(1)
        self._needs_time, self._anchor = self._is_live, HostAnchor()  # a radio's count may have paused meanwhile
        self._publisher.open()
        self.worker.start()
        self._mirror = self._start_mirror() if self._start_mirror else None
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        chunk = arrived(self, input_items[0], self._position, only_retunes=(is_stream := self._form == STREAM))
        self._position, items, starts = chunk.stop, list[np.ndarray](), list[np.ndarray]()

        def flush() -> None:
            if items:
                joined = np.concatenate(items) if len(items) > 1 else items[0]
                self.worker.push(joined.reshape(-1, *self._form.shape), None if is_stream else np.concatenate(starts))
                del items[:], starts[:]

        expected = self._follower.position
        for run in self._follower.runs(chunk):
            if is_stream and run.sample_start > expected:
                flush()
                self.worker.skip(run.sample_start - expected)
            expected = self._follower.position
            if self._needs_time:  # the host's clock serves until a tag gives the radio's
                self._needs_time = False
                self.worker.retune(Tuning(time=datetime.now(UTC)), None if is_stream else run.sample_start)
            for tuning in filter(None, map(tuning_of, run.marks)):
                flush()
                position = run.state.get(RX_TIME_SAMPLE, run.sample_start) if tuning.time else run.sample_start
                self.worker.retune(self._anchor.absolute(tuning), None if is_stream else position)
            items.append(run.items)
            starts.append(np.empty(0) if is_stream else run.starts)
        flush()
        return len(chunk.items)

    def stop(self) -> bool:
        try:
            self.worker.stop(completely=has_ended(self))
        finally:
            self.set_output_multiple(self._multiple)
            self._publisher.close(has_ended(self))
            if self._mirror:
                self._mirror.close()
        return True


class modulation_classifier(gr.hier_block2):
    """Names every signal in a complex stream, or every frame or image, and sends each result from the `results` port.

    Args:
        sample_rate_hz, center_freq_hz: 0 where unknown. The tags `rx_rate` and `rx_freq` override them.
        model: A bundle's folder; by default the shipped model for the input.
        device: `auto`, `cpu` or `cuda`.
        overload: `wait` loses nothing. `drop` is for a radio, and also times results by the host's clock.
        print_results: Also print a line for each result.
        input: `stream`, `frames` of `length` samples, or `images` of `height` by `width`.
        pinned: A version to keep to, where 0 is the model as it came. With -1 it takes up whatever is taught.
        learner, key: Take versions from a remote learner, in place of this machine's store.
        route: Labels or families, with commas between them, or `all`. Their samples leave the `signals` port as PDUs.
        route_rate_hz: The rate of those; with 0, four times each signal's bandwidth.
    """

    _engine_type: Any = Engine

    def __init__(
        self,
        sample_rate_hz: float = 0,
        center_freq_hz: float = 0,
        model: str = "",
        device: str = "auto",
        overload: str = "wait",
        print_results: bool = False,
        input: Kind = "stream",
        length: int = 128,
        height: int = 32,
        width: int = 32,
        pinned: int = -1,
        learner: str = "",
        key: str = "",
        route: str = "",
        route_rate_hz: float = 0,
    ) -> None:
        form = Form.of(input, length, height, width)
        loaded = Model(model or SHIPPED / SHIPPED_FOR[input], device, None if pinned < 0 else int(pinned), learner)
        mirror = partial(Mirror, Address.of(learner, key), loaded.line) if learner else None
        loaded.bundle.require(form, "the block's input is")
        super().__init__(
            "modrec_modulation_classifier", gr.io_signature(1, 1, signature(form).itemsize), gr.io_signature(0, 0, 0)
        )
        self._publisher = Publisher()
        self._engine = engine = self._engine_type(
            float(sample_rate_hz) or None, float(center_freq_hz) or None, model=loaded
        )
        if names := [name.strip() for name in route.split(",") if name.strip()]:
            engine.route([*names, route.strip()], self._publisher.route, float(route_rate_hz) or None)
            self._publisher.follow_connections(self)
        engine.reserve()
        print(f"modrec: {engine.model}", file=sys.stderr)
        self._prints = print_results
        self._sink = _Sink(engine, overload, self._report, self._publisher, mirror)
        self.connect(self, self._sink)
        for port in (RESULTS_PORT, SIGNALS_PORT):
            self.message_port_register_hier_out(port)
            self.msg_connect(self._publisher, port, self, port)

    @property
    def error(self) -> Exception | None:
        """What ended the block early, if anything did."""
        return self._sink.error

    @property
    def num_samples(self) -> int:
        return self._sink.worker.num_samples

    @property
    def num_processed(self) -> int:
        return self._sink.worker.num_processed

    @property
    def num_dropped(self) -> int:
        return self._sink.worker.num_dropped

    def set_sample_rate_hz(self, sample_rate_hz: float) -> None:
        self._sink.worker.retune(Tuning(sample_rate_hz=float(sample_rate_hz) or None))

    def set_center_freq_hz(self, center_freq_hz: float) -> None:
        self._sink.worker.retune(Tuning(center_freq_hz=float(center_freq_hz) or None))

    def _report(self, results: list[Result]) -> None:
        self._publisher.publish(results)
        if self._prints:
            print("".join(f"{result}\n" for result in results), end="", flush=True)  # one write keeps the lines whole
