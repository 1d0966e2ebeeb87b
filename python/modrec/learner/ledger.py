"""A line's captures on disk, each with a note of what became of it. Nothing is ever deleted: it is retired."""

import re
import threading
from pathlib import Path
from typing import Literal

from modrec.io.outputs import sync, whole
from modrec.learner.capture import About, Capture, about_in
from modrec.models.store import Line
from modrec.records.settings import Settings

_ADDING = threading.Lock()  # the outbox and the wire may bring the same capture at once
_NOTE = "note.json"
ID_PATTERN = r"^[0-9a-f]{16}-[0-9a-f]{8}$"
State = Literal["pending", "live", "waiting", "refused", "questioned", "retired", "absent"]


class Outcome(Settings):
    """`live` is in the current version, and `waiting` will be once the network is adapted. `text` is for people."""

    state: State
    text: str = ""


class Ledger:
    def __init__(self, line: Line) -> None:
        self._line, self._active, self._retired = line, line.path / "captures", line.path / "retired"

    def folder(self, capture_id: str) -> Path:
        return (self._retired if (self._retired / capture_id).exists() else self._active) / capture_id

    def active(self) -> dict[str, About]:
        """Return the captures that count, from the first that was labelled."""
        found = {path.name: about_in(path) for path in self._active.glob("*") if re.match(ID_PATTERN, path.name)}
        return dict(sorted(found.items(), key=lambda item: (item[1].time, item[0])))

    def add(self, capture: Capture) -> None:
        """Return once it is safely on disk. One that is there already is not stored twice."""
        with _ADDING:
            self._line.create()
            if (self._retired / capture.id).exists():
                (self._retired / capture.id / _NOTE).unlink(missing_ok=True)
                self.restore(capture.id)
            elif not (self._active / capture.id).exists():
                capture.save(self._active / capture.id)

    def note(self, capture_id: str) -> Outcome | None:
        path = self.folder(capture_id) / _NOTE
        return Outcome.model_validate_json(path.read_bytes()) if path.exists() else None

    def write_note(self, capture_id: str, state: State, text: str) -> None:
        with whole(self.folder(capture_id) / _NOTE, overwrite=True) as partial:
            partial.write_text(Outcome(state=state, text=text).model_dump_json(), "utf-8")

    def retire(self, capture_id: str, state: State, text: str) -> None:
        self.write_note(capture_id, state, text)
        (self._active / capture_id).rename(self._retired / capture_id)
        sync(self._active)

    def restore(self, capture_id: str) -> None:
        (self._retired / capture_id).rename(self._active / capture_id)
        sync(self._active)

    def outcome(self, capture_id: str) -> Outcome:
        is_retired, lessons = (self._retired / capture_id).exists(), self._line.bundle().manifest.lessons
        note = self.note(capture_id)
        if is_retired:
            return note or Outcome(state="retired")
        if lessons and capture_id in lessons.taken:
            return Outcome(
                state="live" if capture_id in lessons.captures else "waiting", text=note.text if note else ""
            )
        return Outcome(state="pending" if self.folder(capture_id).exists() else "absent")
