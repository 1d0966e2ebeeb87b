"""Teaches throwaway stores, and scores them on signals that they were not taught.

modes: each reserved mode from five captures, alone and then all six in turn.
systems: the real recordings, five systems at a time.
"""

import argparse
import json
import os
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import modrec
from modrec.evaluation.matching import dominant
from modrec.io.opening import open_recording
from modrec.learner.capture import About, Capture
from modrec.learner.consolidation import consolidate
from modrec.learner.taking import captures_in
from modrec.learner.teacher import Teacher
from modrec.models.bundle import Bundle
from modrec.models.store import Store
from modrec.records.labels import KNOWN_MODES, RESERVED_MODES
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import log_uniform


def transmission(label, seed, case, lengths, snr_db=None):
    """Return one device-like transmission at 1 MS/s, at any offset, gain and rate. Odd cases are bursts."""
    rng = np.random.default_rng([seed, case, *label.encode()])
    width = log_uniform(rng, 40e3, 200e3)
    length = int(log_uniform(rng, *lengths) / width * 1e6)
    snr_db = snr_db or (22 if label == "32APSK" else 15)
    emitter = Emitter(
        label, rng.uniform(-250e3, 250e3), width, snr_db, [(length // 2, length)] if case % 2 else None, False, True
    )
    return render([emitter], length * (1 + case % 2), 1e6, int(rng.integers(1 << 30)), rng.uniform(-70, -20)).samples


@contextmanager
def new_store(exemplars):
    """Yield a teacher of an empty store. The regenerated exemplars take minutes, so the stores share them."""
    with tempfile.TemporaryDirectory() as os.environ["MODREC_HOME"]:
        line = Store.open().line(Bundle.open())
        line.create()
        (line.versions / "exemplars").symlink_to(exemplars)
        yield Teacher(line)


def teach(teacher, captures):
    for capture in captures:
        teacher.ledger.add(capture)
    teacher.absorb()
    return teacher.ledger.outcome(captures[-1].id)


def adapt(teacher):
    if captures := teacher.to_consolidate():
        print(
            "   ",
            teacher.adopt(
                consolidate(teacher, captures, Path(tempfile.mkdtemp(dir=teacher.line.path), "new")), captures
            ),
        )


def named(signals):
    model = modrec.Model(device="cpu")
    answers = [(label, dominant(modrec.classify(samples, 1e6, model=model))) for label, samples in signals]
    return 100 * np.mean([bool(best) and best.label == label for label, best in answers])


def modes(arguments, exemplars):
    seed, count = arguments.seed, arguments.cases
    old = [
        (label, transmission(label, seed + 1, case, (1000, 8000)))
        for label in KNOWN_MODES
        for case in range(count // 5)
    ]
    fresh = {
        label: [(label, transmission(label, seed + 1, case, (1000, 8000))) for case in range(count)]
        for label in RESERVED_MODES
    }
    lessons = {
        label: [
            Capture(About(label=label, sample_rate_hz=1e6, kind="mode"), transmission(label, seed, case, (6000, 20000)))
            for case in range(5)
        ]
        for label in RESERVED_MODES
    }
    with new_store(exemplars):
        before = named(old)
    print(f"{len(old)} signals of the old modes: {before:.1f}%; {count} fresh ones of each new mode")
    for label in arguments.alone:
        with new_store(exemplars) as teacher:
            state = teach(teacher, lessons[label]).state
            print(
                f"{label} at once ({state}): {named(fresh[label]):.0f}%, old modes {named(old) - before:+.1f}",
                flush=True,
            )
            if label == "32APSK":
                adapt(teacher)
                print(f"{label} adapted: {named(fresh[label]):.0f}%, old modes {named(old) - before:+.1f}", flush=True)
    with new_store(exemplars) as teacher:
        print("all six:", [teach(teacher, lessons[label]).state for label in RESERVED_MODES])
        for stage in ("at once", "adapted"):
            if stage == "adapted":
                adapt(teacher)
            shares = ", ".join(f"{label} {named(signals):.0f}%" for label, signals in fresh.items())
            print(f"all six {stage}: {shares}; old modes {named(old) - before:+.1f}", flush=True)


def systems(arguments, exemplars):
    """A file's answer is the label that holds the most energy."""

    entries = json.loads((arguments.recordings / "manifest.json").read_text())
    files = defaultdict(list)
    for entry in entries if isinstance(entries, list) else entries["recordings"]:
        raw = entry["container"] != "wav"
        files[entry["system"]].append(
            (arguments.recordings / entry["path"], (raw and entry["datatype"]) or None, entry["sample_rate"] or None)
        )
    several, counts = [system for system, own in files.items() if len(own) > 1], Counter()
    for first in range(0, len(several), 5):
        with new_store(exemplars) as teacher:
            taught = several[first : first + 5]
            for system in taught:
                taken = list(captures_in(open_recording(*files[system][0]), teacher.casebook.base, About(label=system)))
                print(f"{system}: {teach(teacher, [capture for capture, _ in taken]).text}")
            model = modrec.Model(device="cpu")
            for system, own in files.items():
                for file in own[system in taught :]:
                    best = dominant(modrec.classify_file(*file, model=model))
                    label, kind = best and best.label, "own" if system in taught else "other"
                    wrong = label != system if system in taught else label in taught
                    counts[kind] += 1
                    counts[kind, "wrong"] += wrong
                    if wrong:
                        print(f"    {file[0].name} of {system} is called {label}")
    print(f"own files with the label: {counts['own'] - counts['own', 'wrong']} of {counts['own']}")
    print(f"other systems' files with a taught label: {counts['other', 'wrong']} of {counts['other']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=["modes", "systems"])
    parser.add_argument("--seed", type=int, default=300, help="tune on other seeds than the default")
    parser.add_argument("--cases", type=int, default=100, help="fresh signals of each new mode")
    parser.add_argument("--alone", nargs="*", default=RESERVED_MODES, help="the modes to teach on their own")
    parser.add_argument("--recordings", type=Path, help="a folder of recordings with a manifest.json")
    parser.add_argument("--exemplars", type=Path, default=Path("work/exemplars"), help="keeps the regenerated ones")
    arguments = parser.parse_args()
    arguments.exemplars.mkdir(parents=True, exist_ok=True)
    {"modes": modes, "systems": systems}[arguments.study](arguments, arguments.exemplars.absolute())
