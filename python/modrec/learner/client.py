"""Reaches a learner: the one that runs, a remote one, or the same code in this process."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq
from filelock import Timeout

from modrec.learner import wire
from modrec.learner.keys import Key
from modrec.learner.ledger import Outcome
from modrec.learner.wire import Reply, Request
from modrec.models.store import Line, Store
from modrec.records.errors import ModrecError

ENDPOINT, LOG = "endpoint", "learner.log"  # files in the store
IDLE_S = 120  # after which a learner that was started for a sender ends
_POLL_S = 0.05
Call = Callable[[Request, bytes], Reply]


class Away(ModrecError):
    """No learner answered."""


@dataclass(frozen=True)
class Address:
    """With no `endpoint`, the learner of this machine's store."""

    store: Store
    endpoint: str = ""
    key: Key | None = None

    @classmethod
    def of(cls, endpoint: str = "", key: str | Path | None = None) -> "Address":
        if endpoint and not endpoint.startswith("tcp://"):
            raise ModrecError(f"the learner is {endpoint!r}; write it like tcp://host:5577, or leave it out")
        if endpoint and not key:
            raise ModrecError(f"{endpoint} needs a key, which `modrec keys FILE` makes on the learner's machine")
        return cls(Store.open(), endpoint, Key.read(Path(key).expanduser()) if endpoint and key else None)

    def request(self, line: Line, op: wire.Operation, **fields: Any) -> Request:
        return Request.of(
            op=op, line=line.name, model=None if self.endpoint else str(line.base.path.absolute()), **fields
        )

    def call(self, request: Request, data: bytes = b"", patience_s: float = 20) -> Reply:
        """A slow operation may take any time, as long as the learner still answers others."""
        with zmq.Context() as context, context.socket(zmq.REQ) as socket:
            socket.linger, socket.immediate, socket.sndtimeo = (
                0,
                True,
                int(1000 * (min(patience_s, 5) if self.endpoint else 0.5)),
            )
            if self.key:
                socket.curve_publickey, socket.curve_secretkey = self.key.public.encode(), self.key.secret.encode()
                socket.curve_serverkey = self.key.learner.encode()
            try:
                socket.connect(self.endpoint or (self.store.path / ENDPOINT).read_text())
                socket.send_multipart([request.model_dump_json().encode(), data])
            except (zmq.ZMQError, FileNotFoundError) as error:
                raise self._away() from error
            while not socket.poll(int(1000 * (patience_s if request.op in wire.FOR_ANYONE else 2))):
                if request.op in wire.FOR_ANYONE:
                    raise self._away()
                self.call(Request(op="status"), patience_s=patience_s)
            return wire.decode(socket.recv_multipart())

    def _away(self) -> Away:
        if self.endpoint:
            return Away(f"the learner at {self.endpoint} does not answer, or does not know this key")
        return Away(f"no learner answers; {self.store.path / LOG} may say why")

    def is_there(self) -> bool:
        try:
            return bool(self.call(Request(op="status"), patience_s=3))
        except Away:
            return False

    def start_learner(self, device: str = "auto") -> "subprocess.Popen[bytes]":
        """Start one that outlives this process, and ends when it is idle. If two are started, one gives way."""
        with (self.store.folder() / LOG).open("ab") as log:
            command = [sys.executable, "-m", "modrec", "learner", "--idle", str(IDLE_S), "--device", device]
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


@contextmanager
def reached(address: Address, device: str = "auto", on_progress: Callable[[float], object] = float) -> Iterator[Call]:
    """Yield a way to call the learner. Where the store has none, this process is it for the while."""
    lock = address.store.lock()
    while not address.endpoint:
        try:
            lock.acquire(timeout=0.2)
            break
        except Timeout:  # a learner, or another command that will soon be done
            if address.is_there():
                break
    if not lock.is_locked:
        yield address.call
        return
    try:
        from modrec.learner.office import Office

        office = Office(address.store, device)

        def call(request: Request, data: bytes) -> Reply:
            if request.op == "outcomes":
                (teacher := office.teacher(request.line, request.model)).absorb()
                if set(request.ids) & set(teacher.lessons.deferred):
                    office.consolidate(teacher, on_progress)
            return office.answer(request, data)

        yield call
    finally:
        lock.release()


def outcomes(call: Call, request: Request, on_waiting: Callable[[str], object]) -> tuple[dict[str, Outcome], str]:
    """Wait until each capture of an `outcomes` request is live or turned down. Also return the current version."""
    told: set[str] = set()
    while True:
        reply = call(request, b"")[0]
        found = {own: Outcome.of(**outcome) for own, outcome in reply["outcomes"].items()}
        for text in {outcome.text for outcome in found.values() if outcome.state == "waiting"} - told:
            told.add(text)
            on_waiting(text)
        if not any(outcome.state in ("pending", "waiting") for outcome in found.values()):
            return found, reply["version"]
        time.sleep(_POLL_S)


def summary(found: Sequence[Outcome]) -> list[str]:
    """Say once what became of several captures."""
    texts = [outcome.text or outcome.state for outcome in found]
    return [
        text if texts.count(text) == len(texts) else f"{texts.count(text)} of {len(texts)}: {text}"
        for text in dict.fromkeys(texts)
    ]
