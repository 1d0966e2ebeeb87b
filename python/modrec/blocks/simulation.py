"""The Modulated Source and Fading Channel blocks."""

import logging
from typing import Any

import numpy as np

from modrec.blocks.streams import Source, Stage
from modrec.records.errors import ModrecError
from modrec.records.marks import Chunk
from modrec.signals.channel import Channel, ChannelSettings
from modrec.signals.source import SourceSettings, modulated

log = logging.getLogger(__name__)


class modulated_source(Source):
    """Steps through modes or scenes, and tags the truth. Takes the keys of `SourceSettings`."""

    def __init__(self, **keys: Any) -> None:
        settings = SourceSettings.of(**keys)
        item = np.dtype(np.float32 if settings.output == "if" else np.complex64)
        super().__init__("modrec_modulated_source", item, modulated(settings))


class fading_channel(Stage):
    """Fading, offsets and noise. Takes the keys of `ChannelSettings`."""

    def __init__(self, **keys: Any) -> None:
        self.settings = ChannelSettings.of(**keys)
        self._channel = Channel(self.settings)
        super().__init__("modrec_fading_channel", np.dtype(np.complex64), np.dtype(np.complex64), self._received)

    def change(self, **keys: Any) -> None:
        """Change some settings while it runs. A wrong value, which a slider may pass through, is only logged."""
        try:
            self.settings = self.settings.changed_in_a_stream(**keys)
        except ModrecError as error:
            log.error("Fading Channel keeps its settings: %s", error)

    def _received(self, chunk: Chunk) -> Chunk:
        if (settings := self.settings) is not self._channel.settings:
            self._channel.change(settings)
        return self._channel.push(chunk)
