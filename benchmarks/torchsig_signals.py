"""Writes TorchSig's signals, with its wireless impairments. outside.py runs it in an environment of its own.

Usage: torchsig_signals.py FOLDER SEED COUNT CLASS...
"""

import json
import sys
from pathlib import Path

import numpy as np
from torchsig.datasets.datasets import TorchSigIterableDataset
from torchsig.transforms.impairments import Impairments
from torchsig.utils.defaults import TorchSigDefaults

SIZE = 1 << 16
RATE_HZ = 10_000_000


def dataset(name, seed):
    metadata = TorchSigDefaults().default_dataset_metadata | {
        "num_iq_samples_dataset": SIZE,
        "sample_rate": RATE_HZ,
        "snr_db_min": 10.0,
        "snr_db_max": 50.0,
        "signal_duration_in_samples_min": int(0.8 * SIZE),
        "signal_duration_in_samples_max": SIZE,
        "bandwidth_min": RATE_HZ // 20,
        "bandwidth_max": RATE_HZ // 3,
        "frequency_min": -RATE_HZ // 2,
        "frequency_max": RATE_HZ // 2 - 1,
    }
    impairments = Impairments(level=2)
    made = TorchSigIterableDataset(
        [name], [impairments.dataset_transforms], [impairments.signal_transforms], metadata=metadata
    )
    made.seed(seed)
    return made


if __name__ == "__main__":
    folder, seed, count, names = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]
    index = []
    for number, name in enumerate(names):
        for case, signal in zip(range(count), dataset(name, 1000 * seed + number), strict=False):
            file = f"{name}-{case}.cf32"
            signal.data.astype(np.complex64).tofile(folder / file)
            index.append({"file": file, "class": name, "snr_db": float(signal.component_signals[0].snr_db)})
    (folder / "index.json").write_text(json.dumps(index))
