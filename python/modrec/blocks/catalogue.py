"""Every block by name. Each is imported when it is first used, so a flowgraph pays only for its own."""

from importlib import import_module
from typing import Any

_MODULES = {
    "capture_sink": "capture",
    "dataset_sink": "datasets",
    "dataset_source": "datasets",
    "fading_channel": "simulation",
    "frame_slicer": "framing",
    "if_imager": "framing",
    "image_view": "views",
    "modulated_source": "simulation",
    "modulation_classifier": "classifier",
    "monitor": "views",
    "result_log": "result_log",
    "scorer": "scorer",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"gr-modrec has no block {name!r}")
    return getattr(import_module(f"modrec.blocks.{_MODULES[name]}"), name)
