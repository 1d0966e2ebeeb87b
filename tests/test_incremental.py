import copy
import json
from math import exp, log

import numpy as np
import pytest
import torch

import modrec
from conftest import RECIPES, write_sigmf
from modrec.datasets.examples import Examples
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.datasets.packing import coarsened, pack, unpack
from modrec.evaluation.datasets import predict
from modrec.networks.classifier import Classifier
from modrec.networks.four_flow import _ComplexConvolution
from modrec.networks.registry import build_network
from modrec.records.forms import Form
from modrec.signals.scenes import Emitter, render
from modrec.studies.baselines import correct_bias, held_out_for_bias, nearest_mean
from modrec.studies.incremental import IncrementalStudy
from modrec.training import incremental
from modrec.training.api import train
from modrec.training.distillation import StageLoss
from modrec.training.exemplars import herding, remembered
from modrec.training.incremental import Method, learn_stage
from modrec.training.loop import outputs_of


def examples(targets, seed=0):
    generator = torch.Generator().manual_seed(seed)
    frames = torch.randn(len(targets), 2, 32, generator=generator)
    frames /= frames.square().sum(1).mean(1).sqrt()[:, None, None]
    return Examples({"frames": frames}, torch.tensor(targets), torch.rand(len(targets), generator=generator))


def classifier(name="four-flow"):
    torch.manual_seed(0)
    return Classifier(build_network(name, Form("frames", (32,)), {}), 2, corrected=True).eval()


class Previous(torch.nn.Module):
    """A model of two modes, whose logits are its input."""

    num_labels = 2

    def forward(self, logits):
        return logits


def logits_of(*rows):
    return torch.tensor(rows).logit()


# An old sample of mode 0 and a new one of mode 2: the outputs now, and those of the previous model.
NOW, BEFORE = logits_of([0.8, 0.3, 0.1], [0.4, 0.2, 0.6]), logits_of([0.9, 0.2], [0.7, 0.5])
DISTILLED_OLD = -(log(0.9) + 0.9 * log(0.8) + 0.1 * log(0.2) + 0.2 * log(0.3) + 0.8 * log(0.7))  # Eq. 3
ONE_HOT_NEW = -(log(0.6) + log(0.8) + log(0.6))  # Eq. 4
DISTILLED_NEW = -(log(0.6) + 0.7 * log(0.4) + 0.3 * log(0.6) + 0.5 * log(0.2) + 0.5 * log(0.8))  # in Eq. 7
ONE_HOT_OLD = -(log(0.8) + log(0.7) + log(0.9))


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("paper", DISTILLED_OLD + ONE_HOT_NEW),
        ("conventional", DISTILLED_OLD + DISTILLED_NEW),
        ("none", ONE_HOT_OLD + ONE_HOT_NEW),
    ],
)
def test_each_loss_equals_its_equation(name, total):
    batch = Examples({"logits": BEFORE}, torch.tensor([0, 2]))
    assert StageLoss(name, Previous())(NOW, batch, 0).item() == pytest.approx(total / 2)


def test_bics_loss_equals_its_equation():
    batch = Examples({"logits": torch.tensor([[2.0, 0.0]])}, torch.tensor([2]))
    taught, said = exp(1) / (exp(1) + 1), exp(0.5) / (exp(0.5) + exp(1.5))
    soft, hard = -(taught * log(said) + (1 - taught) * log(1 - said)), -log(exp(2) / (exp(1) + exp(3) + exp(2)))
    loss = StageLoss("bic", Previous())(torch.tensor([[1.0, 3.0, 2.0]]), batch, 0)
    assert loss.item() == pytest.approx(2 / 3 * 4 * soft + 1 / 3 * hard)


def test_the_correction_layer_scales_and_shifts_each_port():
    model, embeddings = classifier(), torch.randn(5, 64, generator=torch.Generator().manual_seed(0))
    linear, correction = model.ports[0]
    correction.weight.data, correction.bias.data = torch.tensor([2.0, -1.0]), torch.tensor([0.5, 3.0])
    assert torch.allclose(model.outputs(embeddings), linear(embeddings) * correction.weight + correction.bias)


def test_a_complex_convolution_is_numpys():
    layer, frame = _ComplexConvolution(1, 1, 5, 1), examples([0]).inputs["frames"]
    taps, samples = (torch.complex(*own).detach().flatten().numpy() for own in (layer.weight, frame[0]))
    ours = torch.complex(*layer(frame[:, :, None])[0, :, 0]).detach().numpy()
    np.testing.assert_allclose(ours, np.convolve(samples, taps[::-1], "same"), atol=1e-6)


