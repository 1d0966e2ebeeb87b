import itertools
import json
import pickle

import numpy as np
import pytest
import torch
from scipy import special
from torch.utils.flop_counter import FlopCounterMode

import modrec
from modrec.datasets.examples import Examples
from modrec.datasets.generation import DatasetRecipe, generated, write_dataset
from modrec.networks.classifier import Classifier
from modrec.networks.registry import build_network
from modrec.networks.resnet import Bottleneck, ResNet
from modrec.records.forms import Form
from modrec.signals.keyed import CONSTELLATIONS
from modrec.signals.shaping import to_real_if
from modrec.signals.source import SourceSettings
from modrec.studies.likelihood import log_likelihoods
from modrec.studies.svm import cumulants
from modrec.training.api import train
from modrec.training.curriculum import Levelled, MentorWeights, Weighted, fit_mentor, snr_weights
from modrec.training.loop import Plan, fit
from modrec.training.losses import ModeAndFamily

IMAGES = Form("images", (32, 32))
LOSS = ModeAndFamily(["BPSK", "QPSK", "2FSK"])


def test_resnet_101_has_33_blocks_and_the_published_parameters():
    network = ResNet((1, 32, 32))
    assert sum(isinstance(module, Bottleneck) for module in network.modules()) == 33
    # ImageNet's has 44,549,160, of which its 1,000 outputs and two more input channels are not here.
    assert sum(values.numel() for values in network.parameters()) == 44_549_160 - 2049 * 1000 - 2 * 64 * 7 * 7
    assert network(torch.zeros(2, 1, 32, 32)).shape == (2, 2048)


@pytest.mark.parametrize("aligned", [False, True])
def test_the_compact_image_network_takes_under_two_million_multiply_adds(aligned):
    model = Classifier(build_network("compact", IMAGES, {"aligned": aligned}), 11).eval()
    with FlopCounterMode(display=False) as counter:
        model(torch.ones(1, 1, 32, 32))
    assert 1e6 < counter.get_total_flops() / 2 < 1.9e6  # the counter leaves out some 60,000 elementwise products


@pytest.fixture(scope="module")
def mentor():
    generator = torch.Generator().manual_seed(0)
    is_easy = torch.arange(4000) % 2 == 0
    return fit_mentor(torch.empty(4000).exponential_(generator=generator) * torch.where(is_easy, 0.3, 2.5), is_easy, 0)


@pytest.mark.parametrize("percent", [20, 90])
def test_a_trained_mentor_gives_low_weight_to_high_loss(mentor, percent):
    losses = torch.tensor([0.05, 0.7, 1.5, 3])
    weights = mentor(losses, losses - 1.2, torch.full((4,), percent)).sigmoid()
    easy, hard = (torch.exp(-losses / mean) / mean for mean in (0.3, 2.5))
    assert torch.allclose(weights, easy / (easy + hard), atol=0.05)  # Bayes's answer: 0.88, 0.52, 0.09 and 0.00


def test_the_mentor_weighs_nothing_during_the_burn_in_and_drops_its_shares(mentor):
    weigh, losses = MentorWeights(mentor), torch.full((20_000,), 3.0)
    early, late = weigh(losses, None, 0.1), weigh(losses, None, 0.5)
    assert (set(early.tolist()), early.mean().item()) == ({0, 1}, pytest.approx(0.5, abs=0.02))
    assert (late.max() < 0.1, (late == 0).float().mean().item()) == (True, pytest.approx(0.05, abs=0.01))


