"""What the learner does with each request, whether it came over the wire or from this process."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from modrec.learner.capture import Capture, checked_label
from modrec.learner.consolidation import Consolidation, consolidate
from modrec.learner.teacher import Teacher
from modrec.learner.wire import Refused, Reply, Request
from modrec.models.bundle import MANIFEST, Bundle
from modrec.models.store import Store
from modrec.records.errors import ModrecError


class Office:
    """Whoever makes one holds the store's lock."""

    def __init__(self, store: Store, device: str = "auto", settings: Consolidation | None = None) -> None:
        store.prepare()
        self.store, self.device, self.settings = store, device, settings
        self.teachers: dict[str, Teacher] = {}

    def teacher(self, line_name: str, model: str | None = None) -> Teacher:
        if line_name not in self.teachers:
            if model and line_name not in self.store.line_names():
                self.store.line(Bundle.open(model)).create()
            self.teachers[line_name] = Teacher(self.store.line_named(line_name))
        return self.teachers[line_name]

    def answer(self, request: Request, data: bytes = b"") -> Reply:
        """`capture`, `outcomes` and `fetch` are quick, and may run beside one of the others."""
        teacher = self.teacher(request.line, request.model)
        if request.op == "capture":
            try:
                if not request.about:
                    raise ModrecError("a capture needs `about`")
                capture = Capture.of_bytes(request.about, data)
            except ModrecError as error:
                raise Refused(str(error)) from error
            teacher.ledger.add(capture)
            return {"id": capture.id}, []
        if request.op == "outcomes":
            outcomes = {own: teacher.ledger.outcome(own).model_dump() for own in request.ids}
            return {"outcomes": outcomes, "version": teacher.line.bundle().manifest.version}, []
        if request.op == "fetch":
            bundle = teacher.line.bundle(number := teacher.line.current())
            files = {}
            if number and bundle.manifest.version != request.have:
                files = bundle.files() | {MANIFEST: (bundle.path / MANIFEST).read_bytes()}
            return {"number": number, "version": bundle.manifest.version, "files": list(files)}, list(files.values())
        teacher.absorb()
        if request.op == "forget":
            return {"text": teacher.forget(checked_label(request.label))}, []
        if request.op == "rollback":
            return {"text": teacher.rollback()}, []
        if request.op == "consolidate":
            return {"text": self.consolidate(teacher)}, []
        return {"text": f"Model {teacher.line.bundle().manifest.version} is current."}, []

    def scratch(self, teacher: Teacher) -> Path:
        """Return a new folder, which the next learner clears away if this one is killed."""
        return Path(tempfile.mkdtemp(".partial", dir=teacher.line.versions))

    def consolidate(self, teacher: Teacher, on_progress: Callable[[float], object] = float) -> str:
        if not (captures := teacher.to_consolidate()):
            return "The network has seen every taught mode."
        folder = self.scratch(teacher)
        try:
            return teacher.adopt(
                consolidate(teacher, captures, folder / "new", self.device, self.settings, on_progress), captures
            )
        except ModrecError as error:
            teacher.give_up(captures, text := f"The network could not be adapted: {error}.")
            return text
        finally:
            shutil.rmtree(folder)
