"""A simulated band in which signals come and go, played through the classifier block."""

import tempfile
from pathlib import Path

from gnuradio import blocks, gr
from modrec.blocks.classifier import modulation_classifier
from modrec.evaluation.matching import results_of
from modrec.flowgraphs.running import run_to_end
from modrec.records.dominant import dominant
from modrec.records.result import Result
from modrec.records.truth import Truth
from modrec.signals.scenes import Emitter, render

SAMPLE_RATE_HZ = 1e6
DURATION_S = 4.0

# Mode, offset and rough width in kHz, SNR in dB, and when it is on, in seconds.
_SCHEDULE = (
    ("OOK", -410, 8, 20, 0.3, 0.7),
    ("QPSK", -310, 50, 16, 0.0, 2.5),
    ("NBFM", -215, 11, 22, 0.8, 4.0),
    ("4FSK", -150, 8, 18, 1.5, 3.2),
    ("LoRa", -20, 125, 12, 2.2, 2.5),
    ("AM", 110, 6, 30, 0.0, 3.0),
    ("GFSK", 170, 20, 15, 3.1, 3.25),
    ("16QAM", 250, 40, 24, 1.0, 4.0),
    ("OFDM", 390, 120, 18, 0.5, 1.6),
)


def run_demo(seed: int, device: str) -> list[tuple[Truth, Result | None]]:
    """Return each signal that was sent, with what was heard in its place."""
    classifier = modulation_classifier(SAMPLE_RATE_HZ, device=device)
    emitters = [
        Emitter(
            label, 1e3 * offset, 1e3 * width, snr_db, [(int(on * SAMPLE_RATE_HZ), int((off - on) * SAMPLE_RATE_HZ))]
        )
        for label, offset, width, snr_db, on, off in _SCHEDULE
    ]
    scene = render(emitters, int(DURATION_S * SAMPLE_RATE_HZ), SAMPLE_RATE_HZ, seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "band.cf32")
        scene.samples.tofile(path)
        results = run_to_end(classifier, blocks.file_source(gr.sizeof_gr_complex, str(path)))
    return [(truth, dominant(results_of(truth, results))) for truth in scene.truths]