def test_levelling_starves_no_mode_that_the_student_has_yet_to_learn(mentor):
    targets, snr_db = torch.arange(6000) % 3, torch.tensor([14.0, -14]).repeat_interleave(3000)
    margins = torch.where(snr_db > 0, torch.tensor([6, 6, -1.5])[targets], -4)  # the third mode is always missed
    logits, batch = margins[:, None] * torch.eye(3)[targets], Examples({}, targets, snr_db)
    plain, levelled = Weighted(LOSS, MentorWeights(mentor)), Weighted(LOSS, Levelled(MentorWeights(mentor), 3))
    for loss in (plain, levelled):
        loss(logits, batch, 0.5)
    assert plain.clean_weights()[2] < 0.05
    assert min(levelled.clean_weights()) > 0.9
    assert levelled.weigh(LOSS.each(logits, targets), batch, 0.5)[(snr_db < 0) & (targets < 2)].max() < 0.05


def test_row_filters_take_each_row_by_itself():
    stem, images = ResNet((1, 32, 32), 14, 4, stem="rows").layers[:3].eval(), torch.eye(32).expand(1, 1, 32, 32)
    assert stem(images).shape == (1, 4, 32, 1)
    torch.testing.assert_close(stem(images.flip(2)), stem(images).flip(2))


@pytest.mark.parametrize("options", [{"stem": "row"}, {"columns": 0}, {"columns": 33}])
def test_a_wrong_option_of_the_resnet_is_named(options):
    with pytest.raises(modrec.ModrecError, match=f"{next(iter(options))} is"):
        build_network("resnet", IMAGES, options)


def student_under(loss):
    torch.manual_seed(0)
    data = Examples({"images": torch.randn(64, 1, 32, 32)}, torch.arange(64) % 3, torch.linspace(-9, 9, 64))
    model = Classifier(build_network("resnet", IMAGES, {"depth": 14, "width": 4}), 3)
    fit(model, data, loss, Plan(epochs=3, batch_size=16))
    return torch.cat([values.flatten() for values in model.state_dict().values()])


def test_weights_of_one_reproduce_plain_training():
    class Lenient(torch.nn.Module):
        def forward(self, loss, excess, percent):
            return torch.full_like(loss, torch.inf)

    plain = student_under(LOSS)
    assert torch.equal(student_under(Weighted(LOSS, MentorWeights(Lenient(), dropout=(0, 0)))), plain)
    assert not torch.equal(student_under(Weighted(LOSS, snr_weights)), plain)


def test_no_gradient_flows_from_the_student_into_the_mentor(mentor):
    mentor.zero_grad()
    logits = torch.randn(8, 3, generator=torch.Generator().manual_seed(0), requires_grad=True)
    batch, weigh = Examples({}, torch.arange(8) % 3), MentorWeights(mentor.requires_grad_(True), dropout=(0, 0))
    Weighted(LOSS, weigh)(logits, batch, 0.5).backward()
    assert all(values.grad is None for values in mentor.parameters())
    fixed = MentorWeights(mentor, dropout=(0, 0))(losses := LOSS.each(logits, batch.targets), batch, 0.5).detach()
    assert torch.allclose(logits.grad, torch.autograd.grad((fixed * losses).mean(), logits)[0])


def test_the_likelihoods_equal_a_sum_over_every_sequence():
    source = SourceSettings.of(modes="QPSK 4FSK", samples_per_symbol=16, pulse="rectangular", aligned=True)
    real, sums = np.random.default_rng(0).standard_normal((2, 48)), []
    sequences = np.repeat(list(itertools.product(range(4), repeat=3)), 16, 1)
    steps = (sequences - 1.5) * 0.5 / 16
    for baseband in (CONSTELLATIONS["QPSK"][sequences], np.exp(2j * np.pi * (steps.cumsum(1) - steps))):
        distances = np.sum((real[:, None] - to_real_if(baseband, 0.11)) ** 2 - real[:, None] ** 2, 2)
        sums.append(special.logsumexp(-distances / 2 * 10**-0.3, 1) - np.log(64))
    np.testing.assert_allclose(log_likelihoods(real, np.array([-3, -3]), source, 0.11), np.transpose(sums), atol=1e-4)


