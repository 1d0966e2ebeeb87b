"""Runs consolidations in a child process, one at a time, while the learner goes on teaching."""

import logging
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import cast

from modrec.learner.consolidation import CANDIDATE, FAILURE, in_background
from modrec.learner.office import Office
from modrec.learner.teacher import Teacher
from modrec.models.bundle import Bundle

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Run:
    teacher: Teacher
    captures: frozenset[str]
    folder: Path
    process: BaseProcess


def _make_idle(pid: int) -> None:
    os.setpriority(os.PRIO_PROCESS, pid, 19)
    if sys.platform == "linux":  # where the scheduler then counts its core as free for a thread that wakes
        with suppress(OSError):  # some containers refuse
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))


class Background:
    def __init__(self, office: Office) -> None:
        self._office = office
        self._run: _Run | None = None

    @property
    def is_busy(self) -> bool:
        return self._run is not None

    def step(self, may_start: bool) -> None:
        """Adopt a network that is ready, drop one that a lesson has overtaken, and start what is due."""
        if run := self._run:
            if set(run.teacher.to_consolidate()) == run.captures:
                if run.process.is_alive():
                    return
                self._finish(run)
            self.close()
        for teacher in list(self._office.teachers.values()) if may_start else ():
            if (captures := teacher.to_consolidate()) and not teacher.was_tried(captures):
                folder, office = self._office.scratch(teacher), self._office
                arguments = teacher.line, captures, folder, office.device, office.settings
                process = get_context("spawn").Process(target=in_background, args=arguments, daemon=True)
                process.start()
                _make_idle(cast(int, process.pid))  # from here, so that its imports yield too
                self._run = _Run(teacher, frozenset(captures), folder, process)
                log.info("adapting the network to %s", ", ".join({about.label for about in captures.values()}))
                return

    def _finish(self, run: _Run) -> None:
        if (run.folder / CANDIDATE).exists():
            log.info("%s", run.teacher.adopt(Bundle.open(run.folder / CANDIDATE), run.captures))
            return
        failure = run.folder / FAILURE
        reason = failure.read_text("utf-8") if failure.exists() else f"its process ended with {run.process.exitcode}"
        log.error("%s", text := f"The network could not be adapted: {reason}.")
        run.teacher.give_up(run.captures, text)

    def close(self) -> None:
        if run := self._run:
            self._run = None
            run.process.kill()
            run.process.join()
            shutil.rmtree(run.folder)
