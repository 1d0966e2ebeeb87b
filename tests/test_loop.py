import pytest
import torch

from modrec.datasets.examples import Examples
from modrec.networks.classifier import Classifier
from modrec.networks.registry import build_network
from modrec.records.forms import Form
from modrec.training.loop import CPU, Plan, fit
from modrec.training.losses import ModeAndFamily
from modrec.training.validation import Validation

PLAN = Plan(epochs=6, batch_size=16)


def weights(model):
    return torch.cat([values.flatten() for values in model.state_dict().values()])


def trained(model, plan=PLAN, device=CPU, **options):
    images = torch.randn(64, 1, 32, 32, generator=torch.Generator().manual_seed(0))
    data = Examples({"images": images}, torch.arange(64) % 3).kept_on(device)
    fit(model, data, ModeAndFamily(["BPSK", "QPSK", "2FSK"]), plan, device, **options)
    return weights(model)


def student():
    torch.manual_seed(0)
    return Classifier(build_network("resnet", Form("images", (32, 32)), {"depth": 14, "width": 4}), 3)


@pytest.mark.parametrize(("patience", "epochs", "best"), [(None, 6, 5), (3, 6, 5), (2, 4, 2)])
def test_the_best_epoch_is_kept_and_patience_ends_the_training(patience, epochs, best, caplog):
    model, seen = student(), []

    def accuracy():
        seen.append(weights(model))
        return [0.2, 0.6, 0.5, 0.4, 0.7, 0.1][len(seen) - 1]

    with caplog.at_level("INFO", "modrec"):
        kept = trained(model, validation=Validation(accuracy, patience))
    assert [torch.equal(kept, own) for own in seen] == [epoch + 1 == best for epoch in range(epochs)]
    assert "validation accuracy 60.00%" in caplog.text


def test_a_resumed_run_remembers_its_best_epoch(tmp_path):
    def run(scores, **options):
        return trained(student(), validation=Validation(lambda: scores.pop(0), 3), **options)

    with pytest.raises(IndexError):
        run([0.2, 0.6, 0.5], checkpoint=tmp_path / "checkpoint.pt")
    assert torch.equal(run([0.4, 0.3], checkpoint=tmp_path / "checkpoint.pt"), run([0.2, 0.6, 0.5, 0.4, 0.3]))


def test_a_fraction_of_an_epoch_is_counted_in_steps():
    progress = []
    trained(student(), num_epochs=1.75, on_progress=progress.append)
    assert progress == [step / 7 for step in range(1, 8)]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_cuda_graph_trains_to_the_same_weights():
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        plain, replayed = (
            trained(student(), PLAN.changed(epochs=2), torch.device("cuda"), cuda_graph=own) for own in (False, True)
        )
    assert not torch.allclose(plain.cpu(), weights(student()), atol=1e-3)
    torch.testing.assert_close(replayed, plain, atol=1e-4, rtol=1e-4)
