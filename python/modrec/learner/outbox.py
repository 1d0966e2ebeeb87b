"""Captures that a learner has yet to acknowledge, kept on the sender's disk."""

import hashlib
import logging
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from modrec.learner.capture import Capture
from modrec.learner.client import Call
from modrec.learner.ledger import ID_PATTERN
from modrec.learner.wire import Refused, Request
from modrec.models.store import Store
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

MOST_BYTES = 1 << 30
_REQUEST = "request.json"


def _aside(folder: Path, why: str) -> Path:
    return folder.with_suffix(f".{secrets.token_hex(4)}.{why}")


def _name_of(capture: Capture) -> str:
    """Names sort by time, so lessons arrive in the order that they were given, a repeated one included."""
    return f"{round(capture.about.time * 1e6):016x}-{hashlib.sha256(capture.id.encode()).hexdigest()[:8]}"


class Outbox:
    """One for each learner. Several senders may share it, since a resend does no harm."""

    def __init__(self, store: Store, endpoint: str = "") -> None:
        self._store, self._name = store, hashlib.sha256(endpoint.encode()).hexdigest()[:16] if endpoint else "local"
        self.path = store.path / "outbox" / self._name

    def lock(self) -> FileLock:
        """Held while a lesson is put in, so that none is sent in part."""
        return FileLock(self._store.folder("outbox", self._name) / "lock")

    def put(self, capture: Capture, request: Request) -> None:
        held = sum(path.stat().st_size for path in self.path.glob("*/*/*") if path.exists())
        if held + len(capture.data) > MOST_BYTES:
            raise ModrecError(
                f"{self.path} holds {held >> 20} MB for a learner that is away; the most is {MOST_BYTES >> 20}"
            )
        if not (folder := self._store.folder("outbox", self._name, request.line) / _name_of(capture)).exists():
            capture.save(folder, {_REQUEST: request.model_dump_json(exclude={"about"})})

    def flush(self, call: Call) -> None:
        """Send everything. A capture leaves only when the learner has it on disk."""
        with self.lock():
            folders = sorted(path for path in self.path.glob("*/*") if re.match(ID_PATTERN, path.name))
        for folder, following in zip(folders, [*folders[1:], None], strict=False):
            with suppress(FileNotFoundError):  # another sender was quicker
                try:
                    capture, request = (
                        Capture.load(folder),
                        Request.model_validate_json((folder / _REQUEST).read_bytes()),
                    )
                except ValueError as error:
                    log.error("%s is set aside: %s", folder.rename(_aside(folder, "damaged")), error)
                    continue
                try:
                    call(
                        request.changed(
                            about=capture.about, more=bool(following and following.parent == folder.parent)
                        ),
                        capture.data,
                    )
                except Refused as error:
                    log.error("%s is set aside: %s", folder.rename(_aside(folder, "refused")), error)
                    continue
                shutil.rmtree(folder.rename(_aside(folder, "sent")))
