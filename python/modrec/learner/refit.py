"""Fits a head, or a set of systems, to what was taught."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from modrec.inference.decisions import Decider
from modrec.inference.model import Loaded
from modrec.learner.study import Studied
from modrec.models.head import Head, fit_head
from modrec.models.manifest import Description
from modrec.models.systems import Systems, Traits
from modrec.records.labels import NOISE, UNKNOWN, family_of

Taught = Mapping[str, Sequence[Studied]]  # each label's captures
FOR_TRIAL = np.s_[4::5]  # of the embeddings of the base model's labels
_ROWS_EACH = 450  # embeddings that stand for a taught mode


@dataclass(frozen=True)
class Footing:
    """A network, and embeddings of the base model's own labels that it was not trained on."""

    base: Description
    model: Loaded
    embeddings: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class Fitted:
    about: Description
    head: Head
    embeddings: np.ndarray
    targets: np.ndarray


def embeddings_of(studies: Sequence[Studied], footing: Footing, held: bool | None) -> np.ndarray:
    """Return the embeddings of the held-out examples, of the others, or with None of all."""
    return np.concatenate(
        [own.embeddings(footing.model)[slice(None) if held is None else own.is_held == held] for own in studies]
    )


def fit_modes(footing: Footing, modes: Taught, weights: Mapping[str, float], for_trial: bool = False) -> Fitted:
    """A few captures show little of how a mode varies, so each is scattered as the known modes are."""
    base, rng = footing.base, np.random.default_rng(0)
    embeddings, targets = footing.embeddings.astype(np.float32), footing.targets
    if for_trial:
        embeddings, targets = (np.delete(column, FOR_TRIAL, 0) for column in (embeddings, targets))
    is_mode = ~np.isin(np.array(base.labels)[targets], (NOISE, UNKNOWN))
    means = np.stack([embeddings[targets == target].mean(0) for target in range(len(base.labels))])
    scatter = (embeddings - means[targets])[is_mode]
    labels, families = list(dict.fromkeys([*base.labels, *modes])), dict(base.families)
    columns = [(embeddings, targets, np.ones(len(targets)))]
    for label, studies in modes.items():
        own = embeddings_of(studies, footing, False if for_trial else None)
        rows = own[rng.permutation(max(len(own), _ROWS_EACH))[:_ROWS_EACH] % len(own)]
        rows = rows + rng.random((_ROWS_EACH, 1), np.float32) ** 0.5 * rng.choice(scatter, _ROWS_EACH)
        columns.append((rows, np.full(_ROWS_EACH, labels.index(label)), np.full(_ROWS_EACH, weights.get(label, 1.0))))
        agreed = {study.family for study in studies}
        families.setdefault(label, (agreed.pop() if len(agreed) == 1 else None) or family_of(label))
    embeddings, targets, row_weights = map(np.concatenate, zip(*columns, strict=True))
    embeddings = embeddings.astype(np.float16)
    head = fit_head(
        embeddings, targets, labels, base.recipe.get("seed", 0), base.false_unknown, row_weights, len(is_mode)
    )
    about = base.model_copy(update={"labels": labels, "families": families, "taught": [*base.taught, *modes]})
    return Fitted(about, head, embeddings, targets)


def traits_of(study: Studied, model: Loaded, decider: Decider) -> tuple[Traits, np.ndarray]:
    """Return a capture's traits under a network, and the family of each under a head."""
    assert study.traits
    embeddings = study.embeddings(model)
    return replace(study.traits, embeddings=embeddings), decider.decide_many(embeddings).family


def fit_systems(
    model: Loaded, decider: Decider, systems: Taught, inherited: Systems | None, for_trial: bool = False
) -> Systems | None:
    labels, families, parts = (
        ([*inherited.labels], [*inherited.families], [inherited.traits]) if inherited else ([], [], [])
    )
    for label, studies in systems.items():
        for study in studies:
            kept, (traits, family) = ~(study.is_held & for_trial), traits_of(study, model, decider)
            parts.append(traits[kept])
            families += family[kept].tolist()
            labels += [label] * int(kept.sum())
    return Systems(labels, families, Traits.joined(parts)) if parts else None


def matched(systems: Systems | None, study: Studied, model: Loaded, decider: Decider) -> np.ndarray:
    """Return the system, or None, for each of a capture's examples."""
    if not systems or not study.traits:
        return np.full(len(study.is_held), None)
    traits, families = traits_of(study, model, decider)
    return np.array([systems.match(traits[np.array([row])], family) for row, family in enumerate(families)], object)
