"""The window of `modrec monitor`: the monitor on a radio, a recording or a pipe, with no flowgraph to draw."""

import logging
import threading
from collections.abc import Callable, Iterator
from typing import Any

from PyQt5.QtCore import QSignalBlocker, pyqtSignal
from PyQt5.QtWidgets import QDoubleSpinBox, QHBoxLayout, QLabel, QVBoxLayout, QWidget

from modrec.gui.monitor import Monitor
from modrec.gui.watch import SPAN_S, Watch
from modrec.inference.model import Model
from modrec.io.pipe import Pipe
from modrec.io.recording import Recording
from modrec.learner.client import Address
from modrec.radios.radio import Radio
from modrec.radios.streams import feed, paced, read_ahead
from modrec.records.errors import ModrecError
from modrec.records.radio import Item
from modrec.records.seconds import samples_in_a_second
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

_LOWEST_GAIN_DB = -1  # which stands for automatic
_PIPE_SPEED = 1.02  # a piped file plays at about its own rate, and a piped radio with a fast clock is not held back


class Receiver(QWidget):
    """Whoever opened a radio closes it, after the window."""

    _refused = pyqtSignal(object)

    def __init__(self, source: Radio | Recording | Pipe, model: Model, address: Address) -> None:
        super().__init__(windowTitle="modrec monitor")
        self._source, self._closing = source, threading.Event()
        self._wanted, self._gain_db = source.tuning, source.gain_db if isinstance(source, Radio) else None
        span_s, rate_hz = SPAN_S, source.tuning.sample_rate_hz
        if isinstance(source, Recording):
            span_s = min(span_s, 1.02 * source.num_samples / samples_in_a_second(rate_hz))
        self._watch, column = Watch(rate_hz, source.tuning.center_freq_hz, model, span_s), QVBoxLayout(self)
        self.monitor = Monitor(self._watch, address, lambda: source.num_dropped if isinstance(source, Radio) else 0)
        column.setContentsMargins(0, 0, 0, 0)
        if isinstance(source, Radio):
            column.addLayout(self._controls(source.tuning))
            self.monitor.lessons.news = source.settings
            self._refused.connect(self._show_tuning)
        column.addWidget(self.monitor)
        self.resize(1280, 720)
        self._thread = threading.Thread(target=self._feed, name="modrec-receiver", daemon=True)
        self._thread.start()

    def _controls(self, tuning: Tuning) -> QHBoxLayout:
        def box(name: str, value: float, on_change: Callable[[], None], **properties: Any) -> QDoubleSpinBox:
            own = QDoubleSpinBox(keyboardTracking=False, **properties)
            own.setValue(value)
            own.valueChanged.connect(on_change)
            row.addWidget(QLabel(name))
            row.addWidget(own)
            return own

        row = QHBoxLayout()
        row.setContentsMargins(10, 6, 10, 0)
        self.frequency = box(
            "Frequency",
            (tuning.center_freq_hz or 0) / 1e6,
            self._tuning_changed,
            decimals=6,
            minimum=1e-3,
            maximum=1e5,
            singleStep=0.1,
            suffix=" MHz",
        )
        self.rate = box(
            "Rate",
            (tuning.sample_rate_hz or 0) / 1e6,
            self._tuning_changed,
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
            self._gain_changed,
            decimals=0,
            minimum=_LOWEST_GAIN_DB,
            maximum=120,
            suffix=" dB",
            specialValueText="automatic",
        )
        row.addStretch()
        return row

    def _tuning_changed(self) -> None:
        self._wanted = Tuning(round(1e6 * self.rate.value()), round(1e6 * self.frequency.value()))

    def _gain_changed(self) -> None:
        self._gain_db = None if self.gain.value() == _LOWEST_GAIN_DB else self.gain.value()

    def _show_tuning(self, asked: Tuning) -> None:
        """Put back a frequency that the radio refused. The rate stays as asked, so that its arrows can cross a gap."""
        if asked == self._wanted:
            with QSignalBlocker(self.frequency):
                self.frequency.setValue((self._source.tuning.center_freq_hz or 0) / 1e6)

    def _from_radio(self, radio: Radio) -> Iterator[Item]:
        """Only this thread touches the radio."""
        asked, gain_db = radio.tuning, radio.gain_db
        for item in radio.read():
            yield item
            if (asked, gain_db) == (self._wanted, self._gain_db):
                continue
            try:
                if gain_db != self._gain_db:
                    radio.set_gain(gain_db := self._gain_db)
                if asked != self._wanted:
                    radio.tune(asked := self._wanted)
                self.monitor.lessons.news = radio.settings
            except ModrecError as error:
                self.monitor.lessons.news = str(error)
                self._refused.emit(asked)

    def _items(self) -> Iterator[Item]:
        source = self._source
        if isinstance(source, Radio):
            return self._from_radio(source) if source.is_live else paced(self._from_radio(source))
        if isinstance(source, Pipe):
            return paced(read_ahead(source.read(), self._closing), _PIPE_SPEED)
        return paced(source.read())

    def _feed(self) -> None:
        try:
            try:
                for item in self._items():
                    if self._closing.is_set():
                        return
                    feed(self._watch, item)
            finally:
                if not self._closing.is_set():
                    self._watch.finish()
            self.monitor.lessons.news = f"The {'stream' if isinstance(self._source, Pipe) else 'recording'} has ended."
        except Exception as error:  # the window stays, with what was heard
            self.monitor.lessons.news = f"Stopped: {error}"
            log.error("%s", error, exc_info=not isinstance(error, ModrecError | OSError))

    def closeEvent(self, event: Any) -> None:
        self._closing.set()
        self._thread.join()
        self.monitor.finish()
        event.accept()