def test_the_likelihoods_are_calibrated_on_the_generators_frames():
    """They are only if its model of the signal and the noise is the generator's own."""
    source = {
        "modes": "OOK 4ASK 2FSK 4FSK QPSK 16QAM",
        "samples_per_symbol": 64,
        "pulse": "rectangular",
        "aligned": True,
    }
    recipe = DatasetRecipe.of(
        frames=500, length=1024, normalise="none", source=source, channel={"fading": "none", "snr_db": -16}
    )
    real = to_real_if(np.concatenate([chunk.items for chunk in generated(recipe)]), 1 / 32)
    posterior = special.softmax(log_likelihoods(real, np.full(3000, -16), recipe.stages()[0][0], 1 / 32), 1)
    assert np.mean(posterior.argmax(1) == np.arange(3000) // 500) == pytest.approx(posterior.max(1).mean(), abs=0.025)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("BPSK", [1, 2, 2, 2, 16, 16]), ("QPSK", [0, 1, 0, 1, 0, 4]), ("16QAM", [0, 0.68, 0, 0.68, 0, 2.08])],
)
def test_cumulants_have_their_textbook_values(mode, expected):
    np.testing.assert_allclose(cumulants(CONSTELLATIONS[mode][None])[0], expected, atol=0.005)


def test_any_network_trains_under_a_mentor_and_needs_snrs_for_it(tmp_path):
    data = DatasetRecipe.of(frames=400, source={"modes": "BPSK 2FSK"}, channel={"snr_db": [-15, 10]})
    write_dataset(data, tmp_path / "mixed.h5")
    write_dataset(data.changed(channel={}), tmp_path / "clean.h5")
    (tmp_path / "r.toml").write_text('network = "four-flow"\nweighting = "mentor"\nepochs = 4\nbatch_size = 32')
    bundle = train(tmp_path / "r.toml", tmp_path / "model", tmp_path / "mixed.h5", device="cpu")
    assert bundle.manifest.scores["mode_accuracy"] > 0.65  # half of the frames are hopeless
    assert bundle.onnx()
    with pytest.raises(modrec.ModrecError, match="SNRs on both sides"):
        train(tmp_path / "r.toml", tmp_path / "other", tmp_path / "clean.h5", device="cpu")


def test_the_study_follows_its_contract_and_draws_every_figure(tmp_path, modrec_command):
    frames = np.random.default_rng(0).standard_normal((30, 2, 128), np.float32)
    table = {(mode, snr): frames + number for number, mode in enumerate(["BPSK", "QAM16"]) for snr in (-4, 6)}
    (tmp_path / "RML2016.10b.dat").write_bytes(pickle.dumps(table, 2))
    names = ["mentor", "no-mentor", "compact", "inception", "cnn-lstm", "svm", "likelihood"]
    (tmp_path / "r.toml").write_text(
        f"[quick]\nscale = 0.02\nmethods = {[*names, 'radioml-cldnn', 'radioml-resnet']}\n"
        "[method.no-mentor]\nepochs = 2\nbatch_size = 32\n[method.radioml-cldnn]\nshare = 50"
    )
    words = "--recipe", tmp_path / "r.toml", "--radioml", tmp_path / "RML2016.10b.dat", "--work", tmp_path
    accuracy = json.loads(modrec_command("study", "curriculum", "--quick", "--json", *words).stdout)["accuracy"]
    assert set(accuracy) == set(names)
    assert accuracy["likelihood"] == pytest.approx(0.825, abs=0.025)
    assert 0.15 < min(accuracy.values()) < 0.6 < accuracy["compact"] < accuracy["likelihood"]
    page = next(tmp_path.glob("curriculum/report-*.html")).read_text()
    assert all(f"Figure {number}" in page for number in (4, 5, "7a", "7b", 8, 9, 10, 11, "12a", "12b", 13))
    assert all(title in page for title in ("compact: learning curves", "mentor: examples from 10 dB", "Epoch kept"))
