import json

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

import pmt

from conftest import tag
from gnuradio import blocks, gr, modrec
from modrec import Model, ModrecError
from modrec.datasets.generation import DatasetRecipe, write_dataset
from modrec.datasets.opening import open_dataset
from modrec.evaluation.datasets import predict
from modrec.flowgraphs.running import run_to_end
from modrec.records.marks import Chunk
from modrec.signals.channel import Channel, ChannelSettings
from modrec.signals.source import SourceSettings, modulated
from modrec.training.api import train

MODES, SNRS = "BPSK QPSK 2FSK LFM", [5, 15]


def run(*chain):
    graph = gr.top_block()
    graph.connect(*chain)
    graph.run()
    assert not any(getattr(block, "error", None) for block in chain)


def simulated(frames, seed):
    dwell = frames * 128
    return (
        modrec.modulated_source(modes=MODES, dwell=dwell, redraw=128, seed=seed),
        modrec.fading_channel(snr_db=SNRS, dwell=4 * dwell, redraw=128, seed=seed),
        modrec.frame_slicer(),
    )


def scored(chain, scorer, **options):
    graph, classifier = gr.top_block(), modrec.modulation_classifier(device="cpu", **options)
    store = blocks.message_debug()
    graph.connect(*chain, classifier)
    graph.connect(chain[-1], scorer)
    graph.msg_connect(classifier, "results", scorer, "results")
    graph.msg_connect(scorer, "accuracy", store, "store")
    graph.run()
    assert scorer.error is classifier.error is None
    return [pmt.to_python(store.get_message(number)) for number in range(store.num_messages())]


def test_from_generation_through_training_to_evaluation_and_across_to_the_command_line(tmp_path):
    """Each way of making data trains a model, and each model is scored on fresh data made either way."""
    recipe = DatasetRecipe.of(frames=800, source={"modes": MODES}, channel={"snr_db": SNRS})
    run(*simulated(800, 1), modrec.dataset_sink(str(tmp_path / "flowgraph.h5"), num_frames=6400))
    write_dataset(recipe.changed(seed=2), tmp_path / "command.h5")
    write_dataset(recipe.changed(seed=3), tmp_path / "fresh.h5")
    (tmp_path / "r.toml").write_text(
        "epochs = 3\nbatch_size = 64\n[network_options]\nnum_filters = 2\nwidths = [16, 24]"
    )
    for name in ("flowgraph", "command"):
        model = train(tmp_path / "r.toml", tmp_path / name, tmp_path / f"{name}.h5", device="cpu").path
        scorer = modrec.scorer(report=str(tmp_path / f"{name}.html"), print_accuracy=False)
        live = scored([*simulated(800, 4), blocks.head(8 * 128, 6400)], scorer, input="frames", model=str(model))
        predictions = predict(Model(model, "cpu"), open_dataset(tmp_path / "fresh.h5"))
        report = json.loads((tmp_path / f"{name}.json").read_text())
        assert report["accuracy"]["count"] == 6400
        assert report["against"]["full_band_snr_db"]["values"] == SNRS
        assert report["accuracy"]["value"] == pytest.approx(np.mean(predictions.label == predictions.truth), abs=0.01)
        assert scorer.accuracy() > 0.95
        assert live[0][0] == "accuracy"


@pytest.mark.parametrize("most_items", [97, 1 << 20])
def test_the_channel_block_gives_the_cores_samples_and_moves_tags_with_the_clock(most_items):
    keys = {"doppler_hz": 500, "clock_offset_ppm": 1000, "path_delays_s": [0, 2.5e-6], "path_gains_db": [0, -3]}
    samples = next(modulated(SourceSettings.of(dwell=200_003))).items
    source, sink = blocks.vector_source_c(samples, tags=[tag(100_100, "theirs", pmt.PMT_T)]), blocks.vector_sink_c()
    (narrows := blocks.copy(8)).set_max_noutput_items(most_items)
    run(source, narrows, modrec.fading_channel(**keys), sink)
    np.testing.assert_allclose(
        sink.data(), Channel(ChannelSettings.of(**keys)).push(Chunk(0, samples)).items, atol=2e-6
    )
    assert [found.offset for found in sink.tags() if str(found.key) == "theirs"] == [pytest.approx(100_000, abs=1)]


def test_the_channel_takes_new_settings_while_it_runs_and_survives_wrong_ones(caplog):
    channel = modrec.fading_channel(fading="none", snr_db=60)

    class Operator(gr.sync_block):
        def work(self, input_items, output_items):
            channel.change(snr_db=0)
            channel.change(doppler_hz=-5)
            output_items[0][:] = input_items[0]
            return len(output_items[0])

    operator, sink = Operator("operator", [np.complex64], [np.complex64]), blocks.vector_sink_c()
    run(blocks.vector_source_c([1] * 400_000), channel, operator, sink)
    first, second, *_ = (found for found in sink.tags() if str(found.key) == "full_band_snr_db")
    assert [pmt.to_python(found.value) for found in (first, second)] == [60, 0]
    noise = np.array(sink.data()) - 1
    assert (np.var(noise[: second.offset]), np.var(noise[second.offset :])) == pytest.approx((1e-6, 1), rel=0.1)
    assert "keeps its settings: doppler_hz" in caplog.text


