"""Keeps a line's current version true to its captures. Whoever uses it holds the store's lock."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from modrec.inference.decisions import Decider
from modrec.inference.model import Loaded
from modrec.io.outputs import whole
from modrec.learner.capture import About
from modrec.learner.casebook import Captures, Casebook
from modrec.learner.ledger import Ledger, State, live_as
from modrec.learner.refit import Footing, fit_modes, fit_systems
from modrec.learner.trials import WEIGHTS, try_modes, try_system, weighed
from modrec.models.bundle import Bundle, head_files, save_bundle, system_files
from modrec.models.manifest import Description, Lessons
from modrec.models.store import Line
from modrec.records.errors import ModrecError
from modrec.training.loop import CPU

log = logging.getLogger(__name__)

_MOST_FORGOTTEN, _MOST_FALL = 0.01, 0.1  # by an adapted network: of the old modes, and of a taught one
_TRIED = "tried"  # a file of the captures of the last consolidation that failed
_FORGOTTEN = "It was forgotten."


def _live(label: str, kind: str, share: float) -> str:
    return f"{live_as(label, kind)}, and has {share:.0%} of its held-out examples."


class Teacher:
    def __init__(self, line: Line) -> None:
        self.line, self.ledger, self.casebook = line, Ledger(line), Casebook(line)
        self._loaded: Loaded | None = None

    @property
    def lessons(self) -> Lessons:
        return self._lessons_of(self.line.current())

    def absorb(self) -> None:
        """Learn each label's new captures, and unlearn those that were retired."""
        active, lessons = self.ledger.active(), self.lessons
        if active:
            self.line.create()
        if gone := lessons.taken - set(active):
            self._commit(f"dropped {len(gone)} captures", self._active(lessons.captures), lessons.weights)
        new = {own: about for own, about in active.items() if own not in lessons.taken}
        for label in dict.fromkeys(about.label for about in new.values()):
            self._learn(label, {own: about for own, about in new.items() if about.label == label})
        self.line.mark_rebuilt()

    def forget(self, label: str) -> str:
        if not (own := [capture_id for capture_id, about in self.ledger.active().items() if about.label == label]):
            raise ModrecError(f"{label!r} was not taught to this model; `modrec models list` shows what was")
        for capture_id in own:
            self.ledger.retire(capture_id, "retired", _FORGOTTEN)
        self._commit(f"forgot {label}", self._active(self.lessons.captures), self.lessons.weights)
        return f"Forgot {label}. Its {len(own)} captures are retired; `modrec models rollback` undoes this."

    def rollback(self) -> str:
        if not (now := self.lessons).number:
            raise ModrecError("there is nothing to roll back: this is the model as it came")
        undone = f"Undid version {now.number} ({now.change})"
        if self.line.has(now.previous):
            self._return_to(self._lessons_of(now.previous))
            self.line.point_at(now.previous)
            return f"{undone}; version {now.previous} is current."
        self._return_to(before := self._inferred_previous())
        if not before.taken:
            self.line.point_at(0)
            return f"{undone}; version 0 is current."
        captures, weights = self._active(before.captures), now.weights
        modes = self.casebook.taught(captures, "mode")
        if restored := set(modes) - set(weights):
            weights, _ = weighed(self._footing(), modes, weights, restored)
        self._commit(before.change, captures, weights, previous=now.previous)
        return (
            f"{undone}. The version before it had been deleted, and is made again from the captures; "
            f"version {self.line.current()} is current."
        )

    def to_consolidate(self) -> dict[str, About]:
        """Return the captures of every taught mode, if the network has yet to see some of them."""
        lessons = self.lessons
        modes = {
            own: about
            for own, about in self._active(lessons.taken).items()
            if own in lessons.deferred or lessons.kinds.get(about.label) == "mode"
        }
        return modes if set(modes) - set(lessons.consolidated) else {}

    def adopt(self, candidate: Bundle, captures: Collection[str]) -> str:
        """Make an adapted network current, if it forgets little and names the taught modes as well as the last one."""
        lessons = self.lessons
        wanted, footing = self._active(lessons.taken), self._footing(candidate)
        modes = self.casebook.taught(wanted, "mode")
        weights, scores = weighed(footing, modes, {}, modes)
        reasons = [f"for {label}, {score.objection}" for label, score in scores.items() if score.objection]
        if (lost := candidate.manifest.scores["forgotten"]) > _MOST_FORGOTTEN:
            reasons.append(f"the old modes would lose {100 * lost:.1f} points")
        if learnt := self.casebook.taught(self._active(lessons.captures), "mode"):
            for label, before in try_modes(self._footing(), learnt, lessons.weights).items():
                if scores[label].named < before.named - _MOST_FALL:
                    reasons.append(f"{label} would fall from {before.named:.0%} to {scores[label].named:.0%}")
        if reasons:
            self.give_up(captures, text := f"The adapted network was turned down: {'; '.join(reasons)}.")
            return text
        for capture_id, about in self._active(lessons.deferred).items():
            self.ledger.write_note(capture_id, "live", _live(about.label, "mode", scores[about.label].named))
        # A rollback undoes the lesson with its adaptation.
        version = self._commit(
            f"{lessons.change}, adapted",
            wanted,
            weights,
            footing=footing,
            consolidated=captures,
            previous=lessons.previous,
        )
        return f"The network is adapted to {', '.join(modes)}, in model {version}."

    def was_tried(self, captures: Collection[str]) -> bool:
        return (path := self.line.versions / _TRIED).exists() and set(captures) <= set(path.read_text().split())

    def give_up(self, captures: Collection[str], reason: str) -> None:
        """Refuse those of the captures that were waiting for an adapted network, and do not try the rest again."""
        with whole(self.line.versions / _TRIED, overwrite=True) as partial:
            partial.write_text(" ".join(captures))
        now = self.lessons
        for capture_id in (waiting := set(now.deferred) & set(captures)):
            self.ledger.retire(capture_id, "refused", reason)
        if waiting and self.line.has(now.previous) and self._lessons_of(now.previous).taken == now.taken - waiting:
            self.line.point_at(now.previous)
        self.absorb()

    def _lessons_of(self, number: int) -> Lessons:
        return (self.line.bundle(number).manifest.lessons if number else None) or Lessons()

    def _return_to(self, before: Lessons) -> None:
        """Make the active captures those of an earlier version."""
        active = set(self.ledger.active())
        for capture_id in self.lessons.taken & active - before.taken:
            self.ledger.retire(capture_id, "retired", "It was rolled back.")
        for capture_id in before.taken - active:
            self.ledger.write_note(capture_id, "live" if capture_id in before.captures else "waiting", "")
            self.ledger.restore(capture_id)

    def _inferred_previous(self) -> Lessons:
        """Work out from the captures what the version before this one held. Release 0.2.0 deleted old versions."""
        now = self.lessons
        kept = self._active(now.taken)

        def did(verb: str, about: About) -> bool:
            return bool(re.fullmatch(f"({verb}) {re.escape(about.label)}(, adapted)*", now.change))

        taught = {own: about.time for own, about in kept.items() if did("taught|took in", about)}
        last_time = max(taught.values(), default=0)  # which the captures of one lesson share
        kept = {own: about for own, about in kept.items() if taught.get(own) != last_time}
        for own, about in self.ledger.retired().items():
            if did("forgot", about) and (note := self.ledger.note(own)) and note.text == _FORGOTTEN:
                kept[own] = about
        _, label = max(((about.time, about.label) for about in kept.values()), default=(0, ""))
        return Lessons(
            change=f"taught {label}",
            captures=[own for own in kept if own not in now.deferred],
            deferred=[own for own in kept if own in now.deferred],
        )

    def _active(self, ids: Collection[str]) -> dict[str, About]:
        return {own: about for own, about in self.ledger.active().items() if own in ids}

    def _footing(self, untaught: Bundle | None = None) -> Footing:
        """Return that of the current version, or of a bundle that holds no lessons."""
        bundle, count = untaught or self.line.bundle(), None if untaught else self.lessons.num_own
        self._loaded = Loaded.of(bundle, CPU, self._loaded)
        embeddings, targets = bundle.embeddings()
        return Footing(self.line.base.manifest, self._loaded, embeddings[:count], targets[:count])

    def _learn(self, label: str, new: Captures) -> None:
        footing, lessons = self._footing(), self.lessons
        is_proven = all((note := self.ledger.note(own)) and note.state == "live" for own in new)  # on an earlier base
        insists = is_proven or any(about.force for about in new.values())
        objections = self.casebook.objections(new, self._active(lessons.captures), footing.model, insists)
        for capture_id, (state, text) in objections.items():
            log.log(logging.WARNING if is_proven else logging.INFO, "%s: %s", label, text)
            self.ledger.retire(capture_id, state, text)
        if not (new := self._active(new)):
            return
        learnt, weights = self._active(lessons.captures), lessons.weights
        waiting = {own: about for own, about in self._active(lessons.deferred).items() if about.label == label}
        if self.casebook.kind(label, {**learnt, **waiting, **new}) == "system":
            new = {**waiting, **new}  # a system needs no adapted network
        captures = {**learnt, **new}
        if self.casebook.kind(label, captures) == "system":
            systems = self.casebook.taught(captures, "system")
            uses = Counter(own.named or "an unknown mode" for own in systems[label]).most_common(1)[0][0]
            text = _live(
                label, f"system that uses {uses}", try_system(footing, systems, self.line.base.systems(), label)
            )
        else:
            weights, scores = weighed(footing, self.casebook.taught(captures, "mode"), weights, [label])
            if (objection := scores[label].objection) and not is_proven:
                self._note(new, "waiting", f"{label} must wait until the network is adapted: as it is, {objection}.")
                (self.line.versions / _TRIED).unlink(missing_ok=True)
                self._commit(f"took in {label}", learnt, lessons.weights, deferred=new)
                return
            text = _live(label, "mode", scores[label].named)
        self._note(new, "live", text)
        self._commit(f"taught {label}", captures, weights)

    def _note(self, captures: Collection[str], state: State, text: str) -> None:
        log.info("%s", text)
        for capture_id in captures:
            self.ledger.write_note(capture_id, state, text)

    def _commit(
        self,
        change: str,
        captures: Captures,
        weights: Mapping[str, float],
        *,
        deferred: Collection[str] = (),
        footing: Footing | None = None,
        consolidated: Collection[str] = (),
        previous: int | None = None,
    ) -> str:
        """Write a version that has learnt `captures`, and make it current.

        Args:
            footing: That of an adapted network.
            previous: Where a rollback leads, if not to the version that is current now.
        """
        before, base = self.lessons, self.line.base
        modes, systems = (self.casebook.taught(captures, kind) for kind in ("mode", "system"))
        footing, weights = (
            footing or self._footing(None if modes else base),
            {own: weights.get(own, WEIGHTS[2]) for own in modes},
        )
        about: Description = base.manifest
        head, files = base.head(), base.files()
        if modes:
            fitted = fit_modes(footing, modes, weights)
            about, head = fitted.about, fitted.head
            files = {name: data for name, data in files.items() if not name.startswith("network")}
            files |= footing.model.bundle.files(only_network=True) | head_files(head, fitted.embeddings, fitted.targets)
        files |= system_files(fit_systems(footing.model, Decider(head, about), systems, base.systems()))
        lessons = Lessons(
            number=self.line.next_number(),
            previous=before.number if previous is None else previous,
            change=change,
            time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            kinds={**dict.fromkeys(modes, "mode"), **dict.fromkeys(systems, "system")},
            weights=weights,
            captures=list(captures),
            deferred=list(self._active({*before.deferred, *deferred} - set(captures))),
            consolidated=list(consolidated or before.consolidated) if modes else [],
            num_own=len(footing.targets),
        )
        about = about.model_copy(update={"lessons": lessons, "parent": self.line.bundle().manifest.version})
        name = f"{base.manifest.version.rpartition('-')[0]}+{lessons.number}"
        saved = save_bundle(self.line.versions / str(lessons.number), name, about, {}, files)
        self.line.add(lessons.number)
        return saved.manifest.version