def test_growth_leaves_the_old_outputs_as_they_were():
    model, data = classifier(), examples([0] * 9)
    before = outputs_of(model, data)
    model.grow(3, corrected=True)
    after = outputs_of(model, data)
    assert after.shape == (9, 5)
    assert np.array_equal(after[:, :2], before)


@pytest.mark.parametrize("network", ["four-flow", "compact"])
def test_what_is_frozen_stays_bit_for_bit(monkeypatch, network):
    model, states, alternate = classifier(network), [], incremental.alternate
    monkeypatch.setattr(
        incremental,
        "alternate",
        lambda own, epoch: (states.append(copy.deepcopy(own.state_dict())), alternate(own, epoch)),
    )
    method = Method(loss="paper", updates="alternating", corrected=True, epochs=4, batch_size=16, weight_decay=0.1)
    learn_stage(model, examples([0, 1] * 16), examples([2, 3] * 16, 1), method)
    states.append(model.state_dict())
    added = {name for name in states[0] if name.startswith("ports.1")}
    for epoch in range(4):
        moved = {name for name, values in states[epoch].items() if not torch.equal(values, states[epoch + 1][name])}
        assert moved == added if epoch % 2 == 0 else not moved & added and len(moved) > 20


@pytest.mark.parametrize("selection", ["random", "herding", "snr"])
@pytest.mark.parametrize("bits", [32, 8, 3])
def test_the_memory_is_balanced_and_within_its_size(selection, bits):
    memory, network = None, classifier().network
    for stage in range(3):
        before, new = memory, examples([2 * stage, 2 * stage + 1] * 300, stage)
        memory = remembered(before, new, 50, bits, selection, network, 0)
        counts = memory.targets.bincount()
        assert counts.tolist() == [50 * 32 // bits // len(counts)] * (2 * stage + 2)
        assert pack(memory, bits)["frames"].nbytes <= 50 * 32 * np.dtype(np.complex64).itemsize
        if before:
            assert torch.equal(memory[: counts[0]].inputs["frames"], before[: counts[0]].inputs["frames"])
        if selection == "snr":
            assert memory.snr_db[-counts[0] :].min() == new.snr_db[1::2].topk(counts[0]).values[-1]


def test_herding_keeps_the_mean_nearest():
    points = np.array([[0.0], [10], [4], [7], [3]])  # whose mean is 4.8
    assert herding(points, 3).tolist() == [2, 3, 4]


@pytest.mark.parametrize(("bits", "least_db"), [(2, 8.5), (4, 19), (8, 44), (32, 99)])
def test_packing_is_near_the_best_uniform_quantiser(bits, least_db):
    data = examples([0] * 200)
    back = unpack(pack(data, bits), {"frames": (2, 32)}).inputs["frames"]
    assert torch.equal(back, coarsened(data, bits).inputs["frames"])
    assert (back - data.inputs["frames"]).square().sum(1).mean() < 10 ** (-least_db / 10)


def test_the_nearest_mean_ignores_length():
    exemplars, targets = np.array([[9.0, 0], [1, 0.2], [0, 1]]), np.array([0, 0, 1])
    assert nearest_mean(np.array([[0.1, 0.01], [3, 5]]), exemplars, targets).tolist() == [0, 1]


def test_bics_bias_layer_is_fitted_on_a_balanced_split_and_undoes_a_bias():
    old, new, held = held_out_for_bias(examples([0, 1] * 100), examples([2] * 900, 1), 0)
    assert (len(old), len(new), held.targets.bincount().tolist()) == (180, 890, [10, 10, 10])
    model = classifier()
    model.grow(1)
    model.ports[1][0].bias.data += 20
    assert (outputs_of(model, held).argmax(1) == 2).all()
    correct_bias(model, held)
    assert torch.tensor(outputs_of(model, held)).softmax(1)[:, 2].mean() == pytest.approx(1 / 3, abs=0.01)


def frames(path, modes, seed, count=500):
    recipe = DatasetRecipe.of(seed=seed, frames=count, source={"modes": modes}, channel={"snr_db": [10, 20]})
    write_dataset(recipe, path)
    return path


def shares(model, path):
    predictions = predict(modrec.Model(model, "cpu"), open_dataset(path))
    return {label: np.mean(predictions.label[predictions.truth == label] == label) for label in set(predictions.truth)}


def test_a_users_bundle_carries_its_exemplars_through_two_stages(tmp_path):
    old = open_dataset(frames(tmp_path / "old.h5", "BPSK 2FSK", 1))
    np.savez(tmp_path / "old.npz", x=old.read(), y=np.array(old.labels)[old.targets])
    (tmp_path / "r.toml").write_text(
        "epochs = 4\nbatch_size = 64\n[network_options]\nnum_filters = 2\nwidths = [16, 24]"
    )
    model = train(tmp_path / "r.toml", tmp_path / "0", tmp_path / "old.npz", device="cpu")
    for mode, recipe in [("LFM", "incremental.toml"), ("OOK", "incremental-paper.toml")]:
        (tmp_path / recipe).write_text((RECIPES / recipe).read_text().replace("batch_size = ", "batch_size = 32 #"))
        parent, data = model, frames(tmp_path / f"{mode}.h5", mode, 2)
        model = train(tmp_path / recipe, tmp_path / mode, data, parent=parent.path, device="cpu")
        assert model.manifest.parent == parent.manifest.version
    assert model.manifest.labels == ["2FSK", "BPSK", "LFM", "OOK"]
    assert min(shares(model.path, frames(tmp_path / "fresh.h5", "BPSK 2FSK LFM OOK", 3, 100)).values()) > 0.9


def test_a_shipped_frame_model_regenerates_its_exemplars(tmp_path):
    (tmp_path / "r.toml").write_text(
        "epochs = 1\nlearning_rate = 5e-4\nbatch_size = 64\nbalanced = true\nmemory = 8000"
    )
    model = train(
        tmp_path / "r.toml", tmp_path / "m", frames(tmp_path / "new.h5", "4FSK", 1), parent="frames", device="cpu"
    )
    assert min(shares(model.path, frames(tmp_path / "fresh.h5", "4FSK BPSK GFSK LFM", 2, 100)).values()) > 0.9
    assert set(model.exemplars()["training.targets"].tolist()) == {14}


def test_the_wideband_model_learns_from_annotated_recordings(tmp_path):
    (folder := tmp_path / "recordings").mkdir()
    signals = [
        render([Emitter("DTMF", 1e5, 1e5, 18, [(9000, 60_000)])], 80_000, 1e6, seed).samples for seed in range(4)
    ]
    for number, samples in enumerate(signals[:3]):
        write_sigmf(folder / str(number), samples, [(9000, 60_000, {"label": "keypad"})])
    (tmp_path / "r.toml").write_text(
        "epochs = 1\nlearning_rate = 1e-4\nloss = 'bic'\nmemory = 350\nembeddings_per_label = 20"
    )
    model = modrec.Model(
        train(tmp_path / "r.toml", tmp_path / "m", folder, parent="wideband", device="cpu").path, "cpu"
    )
    known = render([Emitter("QPSK", 0.1e6, 1e5, 18)], 80_000, 1e6, 0).samples
    assert [[own.label for own in modrec.classify(samples, 1e6, model=model)] for samples in (signals[3], known)] == [
        ["keypad"],
        ["QPSK"],
    ]


def test_the_study_follows_its_contract_shares_the_initial_stage_and_resumes(tmp_path, modrec_command):
    (tmp_path / "r.toml").write_text(
        'stages = [["BPSK", "2FSK"], ["LFM"], ["SSB"]]\n[quick]\nscale = 0.01\n'
        "[method.paper]\nepochs = 4\nmemory = 20000"
    )
    words = "study", "incremental", "--quick", "--json", "--recipe", tmp_path / "r.toml", "--work", tmp_path
    numbers = json.loads(modrec_command(*words).stdout)
    assert set(numbers["accuracy"]) == {"paper", "ours", "all-data", "no-data", "icarl", "bic"}
    assert (
        min(numbers["accuracy"][name] for name in ("ours", "all-data", "icarl", "bic"))
        > numbers["accuracy"]["no-data"] + 0.2
    )
    assert numbers["methods"]["no-data"]["forgetting"]["mean"][-1] > 0.5
    assert len(list(tmp_path.glob("incremental/initial-*.pt"))) == 2
    assert "Figure 7" in next(tmp_path.glob("incremental/report-*.html")).read_text()
    assert json.loads(modrec_command(*words).stdout) == numbers  # the seconds too, so nothing ran again


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead = 1", "sead: there is no such key"),
        ("methods = ['x']", "no method 'x'"),
        ("[method.bic]\nlos = 1", "bic: los"),
    ],
)
def test_a_studys_recipe_is_checked(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(modrec.ModrecError, match=message):
        IncrementalStudy.read(tmp_path / "r.toml")
