"""The real window, on a virtual X server, driven by mouse and keyboard."""

import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

import pmt
from PyQt5.QtCore import QEventLoop, QPoint, Qt, QTimer
from PyQt5.QtTest import QTest
from PyQt5.QtWidgets import QApplication, QLabel

import made_results
from conftest import RATE_HZ, tag
from gnuradio import blocks, gr, modrec
from modrec import Model, Tuning
from modrec.flowgraphs.running import run_to_end
from modrec.gui.monitor import Monitor
from modrec.gui.receiver import Receiver
from modrec.gui.watch import Watch
from modrec.learner.client import Address
from modrec.radios.simulator import SimulatedRadio
from modrec.signals.scenes import Emitter


@pytest.fixture(scope="module", autouse=True)
def application():
    """The server outlives the tests, since Qt ends a process whose display goes. It ends with its last client."""
    server = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-terminate", "-nolisten", "tcp", "-screen", "0", "1280x720x24"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
    application.kept = server, QApplication(["test", "-platform", "xcb"])


def until(condition):
    loop, timer, limit = QEventLoop(), QTimer(), QTimer()
    timer.timeout.connect(lambda: condition() and loop.exit(0))
    limit.timeout.connect(lambda: loop.exit(1))
    timer.start(50)
    limit.start(120_000)
    assert loop.exec_() == 0


def labels(monitor):
    return [monitor.table.item(row, 0).text() for row in range(monitor.table.rowCount())]


def boxes_in_mhz(monitor):
    view = monitor.waterfall
    middles = {box.result.label: QPoint(int((own.left + own.right) / 2), 0) for box, own in view.overlay.drawn}
    return {label: view.plotItem.vb.mapSceneToView(view.mapToScene(point)).x() for label, point in middles.items()}


def test_select_an_unknown_teach_it_see_the_label_change_undo_and_retune(learner):
    learner()
    stations = [Emitter("QPSK", 99.94e6, 20e3, 20), Emitter("Costas", 100.05e6, 30e3, 20, [(200, 900), (2200, 900)])]
    window = Receiver(SimulatedRadio(Tuning(RATE_HZ, 100e6), stations), Model(device="cpu"), Address.of())
    window.show()
    monitor, name = window.monitor, "<b>x</b> $x$"
    try:
        until(lambda: {box.text for box, _ in monitor.waterfall.overlay.labels} == {"QPSK", "unknown"})
        assert not monitor.teach.isEnabled()
        (place,) = (own for box, own in monitor.waterfall.overlay.labels if box.text == "unknown")
        QTest.mouseClick(
            monitor.waterfall.viewport(), Qt.LeftButton, pos=QPoint(int(place.left) + 9, int(place.top) + 9)
        )
        assert monitor.runners_up.text().startswith("Likeliest: ")
        until(lambda: np.size(monitor.details.getItem(2, 0).listDataItems()[0].yData) > 100)

        QTest.keyClicks(monitor.name, name)
        QTest.mouseClick(monitor.teach, Qt.LeftButton)
        until(
            lambda: (
                labels(monitor) == ["QPSK", name]
                and "is live" in monitor.news.text()
                and "wideband+1" in monitor.status.text()
            )
        )
        assert all(label.textFormat() == Qt.PlainText for label in monitor.findChildren(QLabel))
        QTest.mouseClick(monitor.undo, Qt.LeftButton)
        until(lambda: labels(monitor) == ["QPSK", "unknown"])

        window.frequency.setValue(99.9)
        until(lambda: labels(monitor) == ["QPSK"] and list(boxes_in_mhz(monitor)) == ["QPSK"])
        assert boxes_in_mhz(monitor)["QPSK"] == pytest.approx(99.94, abs=0.002)
        assert monitor.waterfall.plotItem.vb.viewRange()[0] == pytest.approx([99.775, 100.025])
    finally:
        window.close()


def test_the_table_and_the_waterfall_fold_the_same_tracks_and_list_them_on_request(model, monkeypatch):
    watch, results = Watch(made_results.RATE_HZ, made_results.CENTRE_HZ, model), made_results.band()
    for result in results:
        watch.keeper.add_result(result, watch.tuning)
    sight = replace(watch.sight(), position=max(result.sample_stop for result in results), results=results)
    monkeypatch.setattr(watch, "sight", lambda: sight)
    monitor = Monitor(watch, Address.of(), int)
    overlay = monitor.waterfall.overlay
    monitor.resize(1280, 720)
    monitor.show()
    try:
        assert labels(monitor) == ["GFSK, 8 hop channels", "QPSK", "CW, 3 faint tones"]
        until(lambda: sorted(box.text for box, _ in overlay.labels) == labels(monitor)[:2])
        monitor.select(22)
        assert [index.row() for index in monitor.table.selectionModel().selectedRows()] == [2]
        until(lambda: [box.result.track for box, _ in overlay.labels if box.text == "CW"] == [22])
        monitor.lists_all.click()
        assert labels(monitor) == ["CW", *["GFSK"] * 8, "CW", "QPSK", "CW"]
        until(lambda: {box.result.track for box, _ in overlay.drawn} == {result.track for result in results})
    finally:
        monitor.finish()
        monitor.close()


def test_the_window_says_what_the_radio_took_and_what_it_refused(model):
    radio = SimulatedRadio(Tuning(50e3, 100e6), [])
    radio.frequencies_hz = [(24e6, 1e9)]
    window = Receiver(radio, model, Address.of())
    try:
        window.gain.setValue(90)
        until(lambda: "a gain of 60 dB (the nearest to 90 dB)" in window.monitor.news.text())
        window.frequency.setValue(2400)
        until(lambda: "cannot tune to 2.4 GHz" in window.monitor.news.text() and window.frequency.value() == 100)
    finally:
        window.close()


def test_the_block_is_a_classifier_whose_window_follows_the_tags(scene, expected):
    block = modrec.monitor(RATE_HZ, device="cpu")
    block.widget.show()
    results = run_to_end(block, blocks.vector_source_c(scene.samples, tags=[tag(0, "rx_freq", pmt.from_double(50e6))]))
    assert [result.label for result in results] == [result.label for result in expected]
    places = pytest.approx({"QPSK": 49.93, "4FSK": 50.01, "BPSK": 50.08}, abs=0.002)
    until(lambda: boxes_in_mhz(block.widget) == places)  # the first painting may come before the axes have their size
    block.widget.finish()


def test_the_image_view_shows_the_last_image_row_by_row():
    graph, view = gr.top_block(), modrec.image_view(2, 3)
    graph.connect(blocks.vector_source_f(np.arange(12) / 12, vlen=6), view)
    graph.run()
    until(lambda: view.widget.image.image is not None)
    np.testing.assert_allclose(view.widget.image.image * 12, [[6, 7, 8], [9, 10, 11]], atol=1e-5)
