"""Datasets from recipes, through the same source, channel, slicer and imager that the blocks wrap."""

import shutil
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt, model_validator

from modrec.datasets.writer import DatasetWriter
from modrec.frontend.imager import Imager, ImagerSettings
from modrec.frontend.slicer import Slicer, SlicerSettings
from modrec.records import marks
from modrec.records.errors import ModrecError
from modrec.records.forms import Form
from modrec.records.marks import Chunk, Mark
from modrec.records.settings import Settings
from modrec.signals.channel import Channel, ChannelSettings
from modrec.signals.source import SourceSettings, modulated

_DERIVED = ("dwell", "seed", "output", "input_power")  # keys of the blocks that a recipe sets by itself


class Part(Settings):
    """Overrides some of the recipe's keys. With `label`, its frames carry that in place of their mode."""

    frames: PositiveInt | None = None
    label: str | None = None
    source: dict[str, Any] = {}
    channel: dict[str, Any] = {}


class DatasetRecipe(Settings):
    """docs/datasets.md explains each key."""

    seed: NonNegativeInt = 0
    frames: PositiveInt
    length: PositiveInt = 128
    normalise: Literal["power", "peak", "none"] = "power"
    source: dict[str, Any] = {}
    channel: dict[str, Any] = {}
    imager: ImagerSettings | None = None
    parts: tuple[Part, ...] = (Part(),)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.form.size != self.length:
            raise ValueError(f"length is {self.length}, but {self.form} need {self.form.size} samples")
        if not self.stages():
            raise ValueError("parts is empty")
        return self

    @property
    def form(self) -> Form:
        return self.imager.form if self.imager else Form("frames", (self.length,))

    @property
    def num_frames(self) -> int:
        return sum(channel.dwell * channel.num_steps // self.length for _, channel in self.stages())

    def stages(self) -> list[tuple[SourceSettings, ChannelSettings]]:
        """Return each part's source and channel. The channel steps after the source has been through every mode."""
        stages = []
        for number, part in enumerate(self.parts):
            dwell, seed = (part.frames or self.frames) * self.length, self.seed + (number << 32)
            source = self._stage(SourceSettings, "source", part, dwell=dwell, seed=seed)
            own = {"dwell": dwell * len(source.modes), "seed": seed, "input_power": 1}
            stages.append((source, self._stage(ChannelSettings, "channel", part, **own)))
        return stages

    def _stage(self, kind: Any, name: str, part: Part, **derived: Any) -> Any:
        given = {"redraw": self.length, **getattr(self, name), **getattr(part, name)}
        if taken := [key for key in _DERIVED if key in given]:
            raise ValueError(f"{name}.{taken[0]}: the recipe sets this by itself")
        try:
            return kind.of(**given, **derived)
        except ModrecError as error:
            raise ValueError(f"{name}: {error}") from error


def _ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Work out the next few chunks of an endless stream on another thread."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, chunks) for _ in range(4))
        while True:
            coming.append(pool.submit(next, chunks))
            yield coming.popleft().result()


def generated(recipe: DatasetRecipe) -> Iterator[Chunk]:
    """Yield the frames of every part in turn."""
    done = 0
    for part, (source, settings) in zip(recipe.parts, recipe.stages(), strict=True):
        channel, slicer = Channel(settings), Slicer(SlicerSettings.of(length=recipe.length, normalise=recipe.normalise))
        imager = recipe.imager and Imager(recipe.imager)
        count = settings.dwell * settings.num_steps // recipe.length
        for samples in _ahead(modulated(source)):
            chunk = slicer.push(channel.push(samples))
            chunk = imager.push(chunk) if imager else chunk
            found = [_moved(mark, done, recipe.length, part.label) for mark in chunk.marks if mark.offset < count]
            yield Chunk(done + chunk.start, chunk.items[: count - chunk.start], found)
            if chunk.stop >= count:
                break
        done += count


def _moved(mark: Mark, num_frames: int, length: int, label: str | None) -> Mark:
    value = mark.value + num_frames * length if mark.key == marks.SAMPLE_START else mark.value
    return Mark(mark.offset + num_frames, mark.key, label if label and mark.key == marks.LABEL else value)


def write_dataset(
    recipe: DatasetRecipe, path: Path, overwrite: bool = False, on_progress: Callable[[float], object] = float
) -> None:
    """Write a recipe's frames, and tell `on_progress` what share of them is done."""
    needed = recipe.num_frames * recipe.form.size * np.dtype(recipe.form.dtype).itemsize
    if needed > (free := shutil.disk_usage(next(own for own in path.absolute().parents if own.exists())).free):
        raise ModrecError(f"{path} would take {needed / 1e9:,.1f} GB, and its disk has {free / 1e9:,.1f} free")
    writer = DatasetWriter(path, recipe.form, overwrite=overwrite, recipe=recipe.model_dump(mode="json"))
    total = recipe.num_frames
    try:
        for chunk in generated(recipe):
            writer.push(chunk)
            on_progress(chunk.stop / total)
    except BaseException:
        writer.discard()
        raise
    writer.finish()
