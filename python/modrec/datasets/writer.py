"""Writes our own datasets: one HDF5 file of frames, with their labels, conditions and settings."""

import json
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from modrec.io.outputs import partial_name, publish
from modrec.records import marks
from modrec.records.errors import ModrecError
from modrec.records.forms import Form
from modrec.records.marks import Chunk, Follower

FORMAT_KEY, FORMAT_VERSION = "modrec_dataset", 1
CONDITIONS = (marks.SNR, marks.FULL_BAND_SNR, marks.DOPPLER)
COLUMNS = {"label": "i4", "settings": "i4", marks.SAMPLE_START: "i8", **dict.fromkeys(CONDITIONS, "f8")}
_CHUNK_BYTES = 1 << 18
_FLUSH_BYTES = 1 << 22


class DatasetWriter:
    """Writes to a `.partial` file beside `path`, which takes its name when `finish` is called.

    Args:
        label: For frames that no mark labels.
        most_frames: Later frames are ignored. 0 is no limit.
    """

    def __init__(
        self,
        path: Path,
        form: Form,
        label: str = "",
        most_frames: int = 0,
        overwrite: bool = False,
        recipe: dict[str, Any] | None = None,
    ) -> None:
        self._path, self._overwrite, self._label, self._most = path, overwrite, label, most_frames
        self.partial, self.num_frames = partial_name(path, overwrite), 0
        try:
            self._file = file = h5py.File(self.partial, "x", rdcc_nbytes=0)
        except OSError as error:
            raise ModrecError(f"cannot write to {path.parent}: {error}") from error
        file.attrs.update({FORMAT_KEY: FORMAT_VERSION, "complete": False})
        if recipe:
            file.attrs.update(recipe=json.dumps(recipe), seed=recipe["seed"])
        rows = max(_CHUNK_BYTES // (form.size * np.dtype(form.dtype).itemsize), 1)
        self._columns = {
            "frames": file.create_dataset(
                "frames", (0, *form.shape), form.dtype, maxshape=(None, *form.shape), chunks=(rows, *form.shape)
            ),
            **{
                name: file.create_dataset(name, (0,), kind, maxshape=(None,), chunks=(4096,))
                for name, kind in {
                    **COLUMNS,
                    "labels": h5py.string_dtype(),
                    "all_settings": h5py.string_dtype(),
                }.items()
            },
        }
        self._form, self._follower = form, Follower(form.size)
        self._known: dict[str, dict[str, int]] = {"labels": {}, "all_settings": {}}
        self._waiting: dict[str, list[np.ndarray]] = {name: [] for name in ("frames", *COLUMNS)}
        self._settings = -1

    @property
    def is_full(self) -> bool:
        return 0 < self._most <= self.num_frames

    def push(self, chunk: Chunk) -> None:
        """Take frames that the caller will not change."""
        for run in self._follower.runs(chunk):
            count = min(len(run.items), self._most - self.num_frames) if self._most else len(run.items)
            if not count:
                break
            if not (label := run.state.get(marks.LABEL, self._label)):
                raise ModrecError(f"frame {self.num_frames} has no label tag; give the label that such frames get")
            if self._settings < 0 or any(mark.key in marks.SETTINGS for mark in run.marks):
                settings = {key: run.state[key] for key in marks.SETTINGS if key in run.state}
                self._settings = self._index("all_settings", json.dumps(settings))
            values = {key: run.state.get(key, np.nan) for key in CONDITIONS}
            for name, value in (values | {"label": self._index("labels", label), "settings": self._settings}).items():
                self._waiting[name].append(np.full(count, value, COLUMNS[name]))
            self._waiting["frames"].append(run.items[:count].reshape(count, *self._form.shape))
            self._waiting[marks.SAMPLE_START].append(run.starts[:count])
            self.num_frames += count
        if sum(frames.nbytes for frames in self._waiting["frames"]) >= _FLUSH_BYTES:
            self._flush()

    def finish(self) -> None:
        self._flush()
        if not self.num_frames:
            self.discard()
            raise ModrecError(f"no frame arrived, so {self._path} was not written")
        self._file.attrs["complete"] = True
        self._file.close()
        try:
            publish(self.partial, self._path, self._overwrite, durable=False)
        except ModrecError as error:
            raise ModrecError(f"{error}. The new frames are in {self.partial}") from error

    def leave_partial(self) -> None:
        self._flush()
        self._file.close()

    def discard(self) -> None:
        self._file.close()
        self.partial.unlink(missing_ok=True)

    def _index(self, table: str, text: str) -> int:
        known = self._known[table]
        if text not in known:
            self._append(table, [np.array([text], object)])
        return known.setdefault(text, len(known))

    def _append(self, name: str, parts: list[np.ndarray]) -> None:
        values, column = np.concatenate(parts), self._columns[name]
        column.resize(len(column) + len(values), 0)
        column[-len(values) :] = values

    def _flush(self) -> None:
        for name, parts in self._waiting.items():
            if parts:
                self._append(name, parts)
                parts.clear()
        self._file.flush()
