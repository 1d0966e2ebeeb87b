"""Copies a remote learner's current version into this machine's store, where a `Model` follows it."""

import logging
import threading

from filelock import FileLock

from modrec.io.outputs import whole
from modrec.learner.client import Address
from modrec.models.bundle import FILES, MANIFEST, Bundle, write_files
from modrec.models.store import Line
from modrec.records.errors import ModrecError

log = logging.getLogger(__name__)

_EVERY_S = 1.0


def pull(address: Address, line: Line) -> None:
    """`line` is the mirror. Its numbers are its own, so a learner whose store was rebuilt cannot confuse it."""
    reply, contents = address.call(address.request(line, "fetch", have=line.bundle().manifest.version), patience_s=10)
    if not set(reply["files"]) <= {*FILES, MANIFEST}:
        raise ModrecError(f"the learner at {address.endpoint} sent files that no model has")
    with FileLock(line.store.folder(str(line.place), line.versions.name) / "lock"):
        if contents:
            with whole(line.versions / str(number := line.next_number())) as partial:
                write_files(partial, dict(zip(reply["files"], contents, strict=True)))
                (bundle := Bundle.open(partial)).files()  # which checks them
                bundle.require(line.base.manifest.form, "this receiver has")
            line.add(number)
        elif not reply["number"] and line.current():
            line.point_at(0)


class Mirror:
    """Pulls every second, until it is closed. While the learner is away, the last version serves."""

    def __init__(self, address: Address, line: Line) -> None:
        self._closing = threading.Event()
        threading.Thread(target=self._run, args=(address, line), name="modrec-mirror", daemon=True).start()

    def close(self) -> None:
        self._closing.set()

    def _run(self, address: Address, line: Line) -> None:
        trouble = ""
        while not self._closing.is_set():
            try:
                pull(address, line)
                trouble = ""
            except (ModrecError, OSError) as error:
                if trouble != str(error):
                    log.warning("%s", trouble := str(error))
            self._closing.wait(_EVERY_S)
