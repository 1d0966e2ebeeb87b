"""The Monitor and Image View blocks. Each has a Qt `widget`."""

from typing import Any

import numpy as np

from gnuradio import gr
from modrec.blocks.base import Guarded
from modrec.blocks.classifier import modulation_classifier
from modrec.blocks.streams import signature
from modrec.gui.image import ImageView
from modrec.gui.monitor import Monitor
from modrec.gui.watch import Watch
from modrec.learner.client import Address
from modrec.records.forms import Form


class monitor(modulation_classifier):
    """A Modulation Classifier for a stream, with a window on it. It takes the same arguments."""

    _engine_type = Watch

    def __init__(
        self, sample_rate_hz: float = 0, center_freq_hz: float = 0, learner: str = "", key: str = "", **keys: Any
    ) -> None:
        super().__init__(sample_rate_hz, center_freq_hz, input="stream", learner=learner, key=key, **keys)
        assert isinstance(self._engine, Watch)
        self.widget = Monitor(self._engine, Address.of(learner, key), lambda: self.num_dropped)


class image_view(Guarded, gr.sync_block):
    def __init__(self, height: int = 32, width: int = 32) -> None:
        self._form = Form("images", (int(height), int(width)))
        super().__init__(name="modrec_image_view", in_sig=[signature(self._form)], out_sig=None)
        self.widget = ImageView()

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        self.widget.latest = input_items[0][-1].reshape(self._form.shape).copy()
        return len(input_items[0])
