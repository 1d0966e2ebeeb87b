"""A Soapy radio as a stream of arrays."""

import logging
import queue
from collections.abc import Iterator
from typing import Any

import numpy as np

from gnuradio import gr
from modrec.blocks.base import Guarded
from modrec.records.errors import ModrecError
from modrec.records.tuning import Tuning

log = logging.getLogger(__name__)

_PATIENCE_S = 10


class _Tap(Guarded, gr.sync_block):
    """Drops what nobody is reading, as while a person types."""

    def __init__(self) -> None:
        super().__init__(name="modrec_tap", in_sig=[np.complex64], out_sig=None)
        self.chunks: queue.Queue[np.ndarray] = queue.Queue(2048)

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        if not self.chunks.full():
            self.chunks.put(input_items[0].copy())
        return len(input_items[0])


def tapped(source: Any, tuning: Tuning) -> Iterator[Tuning | np.ndarray]:
    graph, tap = gr.top_block(), _Tap()
    graph.connect(source, tap)
    yield tuning
    graph.start()
    try:
        while True:
            yield tap.chunks.get(timeout=_PATIENCE_S)
    except queue.Empty as error:
        raise ModrecError(f"the radio has sent nothing for {_PATIENCE_S} seconds") from error
    finally:
        graph.stop()
        graph.wait()


def soapy_source(device: str, tuning: Tuning, gain_db: float | None) -> Any:
    """`device` is Soapy's, such as `driver=rtlsdr`. With no gain, the radio sets its own."""
    from gnuradio import soapy

    if not tuning.sample_rate_hz or not tuning.center_freq_hz:
        raise ModrecError("a radio needs --rate and --center")
    try:
        source = soapy.source(device, "fc32", 1, "", "", [""], [""])
        source.set_sample_rate(0, tuning.sample_rate_hz)
        source.set_frequency(0, tuning.center_freq_hz)
        if source.has_gain_mode(0):
            source.set_gain_mode(0, gain_db is None)
        if gain_db is not None:
            source.set_gain(0, gain_db)
    except (RuntimeError, ValueError) as error:
        raise ModrecError(f"the radio {device!r}: {error}") from error
    return source
