"""Outputs appear whole or not at all, and replace nothing unasked."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from modrec.records.errors import ModrecError

PARTIAL = ".partial"


def refuse_existing(path: Path, overwrite: bool = False) -> None:
    if os.path.lexists(path) and not overwrite:
        raise ModrecError(f"{path} exists, and is left as it is; choose another name")
    if path.is_dir():
        raise ModrecError(f"{path} is a folder, which is never overwritten; choose another name")


def partial_name(path: Path, overwrite: bool = False) -> Path:
    """Check that `path` is free, and return an unused name beside it to write to."""
    refuse_existing(path, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModrecError(f"cannot make the folder {path.parent}: {error.strerror}") from error
    return path.with_name(f"{path.name}.{secrets.token_hex(4)}{PARTIAL}")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(partial: Path, path: Path, overwrite: bool = False, durable: bool = True) -> None:
    """Give a finished file or folder its name. With `durable`, a power cut cannot leave that name on less."""
    for item in (*partial.rglob("*"), partial) if durable else ():
        sync(item)
    refuse_existing(path, overwrite)
    partial.replace(path)
    if durable:
        sync(path.parent)


@contextmanager
def whole(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a name to write a file or a folder to. It becomes `path` on success, and is removed on failure."""
    partial = partial_name(path, overwrite)
    try:
        yield partial
        publish(partial, path, overwrite)
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        partial.unlink(missing_ok=True)
