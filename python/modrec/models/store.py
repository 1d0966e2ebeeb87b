"""The store: for each base model, what it was taught and a line of immutable versions.

    store.json                      the format
    LINE/captures/ID, LINE/retired/ID
    LINE/BASE/NUMBER                a bundle
    LINE/BASE/current               a number; 0 or none is the base model

Anyone may read it. Only the holder of `lock` writes, and every change is a rename. No version is ever deleted,
and versions share the files that they have in common as hard links.
"""

import filecmp
import hashlib
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
from filelock import FileLock

from modrec.io.outputs import PARTIAL, whole
from modrec.models.bundle import SHIPPED, Bundle
from modrec.records.errors import ModrecError

FORMAT_VERSION = 1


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


def _share(old: Path, new: Path) -> None:
    """Where two files are equal, replace `new` by a hard link to `old`."""
    with suppress(OSError):  # there is no such old file, or the file system has no hard links: the copy stays
        if filecmp.cmp(old, new, shallow=False):
            with whole(new, overwrite=True) as partial:
                partial.hardlink_to(old)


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
        if not number:
            return self.base
        if self.has(number):
            return Bundle.open(self.versions / str(number))
        if earlier := list(self.path.glob(f"*/{number}")):  # made from a shipped model that an upgrade has replaced
            return Bundle.open(max(earlier, key=lambda folder: folder.stat().st_mtime))
        if 0 < number < self.next_number():
            raise ModrecError(
                f"version {number} was deleted (release 0.2.0 kept only the last 30); "
                "`modrec models list` shows those that there are"
            )
        raise ModrecError(f"there is no version {number}; `modrec models list` shows those that there are")

    def has(self, number: int) -> bool:
        return not number or (self.versions / str(number)).is_dir()

    def copy_of(self, number: int) -> Bundle:
        """In a mirror, whose folders have numbers of their own, return what the learner calls version `number`."""
        for bundle in map(self.bundle, reversed(self.numbers())):
            if (lessons := bundle.manifest.lessons) and lessons.number == number:
                return bundle
        raise ModrecError(
            f"this receiver has not fetched version {number} from its learner; it fetches the current one "
            "while a classifier that is not pinned runs"
        )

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
        """Count on from the versions of earlier shipped models too, so that a number keeps its meaning."""
        return max((int(path.name) for path in self.path.glob("*/*") if path.name.isdigit()), default=0) + 1

    def add(self, number: int) -> None:
        """Make a version current whose folder has just been written."""
        for other in {self.current(), number - 1}:
            for path in list((self.versions / str(number)).iterdir()):
                _share(self.versions / str(other) / path.name, path)
        self.point_at(number)

    def point_at(self, number: int) -> None:
        with whole(self.versions / "current", overwrite=True) as partial:
            partial.write_text(str(number))
