"""The gain of one fading path: a sum of sinusoids (Clarke's model), with a line of sight for Rice fading."""

import numpy as np

from modrec.signals.shaping import phasor


def draws_needed(num_sinusoids: int) -> int:
    return num_sinusoids + 2


def path_gain(draws: np.ndarray, k_factor: float, doppler_cycles: np.ndarray, los_cycles: np.ndarray) -> np.ndarray:
    """Return a gain of unit mean power at each of some moments.

    Args:
        draws: Uniform numbers that fix the path, shape (moments or 1, `draws_needed`).
        k_factor: The line of sight's power over the scattered power; 0 is Rayleigh fading.
        doppler_cycles, los_cycles: The turns made by the maximum Doppler and the line of sight, at each moment.
    """
    count = draws.shape[1] - 2
    # Evenly spaced arrivals make the spectrum symmetric. They are turned by a part of a step, so that no two share a
    # frequency, and half of them a little further, since opposite frequencies would tie I to Q for good.
    steps = np.arange(count) + 0.1 * (np.arange(count) >= count / 2)
    angles = 2 * np.pi * (steps + 0.12 + 0.16 * draws[:, :1]) / count
    scattered = (
        phasor(doppler_cycles[..., None] * np.cos(angles.astype(np.float32)) + draws[:, 2:]).sum(-1) / count**0.5
    )
    return (scattered + k_factor**0.5 * phasor(los_cycles + draws[:, 1])) / (k_factor + 1) ** 0.5
