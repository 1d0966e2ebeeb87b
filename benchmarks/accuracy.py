"""Measures accuracy through the Python API, with default settings.

Usage: .venv/bin/python benchmarks/accuracy.py [--seed N] [--scale X] [--verbose] [STUDY ...]
"""

import argparse
from collections import Counter, defaultdict
from functools import cache, partial

import numpy as np

import bands
import modrec
import stock_signals
from modrec.evaluation.calibration import expected_calibration_error
from modrec.evaluation.matching import dominant, results_of
from modrec.records.labels import FAMILY_OF, KNOWN_MODES, RESERVED_MODES, UNKNOWN
from modrec.signals.impairments import unbalance
from modrec.signals.scenes import Emitter, render
from modrec.signals.shaping import log_uniform

model = cache(modrec.Model)


class Tally:
    """Counts passes under named headings, and keeps a note of each failure."""

    def __init__(self):
        self.outcomes, self.notes = defaultdict(list), defaultdict(list)

    def add(self, heading, passed, note=""):
        self.outcomes[heading].append(bool(passed))
        if not passed:
            self.notes[heading].append(note)

    def show(self, verbose):
        for heading, outcomes in self.outcomes.items():
            print(f"  {heading}: {np.mean(outcomes):.1%} of {len(outcomes)}")
            if verbose and self.notes[heading]:
                print(
                    "     ",
                    "; ".join(
                        f"{note} x{n}" if n > 1 else note for note, n in Counter(self.notes[heading]).most_common(40)
                    ),
                )


def heard(samples, rate_hz):
    return modrec.classify(samples, rate_hz, model=model())


def stock(tally, seed, scale):
    """GNU Radio's modulators."""
    for number, (kind, label) in enumerate(stock_signals.MODES.items()):
        for case in range(int(25 * scale)):
            for snr_db in (10, 22):
                results = heard(*stock_signals.random_case(np.random.default_rng([seed, number, case]), kind, snr_db))
                best = dominant(results)
                note = f"{kind}/{case} as {best and best.label}"
                if snr_db == 10:
                    tally.add("family at 10 dB", best and best.family == FAMILY_OF[label], note)
                else:
                    tally.add("mode at 22 dB", best and best.label == label, note)
                    tally.add("one track at 22 dB", len({result.track for result in results}) == 1, note)


def pauses(tally, seed, scale):
    """Eight seconds of speech with pauses of up to two, at 22 dB."""
    for number, label in enumerate(("AM", "NBFM", "WBFM")):
        for case in range(int(10 * scale)):
            rng = np.random.default_rng([seed, 20, number, case])
            clean, rate_hz = stock_signals.voice(rng, label, 8, rng.uniform(0.5, 2))
            samples = stock_signals.on_air(rng, clean, 22, rng.uniform(-0.2, 0.2) * (case % 3 > 0), label == "AM")
            names = {(result.track, result.label) for result in heard(samples, rate_hz)}
            tally.add(
                "one track with the right label",
                [name for _, name in names] == [label],
                f"{label}/{case} {sorted(names)}",
            )


def empty(tally, seed, scale):
    """Bands with nothing in them, and mirror images."""
    for case in range(int(30 * scale)):
        rng = np.random.default_rng([seed, 21, case])
        for name, samples in bands.empty_bands(rng).items():
            results = heard(samples, rng.choice([48e3, 250e3, 2.4e6]))
            tally.add("no result", not results, f"{name}/{case} as {results and results[0].label}")
        label, offset = str(rng.choice(KNOWN_MODES)), rng.choice([-1, 1]) * rng.uniform(80e3, 400e3)
        bursts = [(100_000, 120_000)] if case % 2 else None
        scene = render(
            [Emitter(label, offset, log_uniform(rng, 5e3, 60e3), rng.uniform(40, 55), bursts)], 400_000, 1e6, case
        )
        results = heard(unbalance(scene.samples, -30, rng.uniform(0, 7)), 1e6)
        tally.add("no mirror image", results and all(r.freq_offset_hz * offset > 0 for r in results), f"{label}/{case}")


