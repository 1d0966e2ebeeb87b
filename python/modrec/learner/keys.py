"""CURVE keys, without which nothing crosses TCP."""

import json
from pathlib import Path
from typing import Annotated

import zmq
from pydantic import Field
from zmq.utils import z85

from modrec.io.outputs import whole
from modrec.models.store import Store
from modrec.records.errors import ModrecError
from modrec.records.settings import Settings

Z85 = Annotated[str, Field(min_length=40, max_length=40)]


class Key(Settings):
    """One side's pair, and the learner's public key."""

    public: Z85
    secret: Z85
    learner: Z85

    @classmethod
    def read(cls, path: Path) -> "Key":
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise ModrecError(f"the key {path}: {error.strerror}; `modrec keys FILE` makes keys") from error
        except ValueError as error:
            raise ModrecError(f"{path} is not a key that `modrec keys` made") from error

    def write(self, path: Path) -> None:
        with whole(path) as partial:
            partial.touch(0o600)
            partial.write_text(json.dumps(dict(self)))


def learners_key(store: Store) -> Key:
    return Key.read(store.path / "keys" / "learner.json")


def make_key(store: Store, path: Path) -> Path:
    """Write a key for one receiver. Return the file in the store that lets it in, and whose removal shuts it out."""
    if not (own := store.folder("keys") / "learner.json").exists():
        public, secret = (key.decode() for key in zmq.curve_keypair())
        Key(public=public, secret=secret, learner=public).write(own)
    public, secret = (key.decode() for key in zmq.curve_keypair())
    Key(public=public, secret=secret, learner=learners_key(store).public).write(path)
    with whole(entry := store.folder("keys", "receivers") / f"{path.stem}-{public.encode().hex()[:8]}.txt") as partial:
        partial.write_text(public)
    return entry


def admission(store: Store, question: list[bytes]) -> list[bytes]:
    """Answer ZeroMQ's authentication protocol (RFC 27). The folder is read each time, so a key needs no restart."""
    version, sequence, *_, mechanism, public = question
    known = {path.read_bytes() for path in (store.path / "keys" / "receivers").glob("*.txt")}
    is_known = mechanism == b"CURVE" and z85.encode(public) in known
    return [version, sequence, *((b"200", b"OK") if is_known else (b"400", b"unknown key")), b"", b""]
