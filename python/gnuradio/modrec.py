"""The gr-modrec blocks, where GNU Radio users look for them."""

from modrec.blocks.classifier import modulation_classifier

__all__ = ["modulation_classifier"]
