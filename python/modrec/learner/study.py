"""From one capture to many examples of its signal, through the front end that the classifier uses."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from safetensors import numpy as safe_numpy

from modrec.datasets.examples import Examples
from modrec.frontend.analytic import Analytic
from modrec.frontend.band import Band
from modrec.frontend.imager import ImagerSettings, to_images
from modrec.frontend.inputs import input_shapes, network_inputs
from modrec.inference.hearing import HELD_OUT, examples_seen, heard, heard_again, noisier, strongest
from modrec.inference.model import Loaded, Model
from modrec.inference.observations import Observation
from modrec.io.outputs import whole
from modrec.learner.capture import Capture
from modrec.models.systems import Traits
from modrec.records.errors import ModrecError
from modrec.records.forms import STREAM, Form
from modrec.records.labels import UNKNOWN
from modrec.records.seconds import samples_in_a_second

_FRAMES_EACH = 8  # frames are cheap, so a frame model gets this many for each variant
_MOST_BURSTS = 12


@dataclass(frozen=True)
class Studied:
    """A capture's examples.

    Attributes:
        is_held: Marks those that are kept from a trial, to check it.
        traits: For a wideband model, what a system is matched on.
        named, family: What the base model firmly calls it, where it does.
    """

    examples: Examples
    is_held: np.ndarray
    traits: Traits | None
    named: str | None
    family: str | None

    def embeddings(self, model: Loaded) -> np.ndarray:
        return model.runtime({name: values.numpy() for name, values in self.examples.inputs.items()})

    def save(self, path: Path) -> None:
        arrays = {name: values.numpy() for name, values in self.examples.inputs.items()} | {"is_held": self.is_held}
        arrays |= asdict(self.traits) if self.traits else {}
        arrays["names"] = np.frombuffer(json.dumps([self.named, self.family]).encode(), np.uint8)
        with whole(path, overwrite=True) as partial:
            partial.write_bytes(safe_numpy.save({name: np.ascontiguousarray(own) for name, own in arrays.items()}))

    @classmethod
    def load(cls, path: Path, form: Form) -> "Studied":
        arrays = safe_numpy.load(path.read_bytes())
        inputs = {name: torch.tensor(arrays.pop(name)) for name in input_shapes(form)}
        is_held, (named, family) = arrays.pop("is_held"), json.loads(arrays.pop("names").tobytes())
        examples = Examples(inputs, torch.zeros(len(is_held), dtype=torch.long))
        return cls(examples, is_held, Traits(**arrays) if arrays else None, named, family)


def _frames(
    base: Model, samples: np.ndarray, track: list[Observation], count: int, rng: Generator
) -> tuple[Examples, np.ndarray]:
    form, size = base.form, base.form.size
    if not (spans := [seen for seen in track if seen.stop - seen.start >= 4 * size]):
        raise ModrecError(f"the signal never lasts {4 * size} samples, which this model needs")
    if samples.dtype.kind == "f" and form.kind == "frames":
        samples = np.concatenate([(analytic := Analytic()).push(samples), analytic.finish()])
    lengths, is_held, frames = np.array([seen.stop - seen.start for seen in spans]), np.arange(count) % 4 == 3, []
    for held in is_held:
        seen = spans[rng.choice(len(spans), p=lengths / lengths.sum())]
        edge = seen.stop - int(HELD_OUT * (seen.stop - seen.start))
        start = rng.integers(*((edge, seen.stop - size + 1) if held else (seen.start, edge - size + 1)))
        frame = noisier(rng, samples[start : start + size], seen)
        frames.append(frame * np.complex64(np.exp(2j * np.pi * rng.random())) if np.iscomplexobj(frame) else frame)
    items = np.stack(frames)
    if form.kind == "images":
        items = to_images(items, ImagerSettings.for_form(form, base.bundle.manifest.carrier))
    inputs = {name: torch.from_numpy(values) for name, values in network_inputs(items, form).items()}
    return Examples(inputs, torch.zeros(count, dtype=torch.long)), is_held


def _firm(answers: np.ndarray, confidences: np.ndarray) -> str | None:
    counts = Counter(answers[(answers != UNKNOWN) & (confidences >= 0.6)].tolist())
    return next((answer for answer, count in counts.most_common(1) if count >= 0.6 * len(answers)), None)


def study(capture: Capture, base: Model, wideband: Model, num_variants: int = 16) -> Studied:
    """The wideband model finds the signal, also for a frame model. A capture with none is refused."""
    about, samples = capture.about, capture.samples
    rate_hz, rng = samples_in_a_second(about.sample_rate_hz), np.random.default_rng(int(capture.id[:16], 16))
    band = about.band and Band(sum(about.band) / 2, about.band[1] - about.band[0])
    track = [verdict.observation for verdict in strongest(heard(wideband, samples, rate_hz), band, len(samples))]
    # A false alarm does not come back when the same samples are cut differently, or given a little more noise.
    count = num_variants if base.form == STREAM else 8
    again = list(islice(heard_again(wideband, samples, rate_hz, track, rng), count)) if track else []
    if sum(seen is not None for seen, _ in again) < count / 4:
        raise ModrecError(
            f"no steady signal was found in it{' at that frequency' if band else ''}, and noise is not learnt"
        )
    traits = None
    if base.form == STREAM:
        pairs = [(track[index], False) for index in rng.permutation(len(track))[:_MOST_BURSTS]]
        pairs += [(seen, held) for seen, held in again if seen]
        examples, is_held = examples_seen([seen for seen, _ in pairs], 0), np.array([held for _, held in pairs])
        traits = Traits.joined([seen.traits(rate_hz) for seen, _ in pairs])
    else:
        examples, is_held = _frames(base, samples, track, _FRAMES_EACH * num_variants, rng)
    decided = base.loaded.decider.decide_many(Studied(examples, is_held, None, None, None).embeddings(base.loaded))
    # A real device is often too far from its mode to be given the label, although the head has no doubt of it.
    is_nearest = base.loaded.decider.labels[decided.probabilities.argmax(1)] == decided.nearest
    named, family = (
        _firm(decided.nearest, decided.probabilities.max(1) * is_nearest),
        _firm(decided.family, decided.family_confidence),
    )
    return Studied(examples, is_held, traits, named, family)
