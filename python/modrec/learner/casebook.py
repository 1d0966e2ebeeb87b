"""What is known of each of a line's captures: its examples, its kind, and whether it can be learnt."""

import logging
from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from modrec.inference.model import Loaded, Model
from modrec.learner.capture import About, Capture, LabelKind
from modrec.learner.ledger import Ledger, State
from modrec.learner.refit import Taught, matched
from modrec.learner.study import Studied, study
from modrec.models.bundle import SHIPPED
from modrec.models.store import Line
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM

log = logging.getLogger(__name__)

Captures = Mapping[str, About]  # by id
_CONTRADICTING = 0.8  # the share of a lesson that an earlier label must have for the new one to be questioned


class Casebook:
    def __init__(self, line: Line) -> None:
        self._line, self._ledger, self._studies = line, Ledger(line), dict[str, Studied]()

    @cached_property
    def base(self) -> Model:
        return Model(self._line.base.path, "cpu", pinned=0)

    @cached_property
    def wideband(self) -> Model:
        return self.base if self.base.form == STREAM else Model(SHIPPED / "wideband", "cpu", pinned=0)

    def study(self, capture_id: str, num_variants: int = 16) -> Studied:
        return study(Capture.load(self._ledger.folder(capture_id)), self.base, self.wideband, num_variants)

    def studied(self, capture_id: str) -> Studied:
        """Kept on disk, so that a lesson does not take longer for every one before it."""
        if capture_id not in self._studies:
            if not (path := self._line.versions / f"{capture_id}.studied").exists():
                self.study(capture_id).save(path)
            self._studies[capture_id] = Studied.load(path, self._line.base.manifest.form)
        return self._studies[capture_id]

    def kind(self, label: str, captures: Captures) -> LabelKind:
        """The last kind that was asked for holds. Otherwise a signal that the base model already names is a system."""
        own = {capture_id: about for capture_id, about in captures.items() if about.label == label}
        if not self._may_be_a_system(label):
            return "mode"
        if asked := [(about.time, capture_id, about.kind) for capture_id, about in own.items() if about.kind]:
            return max(asked)[-1]
        num_named = sum(self.studied(capture_id).named is not None for capture_id in own)
        return "system" if num_named > len(own) / 2 else "mode"

    def taught(self, captures: Captures, kind: LabelKind) -> Taught:
        return {
            label: [self.studied(own) for own, about in captures.items() if about.label == label]
            for label in dict.fromkeys(about.label for about in captures.values())
            if self.kind(label, captures) == kind
        }

    def objections(self, new: Captures, learnt: Captures, now: Loaded, insists: bool) -> dict[str, tuple[State, str]]:
        """Return the captures to retire, with the reasons: flawed or contradicting new ones, or relabelled old ones."""
        label = next(iter(new.values())).label
        found: dict[str, tuple[State, str]] = {
            own: ("refused", flaw) for own in new if (flaw := self._flaw(own, new[own]))
        }
        sound = {own: about for own, about in new.items() if own not in found}
        signals = {own.partition("-")[0] for own in sound}
        others = {own: about.label for own, about in learnt.items() if about.label != label}
        twins = {own: other for own, other in others.items() if own.partition("-")[0] in signals}
        if insists or not sound:
            return found | dict.fromkeys(twins, ("retired", f"It was relabelled as {label}."))
        if (other := next(iter(twins.values()), None) or self._usual_answer(sound, now)) in others.values():
            text = f"This signal was taught before as {other}. If it is {label}, teach it again with --force."
            return found | dict.fromkeys(sound, ("questioned", text))
        return found

    def _may_be_a_system(self, label: str) -> bool:
        return self._line.base.manifest.form == STREAM and label not in self._line.base.manifest.labels

    def _flaw(self, capture_id: str, about: About) -> str | None:
        if about.kind == "system" and not self._may_be_a_system(about.label):
            return "Only a wideband model learns systems, and only under names that are not its modes."
        try:
            self.studied(capture_id)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # one capture that cannot be studied must not hold up every later lesson
            if not isinstance(error, ModrecError):
                log.exception("the capture %s could not be studied", capture_id)
            return f"It was refused: {error}."
        return None

    def _usual_answer(self, new: Captures, now: Loaded) -> str | None:
        """A system may use a taught mode, so one that is said to be a system is compared with systems alone."""
        answers = []
        for capture_id, about in new.items():
            own = matched(now.systems, studied := self.studied(capture_id), now, now.decider)
            modes = now.decider.decide_many(studied.embeddings(now)).label
            answers += (own if about.kind == "system" else np.where(own.astype(bool), own, modes)).tolist()
        answer, count = Counter(answers).most_common(1)[0]
        return answer if count >= _CONTRADICTING * len(answers) else None
