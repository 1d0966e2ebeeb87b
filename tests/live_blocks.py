"""Blocks that let a test feed a running flowgraph, and wait for its results."""

import queue
import threading
from contextlib import suppress

import numpy as np
import pmt

from gnuradio import gr
from modrec.blocks.base import WORK_DONE, Guarded
from modrec.blocks.messages import from_message

PATIENCE_S = 60


class Feeder(Guarded, gr.sync_block):
    def __init__(self):
        super().__init__(name="feeder", in_sig=None, out_sig=[np.complex64])
        self._parts = queue.SimpleQueue()
        self.set_blkd_input_timer_value(1)

    def send(self, samples, retune_hz=None):
        """With `retune_hz`, one more sample follows, which is tagged with it."""
        for start in range(0, len(samples), 4096):
            self._parts.put((samples[start : start + 4096], None))
        if retune_hz:
            self._parts.put((np.zeros(1), retune_hz))

    def end(self):
        self._parts.put((None, None))

    def work(self, input_items, output_items):
        with suppress(queue.Empty):
            if len(output_items[0]) >= 4096:
                samples, retune_hz = self._parts.get_nowait()
                if samples is None:
                    return WORK_DONE
                if retune_hz:
                    self.add_item_tag(0, self.nitems_written(0), pmt.intern("rx_freq"), pmt.from_double(retune_hz))
                output_items[0][: len(samples)] = samples
                return len(samples)
        return 0


class Listener(Guarded, gr.basic_block):
    """Like a stock block, it ends when it is first told to."""

    def __init__(self):
        super().__init__(name="listener", in_sig=None, out_sig=None)
        self._results = queue.SimpleQueue()
        self.message_port_register_in(pmt.intern("results"))
        self.set_msg_handler(pmt.intern("results"), self.handle)

    def handle(self, message):
        self._results.put(from_message(message))

    def next(self):
        return self._results.get(timeout=PATIENCE_S)


def wait_until(condition):
    """For what a stock block offers no event for."""
    for _ in range(100 * PATIENCE_S):
        if condition():
            return
        threading.Event().wait(0.01)
    raise TimeoutError