def crowded(tally, seed, scale):
    """Full bands, with neighbours up to 30 dB stronger one bandwidth away."""
    for case in range(int(30 * scale)):
        scene = bands.crowded(1000 * seed + case)
        results = heard(scene.samples, scene.sample_rate_hz)
        claimed = set()
        for truth in scene.truths:
            own = results_of(truth, results)
            claimed.update(result.track for result in own)
            tracks, best = {result.track for result in own}, dominant(own)
            note = f"{truth.label}/{case}@{truth.freq_offset_hz / 1e3:.0f}"
            whole = best and best.bandwidth_hz < 3 * truth.bandwidth_hz + 100
            tally.add("found as one signal", len(tracks) == 1 and whole, f"{note} {truth.snr_db:.0f} dB {len(tracks)}")
            if truth.snr_db <= 15:
                continue
            tally.add("mode above 15 dB", best and best.label == truth.label, f"{truth.label} as {best and best.label}")
            if truth.label != "CW":  # a tone has no width of its own to measure against
                tally.add(
                    "centre within 5%",
                    best and abs(best.freq_offset_hz - truth.freq_offset_hz) < 0.05 * truth.bandwidth_hz,
                    truth.label,
                )
                tally.add(
                    "bandwidth within 20%", best and abs(best.bandwidth_hz / truth.bandwidth_hz - 1) < 0.2, truth.label
                )
                tally.add("SNR within 2 dB", best and abs(best.snr_db - truth.snr_db) < 2, truth.label)
            if FAMILY_OF[truth.label] in ("psk", "qam", "fsk"):
                ratio = best and (best.symbol_rate_hz or 0) / truth.symbol_rate_hz
                tally.add("symbol rate within 2%", ratio and abs(ratio - 1) < 0.02, f"{truth.label} {ratio or 0:.2f}")
        for track, result in {result.track: result for result in results}.items():
            tally.add(
                "tracks that are real", track in claimed, f"{result.label}/{case}@{result.freq_offset_hz / 1e3:.0f}"
            )


def extremes(tally, seed, scale):
    """100 Hz to 10 MHz in one 20 MS/s scene, and ten broadcast stations."""
    for case in range(max(int(3 * scale), 1)):
        for name, make in (("extremes", bands.extremes), ("broadcast", bands.broadcast)):
            scene = make(1000 * seed + case)
            results = heard(scene.samples, scene.sample_rate_hz)
            sent = Counter(label for label, _ in {(truth.label, truth.freq_offset_hz) for truth in scene.truths})
            named = Counter(label for label, _ in {(result.label, result.track) for result in results})
            every = all(results_of(truth, results) for truth in scene.truths)
            tally.add(f"{name}: each found once", every and named.total() == sent.total(), f"{case} {dict(named)}")
            tally.add(f"{name}: each found once and named", every and named == sent, f"{case} {dict(named)}")


def _single(label, seed, case, snr_db):
    rng = np.random.default_rng([seed, 22, case, *label.encode()])
    width = log_uniform(rng, 10e3, 200e3)
    length = int(log_uniform(rng, 1000, 8000) / width * 1e6)
    emitter = Emitter(
        label, rng.uniform(-250e3, 250e3), width, snr_db, [(length // 2, length)] if case % 2 else None, False, True
    )
    return dominant(
        heard(render([emitter], 2 * length if case % 2 else length, 1e6, int(rng.integers(1 << 30))).samples, 1e6)
    )


def unknown(tally, seed, scale):
    """Reserved and known modes at 15 dB, device-like; calibration from 0 to 30 dB."""
    for label in RESERVED_MODES:
        for case in range(int(40 * scale)):
            best = _single(label, seed, case, 15)
            for heading in [f"{label} called unknown"] + ["reserved modes but 32APSK called unknown"] * (
                label != "32APSK"
            ):
                tally.add(heading, best and best.label == UNKNOWN, f"{label} as {best and best.label}")
    at_15, spread = [], []
    for label in KNOWN_MODES:
        for case in range(int(20 * scale)):
            best = _single(label, seed, case, 15)
            tally.add("known modes not called unknown", not best or best.label != UNKNOWN, label)
            tally.add("known modes named", best and best.label == label, f"{label} as {best and best.label}")
            other = _single(label, seed, 10_000 + case, 30 * (case + 0.5) / int(20 * scale))
            for pairs, result in ((at_15, best), (spread, other)):
                pairs += [(result.confidence, result.label == label)] if result else []
    for name, pairs in (("at 15 dB", at_15), ("from 0 to 30 dB", spread)):
        print(
            f"  calibration error {name}: {expected_calibration_error(*zip(*pairs, strict=True)):.3f} over {len(pairs)}"
        )


STUDIES = {study.__name__: study for study in (stock, pauses, empty, crowded, extremes, unknown)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--seed", type=int, default=200, help="tune on other seeds than the default")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of cases")
    parser.add_argument("--verbose", action="store_true", help="list the failures")
    parser.add_argument("--model", help="in place of the shipped one")
    arguments = parser.parse_args()
    model = cache(partial(modrec.Model, arguments.model))
    print(model())
    for name in arguments.studies or STUDIES:
        print(f"{name}: {STUDIES[name].__doc__}", flush=True)
        counts = Tally()
        STUDIES[name](counts, arguments.seed, arguments.scale)
        counts.show(arguments.verbose)
