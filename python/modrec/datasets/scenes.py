"""Folders of simulated bands, as annotated SigMF recordings."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from modrec.datasets.sound_library import cached_library
from modrec.io import sigmf
from modrec.io.outputs import whole
from modrec.io.truths import write_recording
from modrec.records.errors import ModrecError
from modrec.records.labels import RESERVED_MODES
from modrec.records.settings import Settings, Several, read_toml
from modrec.signals.air import SHARES, random_scene
from modrec.signals.sound import Audio

_LEAST_SAMPLES = 8192  # of any scene
_Package = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.-]+$")]  # Debian's rule for a name


class SoundPackages(Settings):
    speech: Several[_Package]
    music: Several[_Package]


class SceneRecipe(Settings):
    """docs/datasets.md explains each key."""

    seed: NonNegativeInt = 0
    scenes: PositiveInt
    most_samples: int = Field(1 << 20, ge=_LEAST_SAMPLES, le=1 << 24)
    shares: dict[str, NonNegativeFloat] = {}
    other_share: NonNegativeFloat = 1.0
    sound: SoundPackages | None = None

    @model_validator(mode="after")
    def _has_signals(self) -> Self:
        names = [*SHARES, *RESERVED_MODES]
        if strangers := [name for name in self.shares if name not in names]:
            raise ValueError(f"shares: there is no mode or system {strangers[0]!r}; there are {', '.join(names)}")
        if not any(self.all_shares().values()):
            raise ValueError("every share is 0")
        return self

    def all_shares(self) -> dict[str, float]:
        return {name: share * self.other_share for name, share in SHARES.items()} | self.shares


def makes_scenes(recipe: Path) -> bool:
    """Tell a recipe of scenes from one of frames."""
    return "scenes" in read_toml(recipe)


def write_scenes(recipe: SceneRecipe, folder: Path, on_progress: Callable[[float], object] = float) -> int:
    """Write a new folder, and return how many transmitters are in it. A scene depends on the seed and its number."""
    with whole(folder) as partial:
        partial.mkdir()
        if (needed := 8 * _LEAST_SAMPLES * recipe.scenes) > (free := shutil.disk_usage(partial).free):
            raise ModrecError(
                f"{folder} would take over {needed / 1e9:,.1f} GB, and its disk has {free / 1e9:,.1f} free"
            )
        audio = Audio(cached_library(recipe.sound.speech, recipe.sound.music) if recipe.sound else None)
        shares, num_transmitters = recipe.all_shares(), 0
        for number in range(recipe.scenes):
            # A spawn key keeps these apart from training's scenes, whose seeds are short lists of small numbers.
            rng = np.random.default_rng(np.random.SeedSequence(recipe.seed, spawn_key=(number,)))
            scene = random_scene(rng, audio, shares, recipe.most_samples)
            path, about = partial / f"scene-{number:05}{sigmf.META}", f"Simulated band {number} of seed {recipe.seed}"
            write_recording(path, scene.samples, scene.rate_hz, scene.truths(), about)
            num_transmitters += len(scene.arrivals) - len(scene.reception.spurs)
            on_progress((number + 1) / recipe.scenes)
    return num_transmitters
