"""The store: for each base model, what it was taught and a line of immutable versions.

    store.json                      the format
    LINE/captures/ID, LINE/retired/ID
    LINE/BASE/NUMBER                a bundle
    LINE/BASE/current               a number; 0 or none is the base model

Anyone may read it. Only the holder of `lock` writes, and every change is a rename.
"""

import hashlib
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from modrec.io.outputs import PARTIAL, whole
from modrec.models.bundle import SHIPPED, Bundle
from modrec.records.errors import ModrecError

FORMAT_VERSION = 1
_MOST_VERSIONS = 30


@dataclass(frozen=True)
class Store:
    path: Path

    @classmethod
    def open(cls) -> "Store":
        """Open the user's store, which need not exist."""
        store = cls(Path(os.environ.get("MODREC_HOME") or platformdirs.user_data_dir("modrec")).expanduser().absolute())
        if (note := store.path / "store.json").exists():
            try:
                version = json.loads(note.read_bytes())["format_version"]
            except (ValueError, KeyError, TypeError) as error:
                raise ModrecError(f"{note} is damaged: {error}") from error
            if version > FORMAT_VERSION:
                raise ModrecError(
                    f"the store {store.path} has format {version}; this release reads up to {FORMAT_VERSION}"
                )
        return store

    def folder(self, *names: str) -> Path:
        """Return a folder in it, made if need be. A new store is private, since captures are recordings."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        (folder := self.path.joinpath(*names)).mkdir(parents=True, exist_ok=True)
        return folder

    def lock(self) -> FileLock:
        return FileLock(self.folder() / "lock", timeout=0, thread_local=False)

    def prepare(self) -> None:
        """With the lock held, note the format and clear away what a killed writer left half done."""
        for name in self.line_names():
            for path in sorted((self.path / name).rglob(f"*{PARTIAL}")):
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        if not (note := self.path / "store.json").exists():
            with whole(note) as partial:
                partial.write_text(json.dumps({"format_version": FORMAT_VERSION}))

    def line_names(self) -> list[str]:
        return sorted(path.parent.name for path in self.path.glob("*/captures"))

    def line(self, base: Bundle, mirror_of: str = "") -> "Line":
        """A shipped model's line keeps its name when the model changes. `mirror_of` is a remote learner's endpoint."""
        is_shipped = base.path.resolve().parent == SHIPPED.resolve()
        name = base.path.name if is_shipped else f"model-{_digest(base.manifest.model_dump_json(include={'sha256'}))}"
        return Line(self, name, base, Path("mirrors", _digest(mirror_of), name) if mirror_of else Path(name))

    def line_named(self, name: str) -> "Line":
        if (SHIPPED / name) in SHIPPED.iterdir():
            return self.line(Bundle.open(SHIPPED / name))
        if name not in self.line_names():
            raise ModrecError("the learner does not have that model; teach it once on the learner's own machine")
        return self.line(Bundle.open(self.path / name / "base"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Line:
    store: Store
    name: str
    base: Bundle
    place: Path

    @property
    def path(self) -> Path:
        return self.store.path / self.place

    @property
    def versions(self) -> Path:
        return self.path / _digest(self.base.manifest.model_dump_json(include={"sha256"}))

    def numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self.versions.glob("*") if path.name.isdigit())

    def current(self) -> int:
        try:
            return int((self.versions / "current").read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return 0
        except ValueError as error:
            raise ModrecError(f"{self.versions / 'current'} is damaged: it must hold a version's number") from error

    def bundle(self, number: int | None = None) -> Bundle:
        number = self.current() if number is None else number
        if number and number not in self.numbers():
            raise ModrecError(f"there is no version {number}; `modrec models list` shows those that there are")
        return Bundle.open(self.versions / str(number)) if number else self.base

    def needs_rebuilding(self) -> bool:
        """Tell whether its lessons were given to an earlier shipped model, and not yet to this one."""
        has_others = any(path.parent != self.versions for path in self.path.glob("*/current"))
        return has_others and not (self.versions / "rebuilt").exists() and any(self.path.glob("captures/*"))

    def mark_rebuilt(self) -> None:
        if self.versions.exists():
            (self.versions / "rebuilt").touch()

    def create(self) -> None:
        """Make its folders. A user's own model is copied in, so that the captures outlive its folder."""
        if self.name.startswith("model-") and not (self.path / "base").exists():
            with whole(self.path / "base") as partial:
                self.base.copy_to(partial)
        for name in (self.versions.name, "retired", "captures"):
            self.store.folder(str(self.place), name)

    def next_number(self) -> int:
        return max(self.numbers(), default=0) + 1

    def point_at(self, number: int) -> None:
        with whole(self.versions / "current", overwrite=True) as partial:
            partial.write_text(str(number))
        for old in self.numbers()[:-_MOST_VERSIONS]:
            if old != number:
                shutil.rmtree((self.versions / str(old)).rename(self.versions / f"{old}{PARTIAL}"))
