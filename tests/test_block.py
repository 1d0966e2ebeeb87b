import json
from datetime import UTC, datetime

import pytest

pytest.importorskip("gnuradio.gr")

import pmt

from conftest import RATE_HZ, tag
from gnuradio import analog, blocks, gr, modrec
from modrec import Engine, ModrecError, classify_file
from modrec.flowgraphs.running import run_to_end


def classifier(*arguments, **options):
    return modrec.modulation_classifier(*arguments, device="cpu", **options)


@pytest.mark.parametrize("most_items", [333, 1 << 20])
def test_messages_are_the_apis_results_in_any_chunks(scene, expected, most_items):
    source = blocks.vector_source_c(scene.samples)
    source.set_max_noutput_items(most_items)
    assert run_to_end(classifier(RATE_HZ), source) == expected


def test_tags_override_the_parameters_from_their_own_sample(scene):
    noon = pmt.make_tuple(pmt.from_uint64(1_767_268_800), pmt.from_double(0.25))
    tags = [
        tag(0, "rx_rate", pmt.from_double(RATE_HZ)),
        tag(0, "rx_freq", pmt.from_double(100e6)),
        tag(0, "rx_time", noon),
    ]
    tags += [tag(7, "hop", pmt.PMT_T), tag(25_000, "rx_freq", pmt.from_double(200e6))]
    results = run_to_end(classifier(1e6, 5e6), blocks.vector_source_c(scene.samples[:45_000], tags=tags))
    assert [(r.sample_start, round(r.freq_hz, -4), r.time) for r in results] == [
        (0, 99.93e6, "2026-01-01T12:00:00.250000Z"),
        (25_000, 199.93e6, "2026-01-01T12:00:00.350000Z"),
    ]


def test_a_live_stream_is_timed_by_the_hosts_clock(scene):
    before = datetime.now(UTC)
    (result,) = run_to_end(classifier(RATE_HZ, overload="drop"), blocks.vector_source_c(scene.samples[:45_000]))
    assert before <= datetime.fromisoformat(result.time) <= datetime.now(UTC)


def test_it_works_as_dropped_with_its_port_unconnected_and_runs_twice(scene, capsys):
    graph, source, block = (
        gr.top_block(),
        blocks.vector_source_c(scene.samples[:45_000]),
        classifier(print_results=True),
    )
    graph.connect(source, block)
    for _ in range(2):
        graph.run()
        source.rewind()
    assert capsys.readouterr().out.count("QPSK") == 2
    assert block.error is None


def test_a_failure_in_the_engine_ends_an_endless_flowgraph(monkeypatch, caplog):
    monkeypatch.setattr(Engine, "push", lambda self, samples: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_to_end(classifier(), analog.noise_source_c(analog.GR_GAUSSIAN, 1, 1))
    assert "division by zero" in caplog.text


@pytest.mark.parametrize("options", [{"overload": "panic"}, {"model": "nowhere"}, {"sample_rate_hz": -1}])
def test_bad_parameters_are_refused_before_the_flowgraph_starts(options):
    with pytest.raises(ModrecError, match=str(*options.values())):
        classifier(**options)


def test_the_result_log_gets_every_result_and_routed_signal(scene, expected, tmp_path):
    graph, block = gr.top_block(), classifier(RATE_HZ, route="fsk, BPSK")
    log = modrec.result_log(str(tmp_path / "log.jsonl"), str(tmp_path / "signals"))
    graph.connect(blocks.vector_source_c(scene.samples), block)
    for port in ("results", "signals"):
        graph.msg_connect(block, port, log, port)
    graph.run()
    assert list(map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())) == [
        own.as_dict() for own in expected
    ]
    saved = [classify_file(path)[0].label for path in (tmp_path / "signals").glob("*-meta")]
    assert sorted(saved) == ["4FSK", "4FSK", "4FSK", "BPSK"]
