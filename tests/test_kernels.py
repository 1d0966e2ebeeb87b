import subprocess

import numpy as np
import pytest
from scipy import ndimage

from conftest import ROOT
from modrec import _kernels


@pytest.mark.parametrize("seed", range(5))
def test_patches_are_scipys_connected_components(seed):
    power = np.random.default_rng(seed).exponential(size=(200, 60)).astype(np.float32)
    labels, _ = ndimage.label(power > 1.2, np.ones((3, 3)))
    wanted = {
        (rows.start, rows.stop, bins.start, bins.stop): (power[labels == number] - 1).sum()
        for number, (rows, bins) in enumerate(ndimage.find_objects(labels), 1)
        if power[labels == number].max() > 5
    }
    found = {patch[:4]: patch[5] for patch in _kernels.track_patches(power, np.ones(60), np.ones(200), 5, 1.2)}
    assert found == pytest.approx(wanted, rel=1e-4)


def test_the_squelch_needs_a_trigger_and_joins_short_gaps():
    level = np.array([0, 2, 2, 0, 2, 9, 2, 0, 0, 9, 0, 0, 0, 9], np.float32)
    assert _kernels.track_runs(level, 5, 1, 2) == [(4, 10), (13, 14)]


def test_the_staircase_finds_the_steps_in_noise():
    levels = np.repeat([1, 4, 1, 30, 1], [500, 200, 300, 1, 400])
    power = levels * np.random.default_rng(0).gamma(50, 1 / 50, len(levels))
    assert _kernels.staircase(power, np.full(len(power), 50), 14) == [0, 500, 700, 1000, 1001]


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="background for each bin"):
        _kernels.track_patches(np.ones((4, 8)), np.ones(7), np.ones(4), 2, 1)
    with pytest.raises(ValueError, match="each bin"):
        _kernels.staircase(np.ones(8), np.ones(7), 10)


def test_the_kernels_pass_the_address_and_undefined_behaviour_sanitizers(tmp_path):
    sources = ROOT / "tests" / "kernels_driver.cc", ROOT / "lib" / "burst_tracker.cc", ROOT / "lib" / "staircase.cc"
    checks = "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"
    subprocess.run(
        ["c++", "-std=c++17", *checks, f"-I{ROOT / 'include'}", *sources, "-o", tmp_path / "driver"], check=True
    )
    assert int(subprocess.run([tmp_path / "driver"], check=True, stdout=subprocess.PIPE).stdout) == 24 * 24 * 3
