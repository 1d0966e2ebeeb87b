"""The window of `modrec monitor`: the monitor on a radio or a recording, with no flowgraph to draw."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

import numpy as np
from PyQt5.QtWidgets import QDoubleSpinBox, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from modrec.frontend.wideband import samples_in_a_second
from modrec.gui.monitor import Monitor
from modrec.gui.watch import SPAN_S, Watch
from modrec.inference.model import Model
from modrec.inference.worker import Worker
from modrec.io.recording import Recording
from modrec.learner.client import Address
from modrec.records.errors import ModrecError
from modrec.records.radio import SETTLE_S, Radio
from modrec.records.tuning import Tuning

_LOWEST_GAIN_DB = -1  # which stands for automatic


class Receiver(QWidget):
    """With `paced`, the source is slowed to its own rate, as a recording or the simulator needs."""

    def __init__(
        self, source: Radio | Recording, model: Model, address: Address, paced: bool, gain_db: float | None = None
    ) -> None:
        super().__init__(windowTitle="modrec monitor")
        self._source, self._is_paced, self._closing = source, paced, threading.Event()
        self._wanted, self._gain_db = source.tuning, gain_db
        span_s, rate_hz = SPAN_S, source.tuning.sample_rate_hz
        if isinstance(source, Recording):
            span_s = min(span_s, 1.02 * source.num_samples / samples_in_a_second(rate_hz))
        watch = Watch(rate_hz, source.tuning.center_freq_hz, model, span_s)
        self._worker = Worker(watch, lambda _: None, self._fail, "wait" if paced else "drop")
        self.monitor, column = Monitor(watch, address, lambda: self._worker.num_dropped), QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        if not isinstance(source, Recording):
            column.addLayout(self._controls(source.tuning))
        column.addWidget(self.monitor)
        self.resize(1280, 720)
        self._worker.start()
        self._thread = threading.Thread(target=self._feed, name="modrec-receiver", daemon=True)
        self._thread.start()

    def _controls(self, tuning: Tuning) -> QHBoxLayout:
        def box(name: str, value: float, **properties: Any) -> QDoubleSpinBox:
            own = QDoubleSpinBox(keyboardTracking=False, **properties)
            own.setValue(value)
            own.valueChanged.connect(self._changed)
            row.addWidget(QLabel(name))
            row.addWidget(own)
            return own

        row = QHBoxLayout()
        row.setContentsMargins(10, 6, 10, 0)
        self.frequency = box(
            "Frequency",
            (tuning.center_freq_hz or 0) / 1e6,
            decimals=6,
            minimum=1e-3,
            maximum=1e5,
            singleStep=0.1,
            suffix=" MHz",
        )
        self.rate = box(
            "Rate",
            (tuning.sample_rate_hz or 0) / 1e6,
            decimals=6,
            minimum=0.01,
            maximum=250,
            singleStep=0.2,
            suffix=" MS/s",
        )
        gain_db = _LOWEST_GAIN_DB if self._gain_db is None else self._gain_db
        self.gain = box(
            "Gain",
            gain_db,
            decimals=0,
            minimum=_LOWEST_GAIN_DB,
            maximum=100,
            suffix=" dB",
            specialValueText="automatic",
        )
        row.addStretch()
        return row

    def _changed(self) -> None:
        self._wanted = Tuning(round(1e6 * self.rate.value()), round(1e6 * self.frequency.value()))
        self._gain_db = None if self.gain.value() == _LOWEST_GAIN_DB else self.gain.value()

    def _from_radio(self, radio: Radio) -> Iterator[Tuning | np.ndarray]:
        """Only this thread touches the radio. What it sends while it settles is left out."""
        asked, gain_db, skip = self._wanted, self._gain_db, 0
        yield Tuning(time=datetime.now(UTC))
        with closing(radio.chunks()) as chunks:  # type: ignore[type-var]
            for chunk in chunks:
                if skip <= 0:
                    yield chunk
                skip -= len(chunk)
                try:
                    if gain_db != self._gain_db:
                        radio.set_gain(gain_db := self._gain_db)
                    if asked != self._wanted:
                        radio.tune(asked := self._wanted)
                        skip = int(SETTLE_S * (radio.tuning.sample_rate_hz or 0))
                        yield radio.tuning.overridden(Tuning(time=datetime.now(UTC)))
                except ModrecError as error:
                    self.monitor.lessons.news = str(error)

    def _feed(self) -> None:
        source, due = self._source, time.monotonic()
        rate_hz = samples_in_a_second(source.tuning.sample_rate_hz)
        try:
            with closing(source.read() if isinstance(source, Recording) else self._from_radio(source)) as items:  # type: ignore[type-var]
                for item in items:
                    if isinstance(item, Tuning):
                        rate_hz = samples_in_a_second(item.sample_rate_hz or rate_hz)
                        self._worker.retune(item)
                        continue
                    for part in np.array_split(item, 1 + int(20 * len(item) / rate_hz)):
                        self._worker.push(part)
                        due = max(due + len(part) / rate_hz, time.monotonic() - 0.5)
                        if self._closing.wait(due - time.monotonic() if self._is_paced else 0):
                            return
            self.monitor.lessons.news = "The recording has ended."
        except (ModrecError, OSError) as error:
            self._fail(error)
        finally:
            self._worker.stop()

    def _fail(self, error: Exception) -> None:
        self.monitor.lessons.news = f"Stopped: {error}"

    def closeEvent(self, event: Any) -> None:
        self._closing.set()
        self._thread.join()
        self.monitor.finish()
        event.accept()
