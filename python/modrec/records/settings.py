"""Settings that are checked once, whether they come from a recipe file, a block or a call."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from modrec.records.errors import ModrecError

T = TypeVar("T")


def _listed(value: Any) -> Any:
    return list(value) if np.iterable(value) and not isinstance(value, str | dict) else [value]


Several = Annotated[tuple[T, ...], BeforeValidator(_listed), Field(min_length=1)]  # one value may stand alone


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ModrecError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise ModrecError(f"{path}: it is not TOML in UTF-8: {error}") from error


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, ser_json_inf_nan="strings")

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Build it, or raise a `ModrecError` that names the first wrong key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
            key, reason = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
            if first["type"] == "extra_forbidden":
                reason = "there is no such key"
            elif first["type"] not in ("missing", "value_error"):
                reason += f", not {first['input']!r}"
            raise ModrecError(f"{key}: {reason}" if key else reason) from error

    @classmethod
    def load(cls, path: Path) -> Self:
        values = read_toml(path)
        try:
            return cls.of(**values)
        except ModrecError as error:
            raise ModrecError(f"{path}: {error}") from error

    def changed(self, **values: Any) -> Self:
        return self.of(**{**dict(self), **values})
