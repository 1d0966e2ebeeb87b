"""Radio systems as their standards define them, and randomised relatives of each."""

from modrec.signals.systems.base import Activity, System
from modrec.signals.systems.table import SYSTEMS

__all__ = ["SYSTEMS", "Activity", "System"]
