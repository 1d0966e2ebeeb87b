"""Reads our own datasets."""

import json
import logging

import h5py
import numpy as np

from modrec.datasets.frameset import FrameSet
from modrec.datasets.writer import COLUMNS, CONDITIONS, FORMAT_KEY, FORMAT_VERSION
from modrec.frontend.imager import ImagerSettings
from modrec.records import marks
from modrec.records.errors import ModrecError
from modrec.records.forms import Form

log = logging.getLogger(__name__)


def read_dataset(file: h5py.File, name: str) -> FrameSet:
    if (version := file.attrs[FORMAT_KEY]) > FORMAT_VERSION:
        raise ModrecError(f"it has dataset format {version}; this release reads up to {FORMAT_VERSION}")
    frames = file["frames"]
    count = min(len(file[column]) for column in ("frames", *COLUMNS))
    if not file.attrs["complete"]:
        log.warning("%s was never finished; reading the %d frames that it holds", name, count)
    conditions = {key: file[key][:count] for key in CONDITIONS}
    if not count:
        raise ModrecError("it holds no frames")
    settings = json.loads(file["all_settings"][0])
    return FrameSet(
        name,
        Form("frames" if frames.dtype.kind == "c" else "images", frames.shape[1:]),
        lambda first, stop: frames[first:stop],
        np.arange(count),
        list(file["labels"].asstr()),
        file["label"][:count],
        {key: values for key, values in conditions.items() if not np.isnan(values).all()},
        sample_starts=file[marks.SAMPLE_START][:count],
        recipe=json.loads(file.attrs["recipe"]) if "recipe" in file.attrs else None,
        carrier=ImagerSettings.of(**settings.get(marks.IMAGER, {})).carrier,
        samples_per_symbol=settings.get(marks.SOURCE, {}).get("samples_per_symbol"),
    )
