"""What the studies' recipes share. A user's file need hold only what differs from the shipped one."""

from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import NonNegativeInt, PositiveFloat

from modrec.datasets.generation import DatasetRecipe
from modrec.records.errors import ModrecError
from modrec.records.settings import Settings, Several, read_toml

RECIPES = Path(__file__).parents[1] / "recipes"


class StudyRecipe(Settings):
    """`method` defines methods, and `methods` names those to run: by default, all."""

    name: ClassVar[str]

    dataset: DatasetRecipe
    seeds: Several[NonNegativeInt]
    scale: PositiveFloat
    methods: Several[str]
    method: dict[str, dict[str, Any]]

    @classmethod
    def read(cls, path: Path | None = None, quick: bool = False, **changes: Any) -> Self:
        shipped = RECIPES / f"study-{cls.name}.toml"
        values: dict[str, Any] = {"method": {}}
        try:
            for file in filter(None, (shipped, path)):
                own = read_toml(file)
                when_quick = own.pop("quick", {})
                for layer in (own, when_quick) if quick else (own,):
                    values = _merged(values, layer, file.parent)
            values |= {key: value for key, value in changes.items() if value}
            recipe = cls.of(**{"methods": list(values["method"])} | values)
            for name in recipe.methods:
                recipe.check(name)
        except ModrecError as error:
            raise ModrecError(f"{path or shipped}: {error}") from error
        return recipe

    def check(self, name: str) -> None:
        self.keys_of(name)

    def keys_of(self, name: str, heirs: tuple[str, ...] = ()) -> dict[str, Any]:
        """Return a method's keys, with those of the method that it is `like`."""
        if name not in self.method or name in heirs:
            raise ModrecError(f"there is no method {name!r}, or it is like itself; there are {', '.join(self.method)}")
        own = dict(self.method[name])
        return (self.keys_of(own.pop("like"), (*heirs, name)) if "like" in own else {}) | own

    def sized(self, share: float, seed: int, purpose: int, **changes: Any) -> DatasetRecipe:
        """Return the dataset at a share of its frames. Each seed and purpose draws its own."""
        frames = max(round(self.dataset.frames * self.scale * share), 2)
        return self.dataset.changed(**{"frames": frames, "seed": 1000 * seed + purpose} | changes)


def _merged(values: dict[str, Any], layer: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Lay one file's keys over the others, reading the files that it names."""
    methods = dict(values["method"])
    if not isinstance(given := layer.get("method", {}), dict) or not all(
        isinstance(own, dict) for own in given.values()
    ):
        raise ModrecError("method: each method is a table, such as [method.mine]")
    for name, own in given.items():
        if str(own.get("like")).endswith(".toml"):
            own = read_toml(folder / own["like"]) | {key: value for key, value in own.items() if key != "like"}
        methods[name] = methods.get(name, {}) | own
    if isinstance(layer.get("dataset"), str):
        layer = layer | {"dataset": DatasetRecipe.load(folder / layer["dataset"])}
    return values | layer | {"method": methods}