def test_squelched_frames_keep_their_place_tuning_and_time():
    samples = np.concatenate([np.zeros(1000 + 3 * 128), next(modulated(SourceSettings.of(dwell=256))).items])
    noon = pmt.make_tuple(pmt.from_uint64(1_767_268_800), pmt.from_double(0))
    tags = [tag(1000, "rx_freq", pmt.from_double(1e8)), tag(1000, "rx_time", noon)]
    classifier = modrec.modulation_classifier(1e6, input="frames", device="cpu")
    results = run_to_end(classifier, blocks.vector_source_c(samples, tags=tags), modrec.frame_slicer(squelch_dbfs=-20))
    assert [(r.label, r.sample_start, r.time[-10:], round(r.freq_hz, -6)) for r in results] == [
        ("BPSK", 1384, "00.000384Z", 1e8),
        ("BPSK", 1512, "00.000512Z", 1e8),
    ]


def test_real_if_goes_through_the_slicer_and_the_imager():
    source = modrec.modulated_source(
        modes="4ASK 8FSK", output="if", samples_per_symbol=64, pulse="rectangular", dwell=51_200
    )
    chain = source, modrec.frame_slicer(real=True, length=1024), modrec.if_imager(real=True), blocks.head(4096, 100)
    scored(chain, scorer := modrec.scorer(input="images"), input="images")
    assert scorer.accuracy() > 0.9


def test_scenes_are_scored_against_their_transmissions(tmp_path):
    source = modrec.modulated_source(modes="BPSK QPSK 4FSK", output="scenes", num_signals=3, dwell=400_000)
    scorer = modrec.scorer(input="stream", report=str(tmp_path / "r.html"))
    scored([source, blocks.head(8, 800_000)], scorer, sample_rate_hz=1e6)
    assert len(set(json.loads((tmp_path / "r.json").read_text())["frames"]["snr_db"]) - {None}) == 6
    assert scorer.accuracy() > 0.8


def test_a_dataset_plays_back_as_it_was_written(tmp_path):
    first, second = (str(tmp_path / name) for name in ("a.h5", "b.h5"))
    run(*simulated(700, 1), modrec.dataset_sink(first, num_frames=5001))
    run(modrec.dataset_source(first), modrec.dataset_sink(second))
    original, copy = open_dataset(first), open_dataset(second)
    assert len(copy) == 5001
    assert copy.fingerprint() == original.fingerprint()
    assert np.array_equal(copy.read(), original.read())
    assert np.array_equal(copy.conditions["full_band_snr_db"], original.conditions["full_band_snr_db"])


def test_a_dataset_that_is_cut_short_does_not_take_its_name(tmp_path):
    sink = modrec.dataset_sink(str(tmp_path / "a.h5"), num_frames=50, label="mine")
    run(blocks.vector_source_c(np.ones(1280), vlen=128), sink)
    (left,) = tmp_path.iterdir()
    assert (left.suffix, open_dataset(left).labels, len(open_dataset(left))) == (".partial", ["mine"], 10)


def test_frames_with_no_label_end_the_flowgraph(tmp_path):
    with pytest.raises(AssertionError):
        run(blocks.null_source(8 * 128), sink := modrec.dataset_sink(str(tmp_path / "a.h5")))
    assert "no label" in str(sink.error)
    assert not list(tmp_path.iterdir())


def test_mismatches_and_existing_files_are_refused_at_the_start(tmp_path):
    write_dataset(DatasetRecipe.of(frames=1), tmp_path / "a.h5")
    (tmp_path / "r.json").touch()
    for make, keys, message in [
        (modrec.modulation_classifier, {"model": "frames"}, "needs frames of 128 samples, but .* a stream of samples"),
        (modrec.modulation_classifier, {"input": "frames", "length": 256}, "needs frames of 128 .* frames of 256"),
        (modrec.modulation_classifier, {"input": "images", "model": "wideband"}, "needs a stream .* images of 32 x 32"),
        (modrec.dataset_source, {"path": tmp_path / "a.h5", "length": 64}, "holds frames of 128 .* frames of 64"),
        (modrec.dataset_sink, {"path": tmp_path / "a.h5"}, "a.h5 exists"),
        (modrec.scorer, {"report": tmp_path / "r.html"}, "r.json exists"),
    ]:
        with pytest.raises(ModrecError, match=message):
            make(**keys)
