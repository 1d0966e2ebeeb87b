"""The Capture Sink block."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pmt

from gnuradio import gr
from modrec.blocks.base import Guarded
from modrec.blocks.tags import arrived, tuning_of
from modrec.learner.client import Address
from modrec.learner.recorder import Order, Recorder
from modrec.learner.sender import Sender
from modrec.models.bundle import Bundle
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM

log = logging.getLogger(__name__)

CONTROL_PORT, STATUS_PORT = "control", "status"


class capture_sink(Guarded, gr.sync_block):
    """On a trigger, records what follows and teaches it. Other arguments are the keys of `Order`.

    Args:
        model: The classifier's base model. For frames or images, connect the stream that the slicer takes.
        trigger: Record as soon as it starts.
        learner, key: A remote learner. By default it is this machine's, which is started if need be.
    """

    def __init__(
        self, model: str = "", real: bool = False, trigger: bool = False, learner: str = "", key: str = "", **keys: Any
    ) -> None:
        self._order, self._address = Order.of(**keys), Address.of(learner, key)
        self._line = self._address.store.line(Bundle.open(model))
        super().__init__(name="modrec_capture_sink", in_sig=[np.float32 if real else np.complex64], out_sig=None)
        self._recorder: Recorder | None = None
        self._is_pressed = self._is_triggered = bool(trigger)
        self.message_port_register_in(pmt.intern(CONTROL_PORT))
        self.message_port_register_out(pmt.intern(STATUS_PORT))
        self.set_msg_handler(pmt.intern(CONTROL_PORT), self.handle)

    def change(self, **keys: Any) -> None:
        """Set what the next trigger records. A wrong value is reported, and ignored."""
        try:
            self._order = self._order.changed(**keys)
        except ModrecError as error:
            self._tell(f"The setting is ignored: {error}")

    def set_trigger(self, is_pressed: bool) -> None:
        """Record when this turns true, as a push button's variable does."""
        self._is_triggered |= bool(is_pressed) and not self._is_pressed
        self._is_pressed = bool(is_pressed)

    def handle(self, message: Any) -> None:
        """Take a dictionary or one pair, of settings and `trigger`."""
        keys = pmt.to_python(message)
        if isinstance(keys, tuple) and len(keys) == 2 and isinstance(keys[0], str):
            keys = dict([keys])
        if not isinstance(keys, dict) or not all(isinstance(key, str) for key in keys):
            self._tell("The message is ignored: it must be a dictionary, or a pair such as (label . text).")
            return
        is_trigger, before = keys.pop("trigger", False), self._order
        self.change(**{key: bytes(value) if isinstance(value, np.ndarray) else value for key, value in keys.items()})
        self._is_triggered |= bool(is_trigger) and self._order is not before

    def start(self) -> bool:
        self._sender, self._pool = Sender(self._address, self._line, self._tell), ThreadPoolExecutor(1)
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        samples = input_items[0]
        for mark in arrived(self, samples, 0, only_retunes=True).marks:
            if (tuning := tuning_of(mark)) and not tuning.time:
                before = self._order
                self.change(**{key: value for key, value in vars(tuning).items() if value is not None})
                if self._order != before:  # a recording may not span a retune, so it begins again
                    self._is_triggered, self._recorder = self._is_triggered or bool(self._recorder), None
                    samples = input_items[0][mark.offset :]
        if self._is_triggered and not self._recorder:
            self._is_triggered = False
            try:
                self._recorder = Recorder(self._order, self._line.base.manifest.form == STREAM)
                self._tell(f"Capturing {self._recorder.about.label}.")
            except ModrecError as error:
                self._tell(f"Nothing is captured: {error}")
        if self._recorder and self._recorder.push(samples):
            self._send()
        return len(input_items[0])

    def stop(self) -> bool:
        if self._recorder:
            self._send()
        self._pool.shutdown()
        self._sender.close()
        return True

    def _send(self) -> None:
        def send(recorder: Recorder) -> None:
            try:
                self._sender.send([recorder.capture()])
            except (ModrecError, OSError) as error:
                self._tell(f"The capture is lost: {error}")

        assert self._recorder
        self._pool.submit(send, self._recorder)
        self._recorder = None

    def _tell(self, text: str) -> None:
        print(f"modrec: {text}", flush=True)
        message = pmt.cons(pmt.intern(STATUS_PORT), pmt.to_pmt(np.frombuffer(text.encode(), np.uint8)))
        self.message_port_pub(pmt.intern(STATUS_PORT), message)
