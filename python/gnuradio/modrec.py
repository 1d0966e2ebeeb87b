"""The gr-modrec blocks, where GNU Radio users look for them."""

from modrec.blocks.catalogue import __all__, __getattr__  # noqa: F401
