"""Names the modulation of every signal in a radio band. docs/python.md describes the API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from modrec.records.errors import ModrecError
from modrec.records.result import Result
from modrec.records.tuning import Tuning

if TYPE_CHECKING:
    from modrec.inference.api import classify, classify_file
    from modrec.inference.engine import Engine
    from modrec.inference.model import Model

__all__ = ["Engine", "Model", "ModrecError", "Result", "Tuning", "classify", "classify_file"]

_LAZY = {"classify": "api", "classify_file": "api", "Engine": "engine", "Model": "model"}


def __getattr__(name: str) -> Any:
    """Import torch only when something needs it."""
    if name not in _LAZY:
        raise AttributeError(f"module 'modrec' has no attribute {name!r}")
    return getattr(import_module(f"modrec.inference.{_LAZY[name]}"), name)
