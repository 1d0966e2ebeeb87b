"""Everything that decides what a training run makes."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError, field_validator

from modrec.datasets.wideband import LABELS
from modrec.records.errors import ModrecError


class Recipe(BaseModel):
    """docs/model.md explains each key."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    seed: int
    captures_per_shard: PositiveInt
    training_shards: PositiveInt
    head_shards: PositiveInt
    check_shards: PositiveInt
    shares: dict[str, PositiveFloat] = {}
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: float
    bfloat16: bool
    embeddings_per_label: PositiveInt

    @field_validator("shares")
    @classmethod
    def _only_trained_labels(cls, shares: dict[str, float]) -> dict[str, float]:
        if strangers := set(shares) - set(LABELS):
            raise ValueError(f"{', '.join(sorted(strangers))} cannot be trained on; the labels are {', '.join(LABELS)}")
        return shares

    @classmethod
    def load(cls, path: Path) -> "Recipe":
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValidationError as error:
            first = error.errors()[0]
            raise ModrecError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
        except (OSError, ValueError) as error:
            raise ModrecError(f"{path}: {error}") from error
