"""Keeps a line's current version true to its captures. Whoever uses it holds the store's lock."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from modrec.inference.decisions import Decider
from modrec.inference.model import Loaded, Model
from modrec.io.outputs import whole
from modrec.learner.capture import About, Capture, LabelKind
from modrec.learner.ledger import Ledger, State
from modrec.learner.refit import Footing, Taught, Trial, fit_modes, fit_systems, matched, try_modes
from modrec.learner.study import Studied, study
from modrec.models.bundle import SHIPPED, Bundle, head_files, save_bundle, system_files
from modrec.models.manifest import Lessons
from modrec.models.store import Line
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM
from modrec.training.loop import CPU

log = logging.getLogger(__name__)

_WEIGHTS = (3.0, 1.0, 0.3)  # of a taught mode against the others, tried in turn until it takes little from them
_MOST_TAKEN, _MOST_TAKEN_OF_ONE, _LEAST_NAMED = 0.008, 0.3, 0.5
_CONTRADICTING = 0.8  # the share of a capture that an earlier label must have for the new one to be questioned
_MOST_FORGOTTEN = 0.01
_TRIED = "tried"


def _objection(trial: Trial, label: str) -> str | None:
    other, share = trial.worst[label]
    if share > _MOST_TAKEN_OF_ONE or trial.taken[label] > _MOST_TAKEN:
        return f"it would take {share:.0%} of {other}, and {trial.taken[label]:.1%} of all the old modes"
    if trial.named[label] < _LEAST_NAMED:
        return f"only {trial.named[label]:.0%} of its held-out examples would get the label"
    return None


class Teacher:
    def __init__(self, line: Line) -> None:
        self.line, self.ledger = line, Ledger(line)
        self._studies: dict[str, Studied] = {}
        self._loaded: Loaded | None = None

    @cached_property
    def base(self) -> Model:
        return Model(self.line.base.path, "cpu", pinned=0)

    @cached_property
    def wideband(self) -> Model:
        return self.base if self.base.form == STREAM else Model(SHIPPED / "wideband", "cpu", pinned=0)

    @property
    def lessons(self) -> Lessons:
        number, base = self.line.current(), self.line.base
        own = self.line.bundle(number).manifest.lessons if number else None
        return own or Lessons(number=0, previous=0, change="", time="", num_own=len(base.embeddings()[1]))

    def absorb(self) -> None:
        """Learn each label's new captures, and unlearn those that were retired."""
        active, lessons = self.ledger.active(), self.lessons
        if gone := {*lessons.captures, *lessons.deferred} - set(active):
            self._commit(
                f"dropped {len(gone)} captures",
                {own: active[own] for own in lessons.captures if own in active},
                lessons.weights,
            )
        known = {*lessons.captures, *lessons.deferred}
        for label in dict.fromkeys(about.label for own, about in active.items() if own not in known):
            self._learn(
                label, {own: about for own, about in active.items() if about.label == label and own not in known}
            )
        if not (self.line.versions / "current").exists() and self.line.versions.exists():
            self.line.point_at(0)

    def forget(self, label: str) -> str:
        if not (own := [capture_id for capture_id, about in self.ledger.active().items() if about.label == label]):
            raise ModrecError(f"{label!r} was not taught to this model; `modrec models list` shows what was")
        for capture_id in own:
            self.ledger.retire(capture_id, "retired", "forgotten")
        self._commit(f"forgot {label}", self._learnt(), self.lessons.weights)
        return f"Forgot {label}. Its {len(own)} captures are retired; `modrec models rollback` undoes this."

    def rollback(self) -> str:
        now = self.lessons
        if not now.number:
            raise ModrecError("there is nothing to roll back: this is the model as it came")
        before = self.line.bundle(now.previous).manifest.lessons if now.previous else None
        wanted, active = {*before.captures, *before.deferred} if before else set(), self.ledger.active()
        for capture_id in {*now.captures, *now.deferred} & set(active) - wanted:
            self.ledger.retire(capture_id, "retired", "rolled back")
        for capture_id in wanted - set(active):
            self.ledger.restore(capture_id)
        self.line.point_at(now.previous)
        if before and now.consolidated != before.consolidated:  # or the background would do it all again
            self.give_up(now.consolidated, "The adapted network was rolled back.")
        return f"Undid version {now.number} ({now.change}); version {now.previous} is current."

    def to_consolidate(self) -> dict[str, About]:
        """Return the captures of every taught mode, if the network has yet to see some of them."""
        lessons = self.lessons
        captures = {
            own: about for own, about in self.ledger.active().items() if own in (*lessons.captures, *lessons.deferred)
        }
        modes = {
            own: about
            for own, about in captures.items()
            if own in lessons.deferred or lessons.kinds.get(about.label) == "mode"
        }
        return modes if set(modes) - set(lessons.consolidated) else {}

    def adopt(self, candidate: Bundle, captures: Collection[str]) -> str:
        """Make an adapted network current, if it forgets little and names the taught modes as well as the last one."""
        lessons, active = self.lessons, self.ledger.active()
        wanted = {own: about for own, about in active.items() if own in (*lessons.captures, *lessons.deferred)}
        modes, footing = self._taught(wanted, "mode"), self._footing(candidate, len(candidate.embeddings()[1]))
        weights = dict.fromkeys(modes, _WEIGHTS[0])
        for weight in _WEIGHTS:
            trial = try_modes(footing, modes, weights)
            if not (objections := {label: text for label in modes if (text := _objection(trial, label))}):
                break
            if weight != _WEIGHTS[-1]:
                weights |= dict.fromkeys(objections, _WEIGHTS[_WEIGHTS.index(weight) + 1])
        reasons = [f"for {label}, {text}" for label, text in objections.items()]
        if (lost := candidate.manifest.scores["forgotten"]) > _MOST_FORGOTTEN:
            reasons.append(f"the old modes would lose {100 * lost:.1f} points")
        if learnt := self._taught(self._learnt(), "mode"):
            before = try_modes(self._footing(), learnt, lessons.weights).named
            reasons += [
                f"{label} would fall from {share:.0%} to {trial.named[label]:.0%}"
                for label, share in before.items()
                if trial.named[label] < share - 0.1
            ]
        if reasons:
            self.give_up(captures, text := f"The adapted network was turned down: {'; '.join(reasons)}.")
            return text
        for capture_id in lessons.deferred:
            label = active[capture_id].label
            self.ledger.write_note(
                capture_id,
                "live",
                f"{label} is live as a mode, and has {trial.named[label]:.0%} of its held-out examples.",
            )
        version = self._commit("adapted the network", wanted, weights, footing, consolidated=list(captures))
        return f"The network is adapted to {', '.join(modes)}, in model {version}."

    def was_tried(self, captures: Collection[str]) -> bool:
        return (path := self.line.versions / _TRIED).exists() and set(captures) <= set(path.read_text().split())

    def give_up(self, captures: Collection[str], reason: str) -> None:
        """Refuse those of the captures that were waiting for an adapted network, and do not try the rest again."""
        with whole(self.line.versions / _TRIED, overwrite=True) as partial:
            partial.write_text(" ".join(captures))
        if waiting := set(self.lessons.deferred) & set(captures):
            for capture_id in waiting:
                self.ledger.retire(capture_id, "refused", reason)
            self.absorb()

    def _studied(self, capture_id: str) -> Studied:
        """Kept on disk, so that a lesson does not take longer for every one before it."""
        if capture_id not in self._studies:
            if not (path := self.line.versions / f"{capture_id}.studied").exists():
                study(Capture.load(self.ledger.folder(capture_id)), self.base, self.wideband).save(path)
            self._studies[capture_id] = Studied.load(path, self.base.form)
        return self._studies[capture_id]

    def _learnt(self) -> dict[str, About]:
        learnt = self.lessons.captures
        return {own: about for own, about in self.ledger.active().items() if own in learnt}

    def _kind(self, label: str, captures: Mapping[str, About]) -> LabelKind:
        """The last kind that was asked for holds. Otherwise a signal that the base model already names is a system."""
        own = {capture_id: about for capture_id, about in captures.items() if about.label == label}
        if self.base.form != STREAM or label in self.line.base.manifest.labels:
            return "mode"
        if asked := [about.kind for about in own.values() if about.kind]:
            return asked[-1]
        return (
            "system" if np.mean([self._studied(capture_id).named is not None for capture_id in own]) > 0.5 else "mode"
        )

    def _taught(self, captures: Mapping[str, About], kind: LabelKind) -> Taught:
        labels = [
            label
            for label in dict.fromkeys(about.label for about in captures.values())
            if self._kind(label, captures) == kind
        ]
        return {
            label: [self._studied(own) for own, about in captures.items() if about.label == label] for label in labels
        }

    def _footing(self, bundle: Bundle | None = None, num_own: int | None = None) -> Footing:
        bundle = bundle or self.line.bundle()
        self._loaded = Loaded.of(bundle, CPU, self._loaded)
        embeddings, targets = (column[: num_own or self.lessons.num_own] for column in bundle.embeddings())
        return Footing(self.line.base.manifest, self._loaded, embeddings, targets)

    def _flaw(self, capture_id: str, about: About) -> str | None:
        if about.kind == "system" and (self.base.form != STREAM or about.label in self.line.base.manifest.labels):
            return "Only a wideband model learns systems, and only under names that are not its modes."
        try:
            self._studied(capture_id)
        except ModrecError as error:
            return f"It was refused: {error}."
        return None

    def _rival(self, label: str, new: Mapping[str, About], now: Loaded) -> str | None:
        """Return an earlier label for the same signal. A system may use a taught mode, if it is said to be one."""
        answers = []
        for capture_id, about in new.items():
            own = matched(now.systems, studied := self._studied(capture_id), now, now.decider)
            modes = now.decider.decide_many(studied.embeddings(now)).label
            answers += (own if about.kind == "system" else np.where(own.astype(bool), own, modes)).tolist()
        other, count = Counter(answers).most_common(1)[0]
        return (
            other if other != label and other in self.lessons.kinds and count >= _CONTRADICTING * len(answers) else None
        )

    def _screened(self, label: str, new: Mapping[str, About], now: Loaded, is_proven: bool) -> dict[str, About]:
        """Retire the new captures that cannot be learnt, or that contradict earlier ones, and return the rest."""
        verdicts: dict[str, tuple[State, str]] = {
            own: ("refused", flaw) for own, about in new.items() if (flaw := self._flaw(own, about))
        }
        sound = {own: about for own, about in new.items() if own not in verdicts}
        signals = {own[:16] for own in sound}
        twins = {
            own: about.label for own, about in self._learnt().items() if own[:16] in signals and about.label != label
        }
        if is_proven or any(about.force for about in sound.values()):
            verdicts |= dict.fromkeys(twins, ("retired", f"It was relabelled as {label}."))
        elif sound and (other := next(iter(twins.values()), None) or self._rival(label, sound, now)):
            text = f"This signal was taught before as {other}. If it is {label}, teach it again with --force."
            verdicts |= dict.fromkeys(sound, ("questioned", text))
        for capture_id, (state, text) in verdicts.items():
            log.info("%s: %s", label, text)
            self.ledger.retire(capture_id, state, text)
        return {own: about for own, about in new.items() if own not in verdicts}

    def _learn(self, label: str, new: dict[str, About]) -> None:
        footing = self._footing()
        is_proven = all((note := self.ledger.note(own)) and note.state == "live" for own in new)  # on an earlier base
        new = self._screened(label, new, footing.model, is_proven)
        if not new:
            return
        learnt, weights = self._learnt(), self.lessons.weights
        captures = learnt | new
        if self._kind(label, captures) == "system":
            own, decider = self._taught(captures, "system"), footing.model.decider
            systems = fit_systems(footing.model, decider, own, self.line.base.systems(), for_trial=True)
            held = [
                answer for each in own[label] for answer in matched(systems, each, footing.model, decider)[each.is_held]
            ]
            named = float(np.mean([answer == label for answer in held])) if held else 1.0
            uses = Counter(each.named or "an unknown mode" for each in own[label]).most_common(1)[0][0]
            kind = f"a system that uses {uses}"
        else:
            modes, kind = self._taught(captures, "mode"), "a mode"
            for weight in _WEIGHTS:
                trial = try_modes(footing, modes, weights := weights | {label: weight})
                if not (objection := _objection(trial, label)) or trial.named[label] < _LEAST_NAMED:
                    break
            if objection and not is_proven:
                self._note(new, "waiting", f"{label} must wait until the network is adapted: as it is, {objection}.")
                self._commit(f"deferred {label}", learnt, self.lessons.weights, deferred=new)
                return
            named = trial.named[label]
        self._note(new, "live", f"{label} is live as {kind}, and has {named:.0%} of its held-out examples.")
        self._commit(f"taught {label}", captures, weights)

    def _note(self, captures: Collection[str], state: State, text: str) -> None:
        log.info("%s", text)
        for capture_id in captures:
            self.ledger.write_note(capture_id, state, text)

    def _commit(
        self,
        change: str,
        captures: Mapping[str, About],
        weights: Mapping[str, float],
        footing: Footing | None = None,
        deferred: Collection[str] = (),
        consolidated: list[str] | None = None,
    ) -> str:
        """Write a version that has learnt `captures`, and make it current."""
        before, active, base = self.lessons, self.ledger.active(), self.line.base
        modes, systems = self._taught(captures, "mode"), self._taught(captures, "system")
        if not modes:  # the base network serves again, once every mode that it was adapted to is gone
            footing, consolidated = self._footing(base, len(base.embeddings()[1])), []
        footing, weights = footing or self._footing(), {label: weights.get(label, _WEIGHTS[1]) for label in modes}
        about: Any = base.manifest
        head, files = base.head(), base.files()
        if modes:
            fitted = fit_modes(footing, modes, weights)
            about, head = fitted.about, fitted.head
            files |= footing.model.bundle.files(only_network=True) | head_files(head, fitted.embeddings, fitted.targets)
        files |= system_files(fit_systems(footing.model, Decider(head, about), systems, base.systems()))
        lessons = Lessons(
            number=self.line.next_number(),
            previous=before.number,
            change=change,
            time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            kinds={**dict.fromkeys(modes, "mode"), **dict.fromkeys(systems, "system")},
            weights=dict(weights),
            captures=list(captures),
            deferred=[own for own in (*before.deferred, *deferred) if own in active and own not in captures],
            consolidated=before.consolidated if consolidated is None else consolidated,
            num_own=len(footing.targets),
        )
        about = about.model_copy(update={"lessons": lessons, "parent": self.line.bundle().manifest.version})
        name = f"{base.manifest.version.rpartition('-')[0]}+{lessons.number}"
        saved = save_bundle(self.line.versions / str(lessons.number), name, about, {}, files)
        self.line.point_at(lessons.number)
        return saved.manifest.version
