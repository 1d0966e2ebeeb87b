"""What a bundle says about itself."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from modrec.frontend.imager import ImagerSettings
from modrec.records.forms import KINDS, STREAM, Form

FORMAT_VERSION = 2  # format 1 lacks the fields that have defaults


class Format(BaseModel):
    format_version: int


class Lessons(BaseModel):
    """What a version in a store was taught, and from which captures.

    Attributes:
        previous: The version that a rollback returns to.
        weights: How much each taught mode counts in the head.
        captures: The ids of those that it has learnt.
        deferred: Those that it cannot learn until the network is adapted.
        consolidated: Those that its network was adapted to.
        num_own: Its first so many embeddings are of the base model's labels, and come from no capture.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    number: int = 0
    previous: int = 0
    change: str = ""
    time: str = ""
    kinds: dict[str, Literal["mode", "system"]] = {}
    weights: dict[str, float] = {}
    captures: list[str] = []
    deferred: list[str] = []
    consolidated: list[str] = []
    num_own: int | None = None

    @property
    def taken(self) -> set[str]:
        return {*self.captures, *self.deferred}


class Description(BaseModel):
    """What the maker of a model knows. docs/model.md explains each field."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    front_end: str
    shape: tuple[int, ...] = ()
    carrier: float = ImagerSettings().carrier
    network: str
    network_options: dict[str, Any] = {}
    labels: list[str]
    families: dict[str, str]
    taught: list[str] = []
    false_unknown: float = 0.012
    recipe: dict[str, Any]
    datasets: dict[str, int] = {}
    parent: str | None
    lessons: Lessons | None = None

    @field_validator("front_end")
    @classmethod
    def _known(cls, front_end: str) -> str:
        if front_end not in ("wideband", "frames", "images"):
            raise ValueError(f"there is no front end {front_end!r}")
        return front_end

    @model_validator(mode="after")
    def _shaped(self) -> Self:
        if len(self.form.shape) != KINDS.index(self.form.kind):
            raise ValueError(f"{self.front_end} cannot have the shape {list(self.shape)}")
        return self

    @property
    def form(self) -> Form:
        if self.front_end == "wideband":
            return STREAM
        return Form("frames" if self.front_end == "frames" else "images", self.shape)


class Manifest(Description, Format):
    version: str
    front_end_version: int
    scores: dict[str, float]
    sha256: dict[str, str]


def front_end_of(form: Form) -> dict[str, Any]:
    """Return the fields of a `Description` that state a form."""
    return {"front_end": "wideband" if form == STREAM else form.kind, "shape": form.shape}
