"""The head: a closed-form ridge classifier on random features of the embedding, calibrated, with `unknown`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special

from modrec.records.labels import NOISE, UNKNOWN

_NUM_FEATURES = 768
_RIDGE = 0.02  # for each example
_NUM_FOLDS = 5


@dataclass(frozen=True)
class Head:
    """Everything that `fit_head` learns, as arrays, so that it saves as safetensors.

    Attributes:
        projection, weights: The random features, and the ridge solution over them.
        calibration: Weights of a score and of its logarithm in the logits.
        means, whitening: Each label's Gaussian, for Mahalanobis distance.
        limits: The distance, and the probability of `unknown`, above which a signal is unknown.
    """

    projection: np.ndarray
    weights: np.ndarray
    calibration: np.ndarray
    means: np.ndarray
    whitening: np.ndarray
    limits: np.ndarray

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """Return each label's probability, along the last axis."""
        return special.softmax(_link(_features(embeddings, self.projection) @ self.weights) @ self.calibration, -1)

    def distance(self, embeddings: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return each embedding's Mahalanobis distance from the label that `targets` gives it."""
        return _distances(embeddings, targets, self.means, self.whitening)


def _distances(embeddings: np.ndarray, targets: np.ndarray, means: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    distances = np.empty(len(targets))
    for label in np.unique(targets):
        own = targets == label
        distances[own] = np.linalg.norm((embeddings[own] - means[label]) @ whitening[label], axis=1)
    return distances


def _gaussians(embeddings: np.ndarray, targets: np.ndarray, num_labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's mean, and the whitening of its covariance, which is shrunk half way to the pooled one."""
    means = np.stack([embeddings[targets == label].mean(0) for label in range(num_labels)])
    spread = embeddings - means[targets]
    pooled = np.cov(spread.T) + 1e-2 * spread.var() * np.eye(embeddings.shape[1])
    covariances = [0.5 * pooled + 0.5 * np.cov(spread[targets == label].T, bias=True) for label in range(num_labels)]
    return means, np.linalg.cholesky(np.linalg.inv(np.stack(covariances)))


def _held_out_distances(embeddings: np.ndarray, targets: np.ndarray, named: np.ndarray, num_labels: int) -> np.ndarray:
    """Return each example's distance from the label it is `named`, under Gaussians that were fitted without it.

    An example lies much nearer to a Gaussian that it helped to fit than a fresh one does.
    """
    folds = np.empty(len(targets), int)
    folds[np.argsort(targets, kind="stable")] = np.arange(len(targets)) % _NUM_FOLDS
    is_alone, distances = np.bincount(targets)[targets] == 1, np.empty(len(targets))
    for fold in range(_NUM_FOLDS):
        held, kept = folds == fold, (folds != fold) | is_alone
        gaussians = _gaussians(embeddings[kept], targets[kept], num_labels)
        distances[held] = _distances(embeddings[held], named[held], *gaussians)
    return distances


def _features(embeddings: np.ndarray, projection: np.ndarray) -> np.ndarray:
    hidden = np.maximum(embeddings @ projection[:-1] + projection[-1], 0)
    return np.concatenate([embeddings, hidden, np.ones_like(hidden[..., :1])], -1)


def _link(scores: np.ndarray) -> np.ndarray:
    """Ridge scores estimate probabilities but stray below zero, so the logits mix them with a softened logarithm."""
    return np.stack([scores, np.log(np.logaddexp(0, scores / 0.05) + 1e-6)], -1)


def _calibrated(linked: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the two weights of the logits under which the targets are likeliest."""
    own = linked[np.arange(len(targets)), targets].mean(0)

    def loss_and_slope(mix: np.ndarray) -> tuple[float, np.ndarray]:
        logits = linked @ mix
        total = special.logsumexp(logits, 1, keepdims=True)
        return total.mean() - own @ mix, np.exp(logits - total).ravel() @ linked.reshape(-1, 2) / len(targets) - own

    return optimize.minimize(loss_and_slope, [3.0, 0.5], jac=True, bounds=[(0, 40)] * 2).x


def fit_head(
    embeddings: np.ndarray,
    targets: np.ndarray,
    labels: Sequence[str],
    seed: int = 0,
    false_unknown: float = 0.012,
    row_weights: np.ndarray | None = None,
    num_own: int | None = None,
) -> Head:
    """Fit the classifier, its calibration and the limits of `unknown`.

    Args:
        embeddings: Shape (examples, size), of examples that the network was not trained on.
        targets: For each example, an index into `labels`.
        false_unknown: The share of known examples that each of the two novelty scores may turn away. Where noise is a
            label, distance may turn away a tenth of that.
        row_weights: How much each example counts.
        num_own: Only the first so many examples set the limits. The rest were taught.
    """
    embeddings = embeddings.astype(np.float32)
    count, size = embeddings.shape
    projection = (np.random.default_rng(seed).standard_normal((size + 1, _NUM_FEATURES)) / np.sqrt(size)).astype("f4")
    features, one_hot = _features(embeddings, projection), np.eye(len(labels), dtype=np.float32)[targets]
    weighted = features if row_weights is None else features * row_weights.astype(np.float32)[:, None]
    gram = (weighted.T @ features).astype(float) + _RIDGE * count * np.eye(features.shape[1])
    solved = weighted @ linalg.inv(gram).astype(np.float32)
    weights = solved.T @ one_hot

    # Calibrate on leave-one-out scores, which ridge regression gives in closed form.
    leverage = np.einsum("ij,ij->i", features, solved)[:, None]
    linked = _link((features @ weights - leverage * one_hot) / (1 - leverage)).astype(float)
    calibration = _calibrated(linked, targets)
    probabilities = special.softmax(linked @ calibration, 1)

    means, whitening = _gaussians(embeddings, targets, len(labels))

    modes = [index for index, label in enumerate(labels) if label not in (NOISE, UNKNOWN)]
    known = np.isin(targets, modes) & (np.arange(count) < (num_own or count))
    named = np.array(modes)[probabilities[:, modes].argmax(1)]
    distances = _held_out_distances(embeddings, targets, named, len(labels))[known]
    oddness = probabilities[known, labels.index(UNKNOWN)] if UNKNOWN in labels else np.ones(1)
    most_distant, most_odd = (np.quantile(score, 1 - false_unknown) for score in (distances, oddness))
    if NOISE in labels:  # distance is then the weaker test, and a tight limit refuses modes taught from few captures
        most_distant = np.quantile(distances, 1 - false_unknown / 10)
    else:  # `unknown` stands for noise too, which the weakest known examples resemble
        most_odd = min(most_odd, 0.1)
    limits = [most_distant, most_odd] if false_unknown else [np.inf, 0.5]
    arrays = projection, weights, calibration, means, whitening, limits
    return Head(*(np.ascontiguousarray(array, np.float32) for array in arrays))
