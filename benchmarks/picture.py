"""Draws docs/monitor.png: the monitor on ten seconds of a simulated VHF band. Run it under xvfb-run."""

from pathlib import Path

import numpy as np
from PyQt5.QtWidgets import QApplication

from gnuradio import modrec
from modrec.signals.air import scene_of
from modrec.signals.sound import Audio
from modrec.signals.stations import Plan, Station
from modrec.signals.systems import SYSTEMS
from monitor import play

RATE_HZ, NUM_SAMPLES, SEED = 240e3, 4096 * 580, 1
CHANNELS_HZ = {"FM voice": -87.5e3, "APRS": -50e3, "DMR": -25e3, "POCSAG": 12.5e3, "TETRA": 50e3, "AIS": 87.5e3}

if __name__ == "__main__":
    rng, application = np.random.default_rng(SEED), QApplication([])
    stations = [
        Station(SYSTEMS[name].make(rng, NUM_SAMPLES / RATE_HZ, Audio(), False), name, offset_hz, rng.uniform(18, 30))
        for name, offset_hz in CHANNELS_HZ.items()
    ]
    scene = scene_of(rng, Plan(RATE_HZ, NUM_SAMPLES, (-RATE_HZ / 2, RATE_HZ / 2), stations))
    block = modrec.monitor(RATE_HZ, 155e6)
    block.widget.resize(1280, 720)
    block.widget.show()
    play(block, scene.samples, NUM_SAMPLES)
    block.widget.refresh()
    block.widget.grab().save(str(Path(__file__).parents[1] / "docs" / "monitor.png"))
    block.widget.finish()
