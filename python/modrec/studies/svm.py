"""The classical baseline: a support vector machine on cumulants and spectral features."""

from collections.abc import Callable

import numpy as np
from scipy import fft
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from modrec.signals.shaping import phasor

_MOST_EXAMPLES = 20_000  # its time grows with their square


def cumulants(symbols: np.ndarray) -> np.ndarray:
    """Return the magnitudes of C20, C40, C41, C42, C60 and C63 of each row, at unit power."""
    z = symbols / np.sqrt(np.mean(np.abs(symbols) ** 2, 1, keepdims=True))
    m20, m40, m41, m42, m60, m63 = (
        np.mean(z ** (p - q) * z.conj() ** q, 1) for p, q in ((2, 0), (4, 0), (4, 1), (4, 2), (6, 0), (6, 3))
    )
    c63 = m63 - 9 * m42 - 6 * (m20.conj() * m41).real + 18 * np.abs(m20) ** 2 + 12
    c60 = m60 - 15 * m20 * m40 + 30 * m20**3
    return np.abs(np.stack([m20, m40 - 3 * m20**2, m41 - 3 * m20, m42 - np.abs(m20) ** 2 - 2, c60, c63], 1))


def features(real: np.ndarray, carrier: float, samples_per_symbol: float) -> np.ndarray:
    """Describe frames of real IF at unit power, each of which begins with a symbol."""
    size, length = int(samples_per_symbol), real.shape[1]
    baseband = real * phasor(-carrier * np.arange(length))
    symbols = baseband[:, : length // size * size].reshape(len(real), -1, size).mean(2)
    power = np.mean(np.abs(symbols) ** 2, 1, keepdims=True)
    z, amplitude = symbols / np.sqrt(power), np.abs(symbols) / np.sqrt(power)
    moments = [np.abs(z.mean(1)), np.abs(np.mean(np.exp(8j * np.angle(z)), 1)), amplitude.std(1), amplitude.min(1)]
    spectrum = np.abs(fft.fft(baseband)) ** 2 / length**2
    bands = np.digitize(np.abs(fft.fftfreq(length)) * size, [0.03, 0.25, 0.5, 1, 1.5, 2])
    shares = np.stack([spectrum[:, bands == band].sum(1) for band in range(7)] + [spectrum.max(1)], 1)
    return np.concatenate(
        [np.log1p(cumulants(symbols)), np.stack(moments, 1), np.log(np.hstack([power, shares]) + 1e-9)], 1
    )


def fit_svm(values: np.ndarray, targets: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return a classifier of features. Its penalty is chosen on a part of the training set."""
    order = np.random.default_rng(seed).permutation(len(targets))[:_MOST_EXAMPLES]
    trial, check = np.array_split(order[: _MOST_EXAMPLES // 2], 2)
    machines = [make_pipeline(StandardScaler(), SVC(C=penalty)) for penalty in (1, 10, 100)]
    best = max(machines, key=lambda own: own.fit(values[trial], targets[trial]).score(values[check], targets[check]))
    return best.fit(values[order], targets[order]).predict
