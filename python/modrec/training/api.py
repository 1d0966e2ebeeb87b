"""One call from a recipe to a model."""

from collections.abc import Callable
from pathlib import Path

import torch

from modrec.inference.runtimes import choose_device, run_on
from modrec.models.bundle import Bundle
from modrec.records.errors import ModrecError
from modrec.training import processes
from modrec.training.continuing import continue_training
from modrec.training.frames import train_frames
from modrec.training.recipe import StageRecipe, WidebandRecipe, load_recipe
from modrec.training.runs import started
from modrec.training.wideband import train_wideband


def train(
    recipe_path: Path,
    output: Path,
    data: Path | None = None,
    *,
    parent: str | Path | None = None,
    work: Path | None = None,
    device: str = "auto",
    on_progress: Callable[[float], object] = float,
) -> Bundle | None:
    """Return the new bundle, which with `parent` is that model with more modes.

    Under `torchrun`, the first process does, and the others return None.
    """
    recipe = StageRecipe.load(recipe_path) if parent else load_recipe(recipe_path)
    if isinstance(recipe, WidebandRecipe):
        if data:
            raise ModrecError(f"{recipe_path} makes a wideband model, which generates its own data")
    elif not (data := data or (recipe_path.parent / recipe.data if recipe.data else None)):
        raise ModrecError(f"{recipe_path} names no data; add the key, or give --data")

    def train_on(chosen: torch.device) -> Bundle | None:
        with started(output, work, chosen.type, on_progress) as run:
            if isinstance(recipe, WidebandRecipe):
                return train_wideband(recipe, run)
            assert data
            if isinstance(recipe, StageRecipe):
                return continue_training(recipe, Bundle.open(parent), data, run)
            return train_frames(recipe, data, run)

    # One process that fell back to the CPU would leave the others waiting for it.
    return train_on(choose_device(device)) if processes.are_several() else run_on(device, train_on)
