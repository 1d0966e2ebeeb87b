"""A line's captures on disk, each with a note of what became of it. Nothing is ever deleted: it is retired."""

import hashlib
import re
import threading
import time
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


def live_as(label: str, kind: str) -> str:
    return f"{label} is live as a {kind}"


def _captures_in(folder: Path) -> dict[str, About]:
    found = {path.name: about_in(path) for path in folder.glob("*") if re.match(ID_PATTERN, path.name)}
    return dict(sorted(found.items(), key=lambda item: (item[1].time, item[0])))


def _repeat_of(capture_id: str) -> str:
    """Return the id under which the same lesson is stored once more. Its first half still stands for the signal."""
    return f"{capture_id.partition('-')[0]}-{hashlib.sha256(capture_id.encode()).hexdigest()[:8]}"


class Ledger:
    def __init__(self, line: Line) -> None:
        self._line, self._active, self._retired = line, line.path / "captures", line.path / "retired"

    def folder(self, capture_id: str) -> Path:
        return (self._retired if (self._retired / capture_id).exists() else self._active) / capture_id

    def active(self) -> dict[str, About]:
        """Return the captures that count, from the first that was labelled."""
        return _captures_in(self._active)

    def retired(self) -> dict[str, About]:
        return _captures_in(self._retired)

    def add(self, capture: Capture) -> None:
        """Return once it is safely on disk.

        One that is there already is not stored twice, unless it asks again for a kind that another lesson has changed
        since. It is then a lesson of its own, which a rollback can undo.
        """
        with _ADDING:
            self._line.create()
            about, capture_id = capture.about.changed(time=capture.about.time or time.time()), self._latest(capture.id)
            if self._changes_the_kind_back(capture_id, about):
                capture_id = _repeat_of(capture_id)
            if (self._retired / capture_id).exists():
                (self._retired / capture_id / _NOTE).unlink(missing_ok=True)
                self.restore(capture_id)
            elif not (self._active / capture_id).exists():
                Capture(about, capture.samples).save(self._active / capture_id)

    def _latest(self, capture_id: str) -> str:
        while self.folder(repeat := _repeat_of(capture_id)).exists():
            capture_id = repeat
        return capture_id

    def _changes_the_kind_back(self, stored_id: str, about: About) -> bool:
        if not about.kind or not (folder := self.folder(stored_id)).exists():
            return False
        stored_at = about_in(folder).time
        return any(
            other.label == about.label and other.kind not in (None, about.kind) and stored_at <= other.time < about.time
            for other in self.active().values()
        )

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
        """Tell what holds in the current version. A note is as old as its lesson, and the kind may have changed."""
        capture_id = self._latest(capture_id)
        is_retired, lessons = (self._retired / capture_id).exists(), self._line.bundle().manifest.lessons
        note = self.note(capture_id)
        if is_retired:
            return note or Outcome(state="retired")
        if lessons and capture_id in lessons.captures:
            label = about_in(self.folder(capture_id)).label
            truth = live_as(label, lessons.kinds[label])
            return Outcome(state="live", text=note.text if note and note.text.startswith(truth) else f"{truth}.")
        if lessons and capture_id in lessons.deferred:
            text = note.text if note and note.state == "waiting" else ""
            return Outcome(state="waiting", text=text or "It must wait until the network is adapted.")
        return Outcome(state="pending" if self.folder(capture_id).exists() else "absent")
