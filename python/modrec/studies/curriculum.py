"""The second paper's study: every method on every test set, for every seed."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from modrec.datasets.generation import DatasetRecipe
from modrec.datasets.opening import open_dataset
from modrec.records.errors import ModrecError
from modrec.records.labels import family_of
from modrec.studies.contestants import MENTOR_EXCESSES, MENTOR_LOSSES, Contestant, contest, contest_on_radioml
from modrec.studies.jobs import Job, run_jobs, spread
from modrec.studies.recipe import StudyRecipe

DOPPLERS_HZ, CARRIER_OFFSETS, PHASES_DEG = (
    (0, 1e3, 5e3, 10e3),
    (1e-4, 1.25e-4, 1.5e-4, 1.75e-4, 2e-4),
    (0, 2, 4, 6, 8, 10),
)
_TWO_PATHS = {"fading": "rayleigh", "path_delays_s": [0, 100e-9], "path_gains_db": [0, -10]}
_OFFSET_SNR_DB = 10
_RECORD = ("rates_tried", "learning_rate", "epoch_kept", "curves", "loss_by_snr")
_LEAST_SCORED = 0.02  # of the dataset's frames, so that a small run is still scored on enough


class CurriculumStudy(StudyRecipe):
    name = "curriculum"

    radioml: str | None = None

    @property
    def snr_db(self) -> list[float]:
        return sorted(self.dataset.stages()[0][1].snr_db)

    def check(self, name: str) -> None:
        if not self.dataset.imager:
            raise ModrecError("dataset: the study needs one of images")
        try:
            self.job(name, 0)
        except ModrecError as error:
            raise ModrecError(f"method {name}: {error}") from error

    def job(self, name: str, seed: int) -> Job:
        method = Contestant.of(**self.keys_of(name) | {"seed": seed})
        if method.radioml:
            return contest_on_radioml, (method, self.radioml, self.scale * method.share)
        levels = [level for level in self.snr_db if method.least_snr_db is None or level >= method.least_snr_db]
        parts = method.parts or [{}]
        share = method.share * len(self.snr_db) / max(len(levels), 1) / len(parts)  # each training set is equally large
        training = self.sized(share, seed, 0, channel=self.dataset.channel | {"snr_db": levels}, parts=parts)
        return contest, (method, training, self._scored(seed, method))

    def _scored(self, seed: int, method: Contestant) -> dict[str, DatasetRecipe]:
        tenth = max(0.1 * min(method.share, 1), _LEAST_SCORED / self.scale)

        def under(share: float, purpose: int, **channel: Any) -> DatasetRecipe:
            return self.sized(tenth * share, seed, purpose, channel=self.dataset.channel | channel)

        sets = {"validation": under(1, 1), "test": under(1, 2)}
        if method.robustness:
            rate_hz, at = self.dataset.stages()[0][1].sample_rate_hz, _OFFSET_SNR_DB
            sets |= {f"doppler {hertz:g}": under(0.5, 3, doppler_hz=hertz, **_TWO_PATHS) for hertz in DOPPLERS_HZ}
            sets |= {
                f"carrier {part:g}": under(4, 4, snr_db=at, freq_offset_hz=part * rate_hz) for part in CARRIER_OFFSETS
            }
            sets |= {f"phase {degrees:g}": under(4, 5, snr_db=at, phase_deg=degrees) for degrees in PHASES_DEG}
        return sets


def _by_snr(counts: Any) -> np.ndarray:
    return np.trace(counts, axis1=1, axis2=2) / np.sum(counts, (1, 2))


def _figures(result: dict[str, Any], modes: tuple[str, ...], snr_db: list[float]) -> dict[str, Any]:
    sets = result["sets"]
    counts, by_snr = np.array(sets["test"]), _by_snr(sets["test"])
    families = np.array([family_of(mode) for mode in modes])
    members = [families == family for family in dict.fromkeys(families)]
    figures: dict[str, Any] = {
        "accuracy": by_snr.mean(),
        "validation_accuracy": _by_snr(sets["validation"]).mean(),
        "from_10_db": by_snr[np.array(snr_db) >= min(10, max(snr_db))].mean(),
        "by_snr": by_snr,
        "by_mode": (np.diagonal(counts, 0, 1, 2) / counts.sum(2)).T,
        "by_family": [counts[:, own][:, :, own].sum((1, 2)) / counts[:, own].sum((1, 2)) for own in members],
        "confusion": counts,
        **{key: result[key] for key in ("seconds", "mentor_weights") if key in result},
    }
    if len(sets) > 2:
        figures["by_doppler"] = [_by_snr(sets[f"doppler {hertz:g}"]) for hertz in DOPPLERS_HZ]
        figures["by_carrier_offset"] = [_by_snr(sets[f"carrier {part:g}"])[0] for part in CARRIER_OFFSETS]
        figures["by_phase"] = [_by_snr(sets[f"phase {degrees:g}"])[0] for degrees in PHASES_DEG]
    return figures


def run_study(study: CurriculumStudy, folder: Path, device: torch.device, num_workers: int | None) -> dict[str, Any]:
    on_radioml = [name for name in study.methods if study.keys_of(name).get("radioml")]
    names = [name for name in study.methods if name not in on_radioml]
    if not study.radioml:
        on_radioml = []
    elif not len(open_dataset(study.radioml).snr_db):
        raise ModrecError(f"{study.radioml} has no SNRs")
    jobs = {(name, seed): study.job(name, seed) for seed in study.seeds for name in [*names, *on_radioml]}
    results, modes = run_jobs(jobs, folder, device, num_workers), study.dataset.stages()[0][0].modes
    methods, radioml = dict[str, dict[str, Any]](), {}
    for name in names:
        runs = [_figures(results[name, seed], modes, study.snr_db) for seed in study.seeds]
        methods[name] = {key: spread([run[key] for run in runs]) for key in runs[0]}
        methods[name]["by_seed"] = [round(float(run["accuracy"]), 5) for run in runs]
        trained = [own for seed in study.seeds if "curves" in (own := results[name, seed])]
        # Seeds may stop at different epochs, so these are not averaged.
        methods[name]["training"] = [{key: own[key] for key in _RECORD if key in own} for own in trained]
    for name in on_radioml:
        curves = np.array([_by_snr(results[name, seed]["sets"]["test"]) for seed in study.seeds])
        levels = results[name, study.seeds[0]]["snr_db"]
        above = curves[:, np.array(levels) > 0].mean(1)
        radioml[name] = {"snr_db": levels, "by_snr": spread(curves), "above_0_db": spread(above)}
    return {
        "accuracy": {name: figures["accuracy"]["mean"] for name, figures in methods.items()},
        "scale": study.scale,
        "seeds": study.seeds,
        "device": str(device),
        "modes": modes,
        "families": list(dict.fromkeys(map(family_of, modes))),
        "snr_db": study.snr_db,
        "axes": {
            "doppler_hz": DOPPLERS_HZ,
            "carrier_offset": CARRIER_OFFSETS,
            "phase_deg": PHASES_DEG,
            "mentor_loss": MENTOR_LOSSES.tolist(),
            "mentor_excess": MENTOR_EXCESSES.tolist(),
        },
        "methods": methods,
        "radioml": radioml,
    }
