"""Takes what a store was taught to another: a folder that is a model, and holds its captures."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from modrec.io.outputs import whole
from modrec.learner.capture import META, Capture, about_in
from modrec.learner.ledger import Ledger
from modrec.models.bundle import Bundle
from modrec.models.store import Line
from modrec.records.errors import ModrecError


def export_line(line: Line, output: Path) -> Bundle:
    bundle, ledger = line.bundle(), Ledger(line)
    lessons = bundle.manifest.lessons if line.current() else None
    with whole(output) as partial:
        bundle.copy_to(partial)
        for capture_id in lessons.captures if lessons else ():
            shutil.copytree(ledger.folder(capture_id), partial / "captures" / capture_id)
    return bundle


def exported_captures(folder: Path, line: Line) -> Iterator[Capture]:
    line.base.require(Bundle.open(folder).manifest.form, f"{folder} was taught on")
    if not (found := sorted(folder.glob(f"captures/*/{META}"))):
        raise ModrecError(f"{folder} holds no captures; to use it as it is, give it as --model")
    folders = sorted((path.parent for path in found), key=lambda own: about_in(own).time)  # the last lesson decides
    return map(Capture.load, folders)
