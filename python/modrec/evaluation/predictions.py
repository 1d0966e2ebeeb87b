"""What a model said about each frame, beside the truth."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Predictions:
    """Columns with a value for each frame, or for each result of a wideband model.

    Attributes:
        truth: The label that it carries.
        expected: The right answer. For noise, or a label that the model lacks, that is `unknown`.
        nearest: The answer had `unknown` not been allowed, where that is known.
        conditions: Any of the SNRs and the Doppler. NaN is unknown.
    """

    truth: np.ndarray
    expected: np.ndarray
    label: np.ndarray
    confidence: np.ndarray
    family: np.ndarray
    nearest: np.ndarray | None = None
    conditions: dict[str, np.ndarray] = field(default_factory=dict)
