"""What the tracker hands on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from modrec.inference.classification import Classification
from modrec.inference.decisions import Decision

if TYPE_CHECKING:
    from modrec.inference.routing import Piece


@dataclass(frozen=True)
class TrackReport:
    """One classified detection, with its track's decision."""

    track: int
    classification: Classification
    decision: Decision
    model: str
    system: str | None = None
    piece: "Piece | None" = None  # its samples, where it is routed
