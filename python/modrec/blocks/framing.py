"""The Frame Slicer and IF Imager blocks."""

from typing import Any

import numpy as np

from modrec.blocks.streams import Stage, signature
from modrec.frontend.imager import Imager, ImagerSettings
from modrec.frontend.slicer import Slicer, SlicerSettings


class frame_slicer(Stage):
    """Cuts a complex or a `real` stream into vectors. Takes the keys of `SlicerSettings`."""

    def __init__(self, real: bool = False, **keys: Any) -> None:
        settings, sample = SlicerSettings.of(**keys), np.dtype(np.float32 if real else np.complex64)
        super().__init__("modrec_frame_slicer", sample, np.dtype((sample, (settings.length,))), Slicer(settings).push)


class if_imager(Stage):
    """Turns frames of complex baseband, or of `real` IF, into images. Takes the keys of `ImagerSettings`."""

    def __init__(self, real: bool = False, **keys: Any) -> None:
        settings = ImagerSettings.of(**keys)
        frame = np.dtype((np.float32 if real else np.complex64, (settings.form.size,)))
        super().__init__("modrec_if_imager", frame, signature(settings.form), Imager(settings).push)
