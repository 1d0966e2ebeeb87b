"""The family that the shipped model gives TorchSig's signals, above 10 dB and with its wireless impairments.

TorchSig needs numpy 2, so the first run makes an environment for it in the user's cache. Nothing is trained on these.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import platformdirs
import torch

import modrec
from modrec.evaluation.matching import dominant

# TorchSig's classes that are modes of ours. Its 4ask and 8ask are bipolar; its MSK forms are FSK of a low index.
SHARED = {
    "ask": ("ook", "4ask", "8ask", "adsb-long"),
    "fsk": ("2fsk", "2gfsk", "2msk", "2gmsk", "4fsk", "4gfsk", "8fsk", "8gfsk", "btle", "gsm", "dmr", "p25", "zigbee"),
    "psk": ("bpsk", "qpsk", "8psk"),
    "qam": ("16qam", "64qam"),
    "ofdm": ("ofdm-64", "ofdm-256", "ofdm-1024", "80211a"),
    "am": ("am-dsb", "am-dsb-sc", "am-usb", "am-lsb"),
    "fm": ("fm",),
    "chirp": ("lfm-radar", "chirpss", "lora"),
    "tone": ("tone",),
}
FAMILY_OF = {name: family for family, names in SHARED.items() for name in names}
RATE_HZ = 10e6
CACHE = platformdirs.user_cache_path("gr-modrec") / "torchsig"
NEEDED = ("numpy>=2", "scipy", "numba", "h5py", "lightning", "soundfile", "matplotlib", "opencv-python-headless")


def environment():
    python = CACHE / "venv" / "bin" / "python"
    if not (CACHE / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        pip = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, f"torch=={torch.__version__.partition('+')[0]}", *NEEDED], check=True)
        subprocess.run([*pip, "--no-deps", "torchsig==2.2.0", "torchaudio==2.11.1"], check=True)
        # TorchSig uses only torchaudio's spectrogram, which is Python. The compiled part would need CUDA.
        for library in python.parents[1].glob("lib/*/site-packages/torchaudio/lib/*.so"):
            library.unlink()
        (CACHE / "ready").touch()
    return python


def signals(seed, count):
    folder = CACHE / f"signals-{seed}-{count}"
    if not (folder / "index.json").exists():
        script = Path(__file__).with_name("torchsig_signals.py")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([environment(), script, folder, str(seed), str(count), *FAMILY_OF], check=True)
    for entry in json.loads((folder / "index.json").read_text()):
        yield entry, np.fromfile(folder / entry["file"], np.complex64)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=200, help="look for faults on other seeds than the default")
    parser.add_argument("--count", type=int, default=25, help="of each class")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model, answers, by_snr = modrec.Model(arguments.model), defaultdict(list), defaultdict(list)
    for entry, samples in signals(arguments.seed, arguments.count):
        best = dominant(modrec.classify(samples, RATE_HZ, model=model))
        answers[entry["class"]].append(best.family if best else "nothing")
        by_snr[min(int(entry["snr_db"]) // 10, 4) * 10].append(answers[entry["class"]][-1] == FAMILY_OF[entry["class"]])
    for name, families in answers.items():
        wrong = Counter(family for family in families if family != FAMILY_OF[name])
        print(f"{name:10} {1 - wrong.total() / len(families):4.0%} ", *(f"{f} x{n}" for f, n in wrong.most_common()))
    for snr_db, right in sorted(by_snr.items()):
        print(f"{snr_db} to {snr_db + 10} dB: {np.mean(right):.1%} of {len(right)}")
    everything = np.concatenate(list(by_snr.values()))
    print(f"right family: {everything.mean():.1%} of {len(everything)}")


if __name__ == "__main__":
    main()
