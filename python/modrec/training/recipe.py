"""Everything that decides what a training run makes. docs/training.md explains each key."""

from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from modrec.datasets.wideband import LABELS
from modrec.records.settings import read_toml
from modrec.training.augmentation import Change
from modrec.training.curriculum import StudentPlan
from modrec.training.incremental import Method
from modrec.training.loop import Plan


class Recipe(Plan):
    name: str = Field(default="model", pattern=r"^\w[\w.+-]{0,63}$")
    embeddings_per_label: PositiveInt = 1000


class WidebandRecipe(Recipe):
    captures_per_shard: PositiveInt
    training_shards: PositiveInt
    head_shards: PositiveInt
    check_shards: PositiveInt
    shares: dict[str, PositiveFloat] = {}
    false_unknown: float = Field(default=0.012, ge=0, le=0.5)

    @field_validator("shares")
    @classmethod
    def _only_trained_labels(cls, shares: dict[str, float]) -> dict[str, float]:
        if strangers := set(shares) - set(LABELS):
            raise ValueError(f"{', '.join(sorted(strangers))} cannot be trained on; the labels are {', '.join(LABELS)}")
        return shares


class FrameRecipe(Recipe, StudentPlan):
    """For frames and for images."""

    data: str | None = None
    shape: tuple[PositiveInt, ...] = Field(default=(128,), min_length=1, max_length=2)
    network: str = "compact"
    network_options: dict[str, Any] = {}
    augment: tuple[Change, ...] = ()
    false_unknown: float = Field(default=0.002, ge=0, le=0.5)


class StageRecipe(Recipe, Method):
    """For adding modes to a model."""

    data: str | None = None


def load_recipe(path: Path) -> WidebandRecipe | FrameRecipe:
    own_keys = set(WidebandRecipe.model_fields) - set(FrameRecipe.model_fields)
    return WidebandRecipe.load(path) if own_keys & set(read_toml(path)) else FrameRecipe.load(path)
