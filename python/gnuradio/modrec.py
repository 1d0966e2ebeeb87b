"""The gr-modrec blocks, where GNU Radio users look for them."""

from modrec.blocks.capture import capture_sink
from modrec.blocks.classifier import modulation_classifier
from modrec.blocks.datasets import dataset_sink, dataset_source
from modrec.blocks.framing import frame_slicer, if_imager
from modrec.blocks.scorer import scorer
from modrec.blocks.simulation import fading_channel, modulated_source

__all__ = [
    "capture_sink",
    "dataset_sink",
    "dataset_source",
    "fading_channel",
    "frame_slicer",
    "if_imager",
    "modulated_source",
    "modulation_classifier",
    "scorer",
]
