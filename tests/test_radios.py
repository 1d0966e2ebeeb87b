"""The count and the times of a radio's samples, on a clock that the test moves."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from conftest import RATE_HZ
from modrec import Engine, ModrecError, Tuning
from modrec.learner.listening import Listener
from modrec.radios.sample_queue import SampleQueue
from modrec.radios.streams import first_samples, results_of
from modrec.records.radio import Gap


class Driver:
    """It takes 1,000 samples a second, each of which holds its own number, and hands over 100 at a time."""

    def __init__(self, capacity=10**6):
        self.now_s, self.taken = 0.0, 0
        self.queue = SampleQueue(capacity, lambda: self.now_s)
        self.queue.set_sample_rate(1000, 0)

    def deliver(self, num_buffers, after_loss=False, ppm=0):
        for _ in range(num_buffers):
            self.taken += 100
            self.now_s = max(self.now_s, self.taken / 1000 * (1 - ppm / 1e6))
            self.queue.put(np.arange(self.taken - 100, self.taken), after_loss)

    def blocks(self):
        return list(iter(lambda: self.queue.get(0), None))

    def positions(self):
        blocks = self.blocks()
        assert [block.position for block in blocks] == [block.samples[0] for block in blocks]
        return [block.position for block in blocks]


def test_a_slow_reader_loses_one_long_run_and_no_scraps():
    driver = Driver(capacity=300)
    driver.deliver(5)
    assert driver.queue.get(0).position == 0
    driver.deliver(2)
    assert driver.positions() == [100, 200]
    driver.deliver(1)
    assert driver.positions() == [700]


def test_what_the_driver_lost_is_counted_by_the_clock():
    driver = Driver()
    driver.deliver(2)
    driver.taken += 1234
    driver.deliver(1, after_loss=True)
    assert driver.positions() == [0, 100, 1434]


def test_a_retune_also_discards_what_is_still_on_its_way():
    driver = Driver()
    driver.deliver(2)
    driver.now_s = 2.0
    driver.queue.discard(250)
    driver.deliver(22)
    assert driver.positions() == [2250, 2300]


def test_samples_that_come_late_keep_their_time():
    driver = Driver()
    driver.deliver(1)
    driver.now_s = 6.0
    assert driver.queue.is_behind
    driver.deliver(59)
    assert not driver.queue.is_behind
    assert [block.age_s for block in driver.blocks()] == pytest.approx(6 - np.arange(60) / 10, abs=0.002)


@pytest.mark.parametrize("ppm", [-100, 100])
def test_times_follow_the_host_for_an_hour_whatever_the_radios_crystal(ppm):
    driver = Driver(capacity=10**7)
    driver.deliver(36_000, ppm=ppm)
    assert driver.blocks()[-1].age_s == pytest.approx(0.1, abs=0.001)


def test_results_after_a_gap_keep_their_place_and_time(scene, expected, model):
    began, skipped = datetime(2030, 1, 1, tzinfo=UTC), int(10 * RATE_HZ)
    results = list(results_of([Tuning(RATE_HZ, time=began), Gap(skipped), scene.samples], Engine(model=model)))
    assert [result.sample_start for result in results] == [skipped + result.sample_start for result in expected]
    assert datetime.fromisoformat(results[0].time) == began + timedelta(seconds=results[0].sample_start / RATE_HZ)


def test_what_was_heard_is_reported_before_a_failure(scene, expected, model):
    def failing():
        yield from (Tuning(RATE_HZ), scene.samples)
        raise ModrecError("unplugged")

    results = []
    with pytest.raises(ModrecError, match="unplugged"):
        results.extend(results_of(failing(), Engine(model=model)))
    assert results == expected


def test_dropped_samples_count_towards_the_time_to_listen():
    items = list(first_samples([Tuning(1), np.zeros(4), Gap(3), np.zeros(9), np.zeros(9)], 10))
    assert [len(item) for item in items if isinstance(item, np.ndarray)] == [4, 3]


def test_no_capture_spans_a_gap(scene, model):
    items = [Tuning(RATE_HZ), scene.samples[:150_000], Gap(1_000_000), scene.samples[150_000:300_000]]
    listener = Listener(iter(items), model, True, 5)
    listener.listen(10)
    lasting = [signal for signal in listener.ranked() if signal.result.label == "QPSK"]
    assert sorted(start for signal in lasting for start in signal.captures) == [0, 1_150_000]
