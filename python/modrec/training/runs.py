"""One run of training: where it works, what it writes, and on which device."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from modrec.inference.runtimes import choose_device
from modrec.io.outputs import refuse_existing, whole
from modrec.records.errors import ModrecError
from modrec.training import processes


@dataclass(frozen=True)
class Run:
    output: Path
    work: Path
    device: torch.device
    on_progress: Callable[[float], object]

    @property
    def checkpoint(self) -> Path:
        return self.work / "checkpoint.pt"

    def lock(self) -> FileLock:
        """Held while a process makes what the others on its machine will find ready."""
        return FileLock(self.work / "lock")

    def stamp(self, name: str, value: Any) -> None:
        """Note what the work folder is for, or refuse one that was used for something else."""
        path, text = self.work / f"{name}.json", json.dumps(value)
        with self.lock():
            if not path.exists():
                with whole(path) as partial:
                    partial.write_text(text)
            elif path.read_text() != text:
                raise ModrecError(f"{self.work} holds a run of another {name}; remove it, or choose a new work folder")


@contextmanager
def started(
    output: Path, work: Path | None = None, device: str = "auto", on_progress: Callable[[float], object] = float
) -> Iterator[Run]:
    """Without `work`, it works in a folder beside `output`, which is removed when the model is there."""
    refuse_existing(output)
    folder = work or output.with_name(output.name + ".work")
    if not work and folder.exists() and not (folder / "lock").exists() and any(folder.iterdir()):
        raise ModrecError(f"{folder} exists, and is not a work folder; choose another name")
    with processes.joined(choose_device(device)) as own:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ModrecError(f"cannot make the folder {folder}: {error.strerror}") from error
        (folder / "lock").touch()
        is_done = False
        try:
            yield Run(output, folder, own, on_progress)
            is_done = True
        finally:
            holds_work = any(path.suffix in (".pt", ".h5") for path in folder.glob("*"))
            if not work and processes.rank() == 0 and (is_done or not holds_work):
                shutil.rmtree(folder)
