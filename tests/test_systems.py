"""Measures each simulated system with plain demodulators, against figures taken from its standard."""

from itertools import groupby, islice

import numpy as np
import pytest
from scipy import ndimage, signal

from modrec.records.labels import KNOWN_MODES
from modrec.signals.sound import Audio
from modrec.signals.systems import SYSTEMS

AUDIO = Audio()
CATALOGUE = (
    "FM broadcast,DAB,DRM,APRS,POCSAG,FLEX,DMR,P25,NXDN,dPMR,TETRA,AIS,ACARS,VDL2,ADS-B,Morse,RTTY,NAVTEX,PSK31,FT8,"
    "LoRa,wM-Bus,Z-Wave,BLE,Zigbee,Wi-Fi,GSM,LTE"
)


class Tones:
    """A test tone for speech, and for music one tone on each side."""

    def __init__(self, left_hz=1000, right_hz=1000):
        self.hz = np.array([left_hz, right_hz])

    def music(self, rng, seconds, rate_hz):
        return np.sin(2 * np.pi * self.hz * np.arange(round(seconds * rate_hz))[:, None] / rate_hz).astype(np.float32)

    def speech(self, rng, seconds, rate_hz):
        return self.music(rng, seconds, rate_hz)[:, 0]


def draws(name, seconds, count, audio=AUDIO, varied=False):
    return (SYSTEMS[name].make(np.random.default_rng(seed), seconds, audio, varied) for seed in range(count))


def first(name, seconds, wanted=lambda activity: True, audio=AUDIO):
    return next(filter(wanted, draws(name, seconds, 100, audio)))


def always_on(activity):
    return activity.bursts == [(0, len(activity.samples))]


def whole_bursts(activity):
    size = len(activity.samples)
    return [activity.samples[start : start + count] for start, count in activity.bursts if 0 < start < size - count]


def longest_burst(activity):
    start, count = max(activity.bursts, key=lambda burst: burst[1])
    return activity.samples[start : start + count]


def bits(word):
    """Take binary digits, or hexadecimal ones after 0x."""
    word = word.replace(" ", "")
    return np.array(list(map(int, f"{int(word, 16):0{4 * len(word) - 8}b}" if word.startswith("0x") else word)))


def dibits(word):
    sign, outer = bits(word).reshape(-1, 2).T
    return (1 - 2 * sign) * (1 + 2 * outer)


def discriminator_hz(samples, rate_hz):
    return np.angle(samples[1:] * samples[:-1].conj()).astype(float) * rate_hz / 2 / np.pi


def phase_steps(samples, sps):
    """Return the change of phase over one symbol, in eighths of a turn."""
    return np.angle(samples[sps:] * samples[:-sps].conj()).astype(float) * 4 / np.pi


def root_raised_cosine(samples, sps, rolloff):
    freq = np.abs(np.fft.fftfreq(len(samples), 1 / sps))
    return np.fft.ifft(np.fft.fft(samples) * np.cos(np.pi / 2 * np.clip((freq - 0.5) / rolloff + 0.5, 0, 1)))


def find(soft, sps, pattern, least=0.97):
    """Return where `soft`, read once a symbol, correlates with `pattern`, and the gain from the pattern to it."""
    offsets, pattern = np.round(np.arange(len(pattern)) * sps).astype(int), pattern - np.mean(pattern)
    taps, comb = np.zeros((2, offsets[-1] + 1))
    taps[offsets], comb[offsets] = pattern, 1
    product, total, power = (signal.correlate(*pair, "valid") for pair in ((soft, taps), (soft, comb), (soft**2, comb)))
    spread = np.maximum(power - total**2 / len(pattern), 1e-6 * power.max())
    places, _ = signal.find_peaks(product / np.sqrt(spread * (pattern @ pattern)), least, distance=4 * sps)
    assert len(places), "the pattern is not there"
    return places, np.median(product[places]) / (pattern @ pattern)


def find_fsk(activity, baud, pattern, least=0.97):
    return find(discriminator_hz(activity.samples, activity.rate_hz), activity.rate_hz / baud, pattern, least)


def usual_interval_s(places, activity):
    return np.bincount(np.diff(places)).argmax() / activity.rate_hz


def spectrum(samples, rate_hz):
    """Return frequencies and the power at each, scaled so that a complex tone of amplitude 1 sums to 1."""
    window = np.hanning(len(samples))
    power = np.abs(np.fft.fft(samples * window)) ** 2 / (window @ window) / len(samples)
    return np.fft.fftshift(np.fft.fftfreq(len(samples), 1 / rate_hz)), np.fft.fftshift(power)


def amplitude(samples, rate_hz, low_hz, high_hz):
    """Return the peak amplitude of a real tone in this band."""
    hz, power = spectrum(samples, rate_hz)
    return 2 * np.sqrt(power[(hz > low_hz) & (hz < high_hz)].sum())


def occupied_hz(activity):
    """Return the band that holds 99% of the power."""
    power = np.cumsum(np.fft.fftshift(np.abs(np.fft.fft(activity.samples)) ** 2), dtype=float)
    return np.ptp(np.searchsorted(power / power[-1], [0.005, 0.995])) / len(power) * activity.rate_hz


def runs(on):
    """Return the lengths of the pulses and of the gaps between them."""
    lengths = np.diff(np.flatnonzero(np.diff(on, prepend=False, append=False)))
    return lengths[::2], lengths[1::2]


def ofdm_carriers(activity, spacing_hz, prefix_share):
    """Find the symbols by their cyclic prefix, and return their spectra with carrier 0 in column 0."""
    size = round(activity.rate_hz / spacing_hz)
    prefix, samples = round(size * prefix_share), activity.samples
    period = size + prefix
    mismatch = np.abs(samples[size:] - samples[:-size])
    folded = mismatch[: len(mismatch) // period * period].reshape(-1, period).mean(0)
    windowed = ndimage.uniform_filter1d(folded, prefix // 2, mode="wrap")
    assert windowed.min() < 0.01 * windowed.max()
    samples = samples[windowed.argmin() :]
    return np.fft.fft(samples[: len(samples) // period * period].reshape(-1, period)[:, :size])


def test_every_system_of_the_catalogue_is_simulated():
    assert set(CATALOGUE.split(",")) <= set(SYSTEMS)


@pytest.mark.parametrize("varied", [False, True])
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_window_of_any_length_holds_the_bursts_that_it_lists(name, varied):
    for factor, count in ((1e-9, 4), (0.02, 6), (0.7, 6), (15, 2)):
        seconds = factor * SYSTEMS[name].least_s
        for activity in draws(name, seconds, count, varied=varied):
            samples, end = activity.samples, 0
            assert (samples.dtype, len(samples)) == (np.complex64, max(1, round(seconds * activity.rate_hz)))
            assert activity.label in KNOWN_MODES and activity.bursts and np.isfinite(samples).all()
            for start, length in activity.bursts:
                assert start >= end and length > 0 and not samples[end:start].any()
                end = start + length
                assert samples[start] != 0 and (samples[end - 1] != 0 or activity.label == "OFDM")  # a null symbol
            assert not samples[end:].any()


@pytest.mark.parametrize("name", SYSTEMS)
def test_the_seed_decides_the_samples(name):
    one, other = draws(name, SYSTEMS[name].least_s, 2, varied=True)
    assert np.array_equal(one.samples, next(draws(name, SYSTEMS[name].least_s, 1, varied=True)).samples)
    assert not np.array_equal(one.samples, other.samples)


@pytest.mark.parametrize("seconds", [0, -1.0, float("nan")])
def test_a_window_without_length_is_refused(seconds):
    for system in SYSTEMS.values():
        with pytest.raises(ValueError, match="seconds must be above 0"):
            system.make(np.random.default_rng(0), seconds, AUDIO, False)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_channel_is_on_for_a_tenth_of_the_time_or_more(name):
    activities = draws(name, 10 * SYSTEMS[name].least_s, 6)
    assert np.mean([sum(count for _, count in each.bursts) / len(each.samples) for each in activities]) >= 0.1


@pytest.mark.parametrize("name", [name for name in SYSTEMS if not name.startswith("AM ")])  # AM is nearly all carrier
def test_a_system_and_its_relatives_occupy_about_the_nominal_bandwidth(name):
    system = SYSTEMS[name]
    for varied in (False, True):
        widths_hz = [occupied_hz(activity) for activity in draws(name, 5 * system.least_s, 9, varied=varied)]
        assert 1 / 1.5 < np.median(widths_hz) / system.bandwidth_hz < 1.5


BLE_START = "01010101" + f"{0x8E89BED6:032b}"[::-1]


@pytest.mark.parametrize(
    ("name", "baud", "word", "deviation_hz", "interval_s"),
    [
        ("POCSAG", 512, "0x7CD215D8", -4500, 544 / 512),
        ("POCSAG", 1200, "0x7CD215D8", -4500, 544 / 1200),
        ("POCSAG", 2400, "0x7CD215D8", -4500, 544 / 2400),
        ("wM-Bus", 100e3, "01" * 19 + "0000111101", 47.5e3, None),
        ("wM-Bus", 32768, "01" * 15 + "000111011010010110", 50e3, None),
        ("Z-Wave", 19200, "0x6666AA55", 20e3, None),
        ("Z-Wave", 40e3, "0x555555F0", -20e3, None),
        ("Z-Wave", 100e3, "0x555555F0", -29e3, None),
        ("BLE", 1e6, BLE_START, 250e3, None),
    ],
)
def test_a_discriminator_recovers_the_sync_word_of_two_tones(name, baud, word, deviation_hz, interval_s):
    activity = first(name, 40 * SYSTEMS[name].least_s, lambda each: each.symbol_rate_hz == baud)
    places, gain = find_fsk(activity, baud, np.sign(deviation_hz) * (2 * bits(word) - 1))
    # Gaussian shaping keeps single bits below the full deviation.
    assert gain == pytest.approx(abs(deviation_hz), rel=0.15 if activity.label == "GFSK" else 0.06)
    if interval_s:
        assert usual_interval_s(places, activity) == pytest.approx(interval_s, abs=0.5 / baud)
    else:
        assert len(places) >= len(whole_bursts(activity))


@pytest.mark.parametrize(
    ("baud", "label", "code"),
    [(1600, "2FSK", 0x870C), (1600, "4FSK", 0xB068), (3200, "2FSK", 0x7B18), (3200, "4FSK", 0xDEA0)],
)
def test_flex_announces_its_mode_every_frame(baud, label, code):
    activity = first("FLEX", 20, lambda each: (each.symbol_rate_hz, each.label) == (baud, label))
    places, gain = find_fsk(activity, 1600, 1 - 2 * bits(f"0x{code:04X}A6C6AAAA{code ^ 0xFFFF:04X}"))
    assert (gain, usual_interval_s(places, activity)) == pytest.approx((4800, 1.875), rel=0.01)


@pytest.mark.parametrize(
    ("name", "baud", "word", "deviation_hz", "intervals_s"),
    [
        ("DMR", 4800, "0xDFF57D75DF5D", 1944, (0.03, 0.06)),
        ("P25", 4800, "0x5575F5FF77FF", 1800, (0.075, 0.18)),
        ("NXDN", 2400, "0xCDF59", 1050, (0.08,)),
        ("NXDN", 4800, "0xCDF59", 2400, (0.04,)),
        ("dPMR", 2400, "0x5FF77D", 1050, (0.16,)),
    ],
)
def test_the_standard_receive_filter_recovers_the_sync_word_of_four_tones(name, baud, word, deviation_hz, intervals_s):
    activity = first(name, 3, lambda each: always_on(each) and (each.symbol_rate_hz, each.label) == (baud, "4FSK"))
    sps, hz = round(activity.rate_hz / baud), discriminator_hz(activity.samples, activity.rate_hz)
    soft = ndimage.uniform_filter1d(hz, sps) if name == "P25" else root_raised_cosine(hz, sps, 0.2).real
    if name == "NXDN":
        soft = np.fft.ifft(np.fft.fft(soft) / np.sinc(np.clip(np.fft.fftfreq(len(soft), 1 / sps), -0.6, 0.6))).real
    places, gain = find(soft, sps, dibits(word), 0.999)
    assert 3 * gain == pytest.approx(deviation_hz, rel=0.02)
    assert round(usual_interval_s(places, activity), 5) in intervals_s


def test_a_dmr_handset_sends_one_slot_in_60_ms_with_a_sync_word_in_every_sixth():
    activity = first("DMR", 2, lambda each: len(each.bursts) > 20)
    assert np.diff([start for start, _ in activity.bursts[1:]]) / activity.rate_hz == pytest.approx(0.06)
    assert all(0.0275 <= len(burst) / activity.rate_hz <= 0.03 for burst in whole_bursts(activity))
    places, _ = find_fsk(activity, 4800, dibits("0x7F7D5DD57DFD"))
    assert usual_interval_s(places, activity) == pytest.approx(0.36)


def test_p25_cqpsk_carries_the_same_sync_word_in_its_phase():
    activity = first("P25", 2, lambda each: each.label == "PI4DQPSK" and always_on(each))
    sps = round(activity.rate_hz / 4800)
    assert find(phase_steps(activity.samples, sps), sps, dibits("0x5575F5FF77FF"))[1] == pytest.approx(1, abs=0.02)


def test_a_tetra_downlink_has_its_training_sequences_on_a_grid_of_255_symbols():
    activity = first("TETRA", 1.2, always_on)
    sps = round(activity.rate_hz / 18000)
    steps = phase_steps(root_raised_cosine(activity.samples, sps, 0.35), sps)
    joins, _ = find(steps, sps, dibits("1011011100000110101101"), 0.999)
    syncs, gain = find(steps, sps, dibits("11000001100111001110100111000001100111"), 0.999)
    assert usual_interval_s(joins, activity) == pytest.approx(0.085 / 6) and gain == pytest.approx(1, abs=0.01)
    assert set((syncs - joins[0]) % (255 * sps)) == {(10 + 214) // 2 * sps}


def test_vdl2_begins_with_its_unique_word():
    activity = first("VDL2", 1)
    sps, steps = round(activity.rate_hz / 10500), np.diff([0, 0, 3, -3, 1, 1, 2, 0, 4, -3, 4, -2, 3, 1, -2, -3, 0]) % 8
    assert whole_bursts(activity)
    for burst in whole_bursts(activity):
        read = phase_steps(burst, sps)[4 * sps + sps // 2 :: sps][:16]
        assert np.array_equal(np.round(read) % 8, steps)


def after_nrzi(levels):
    return "".join(map(str, 1 * (levels[1:] == levels[:-1])))


def test_ais_packets_are_hdlc_frames_in_slots():
    activity = first("AIS", 1)
    sps = round(activity.rate_hz / 9600)
    assert len({start % round(activity.rate_hz * 60 / 2250) for start, _ in activity.bursts[1:]}) == 1
    assert len({round(20 * np.log10(np.abs(burst).max())) for burst in whole_bursts(activity)}) > 2
    for burst in whole_bursts(activity):
        hz = discriminator_hz(burst, activity.rate_hz)
        training, data, _ = after_nrzi(hz[sps // 2 :: sps] > 0).split("01111110")
        assert training.endswith("01" * 12) and len(data.replace("111110", "11111")) in (184, 440)
        assert np.ptp(hz) / 2 == pytest.approx(2400, rel=0.01)


def test_aprs_is_flags_and_text_on_bell_202_tones():
    activity = first("APRS", 12)
    sps, burst = round(activity.rate_hz / 1200), whole_bursts(activity)[0]
    sound = np.append(discriminator_hz(burst, activity.rate_hz), 0).reshape(-1, sps)
    mark, space = (np.exp(2j * np.pi * hz / activity.rate_hz * np.arange(sps)) for hz in (1200, 2200))
    text = after_nrzi(np.abs(sound @ mark) > np.abs(sound @ space))
    assert text.count("01111110") > 14 and "1111111" not in text
    data = text.split("01111110")[-2].replace("111110", "11111")
    assert bytes(int(data[k : k + 8][::-1], 2) for k in range(0, len(data), 8)).decode("ascii").isprintable()
    assert 2500 < np.abs(sound).max() < 3800


def test_acars_has_a_prekey_and_its_sync_characters():
    activity = first("ACARS", 6)
    sps, envelope = round(activity.rate_hz / 2400), np.abs(whole_bursts(activity)[0])
    assert amplitude(envelope[: 128 * sps], activity.rate_hz, 2300, 2500) > 0.7 * envelope.mean()
    halves = (envelope - envelope.mean()).reshape(-1, 2, sps // 2).sum(2)
    read = (np.cumsum(halves[128:, 0] * halves[128:, 1] > 0) + 1) % 2  # half a cycle keeps its sign
    assert np.packbits(read, bitorder="little")[:5].tobytes() == b"\xab\x2a\x16\x16\x01"


def test_adsb_is_a_preamble_and_56_or_112_pulse_positions():
    activity = first("ADS-B", 0.01)
    sps, lengths = round(activity.rate_hz / 2e6), set()
    for burst in whole_bursts(activity):
        on = np.abs(burst) > np.abs(burst).max() / 2
        chips = np.append(on[on.argmax() + sps // 2 :: sps], False)
        assert np.flatnonzero(chips[:16]).tolist() == [0, 2, 7, 9]  # 0, 1, 3.5 and 4.5 microseconds
        lengths.add(count := chips[16:].sum())
        assert (chips[16::2][:count] != chips[17::2][:count]).all()
    assert lengths == {56, 112}


def test_morse_has_dashes_and_spaces_of_the_right_lengths_with_soft_and_hard_edges():
    edges = set()
    for activity in draws("Morse", 30, 12):
        envelope, dot = np.abs(longest_burst(activity)), activity.rate_hz / activity.symbol_rate_hz
        marks, spaces = (lengths[1:-1] / dot for lengths in runs(envelope > 0.5))
        assert np.median(marks[marks < 2]) == pytest.approx(1, rel=0.1)
        assert np.median(marks[marks > 2]) == pytest.approx(3, rel=0.1)
        assert np.abs(np.log(spaces[:, None] / [1, 3, 7])).min(1).max() < 0.35
        edges.add(np.abs(np.diff(envelope)).max() > 0.45)
    assert edges == {False, True}


def test_rtty_characters_have_a_start_bit_and_one_and_a_half_stop_bits():
    activity = first("RTTY", 20, lambda each: each.symbol_rate_hz == 45.45)
    hz, sps = discriminator_hz(longest_burst(activity), activity.rate_hz), activity.rate_hz / 45.45
    period = round(7.5 * sps)
    mean_hz = hz[: len(hz) // period * period].reshape(-1, period).mean(0)
    assert (mean_hz > 80).sum() / sps == pytest.approx(1.5, abs=0.35)
    assert (mean_hz < -80).sum() / sps == pytest.approx(1, abs=0.35)
    assert np.ptp(hz) == pytest.approx(170, rel=0.01)


def test_navtex_repeats_words_of_constant_weight_five_places_later():
    activity = first("NAVTEX", 20, always_on)
    hz, sps = discriminator_hz(activity.samples, activity.rate_hz), round(activity.rate_hz / 100)
    readings = (hz[start::sps][:1400].reshape(-1, 7) > 0 for start in range(14 * sps))
    assert any((words.sum(1) == 4).all() and np.array_equal(words[:-5:2], words[5::2]) for words in readings)
    assert np.ptp(hz) == pytest.approx(170, rel=0.01)


def test_psk31_idles_on_two_tones_and_then_sends_varicode():
    activity = first("PSK31", 100, whole_bursts)
    burst, sps = whole_bursts(activity)[0], round(activity.rate_hz / 31.25)
    hz, power = spectrum(burst[: 32 * sps], activity.rate_hz)
    assert power[np.abs(np.abs(hz) - 15.625) < 2].sum() > 0.99 * power.sum()
    text = after_nrzi(burst.real[sps // 2 :: sps] > 0)
    words = [word.strip("0") for word in text.split("00") if "1" in word]
    assert len(set(words)) > 8 and max(map(len, words)) <= 10


def test_ft8_has_three_costas_arrays_in_slots_of_15_s():
    activity = first("FT8", 100)
    assert set(np.diff([start for start, _ in activity.bursts[1:]]) / activity.rate_hz) <= {15, 30}
    burst, sps = whole_bursts(activity)[0], round(activity.rate_hz / 6.25)
    tones = discriminator_hz(burst, activity.rate_hz)[sps // 2 :: sps] / 6.25 + 3.5
    assert len(tones) == 79
    for start in (0, 36, 72):
        assert tones[start : start + 7] == pytest.approx([3, 1, 4, 0, 6, 5, 2], abs=0.02)


@pytest.mark.parametrize("order", [4, 8])
def test_mfsk_has_orthogonal_tones_in_500_hz(order):
    activity = first("MFSK", 10, lambda each: each.label == f"{order}FSK")
    tones = discriminator_hz(longest_burst(activity), activity.rate_hz) / (500 / order) + (order - 1) / 2
    settled = tones[np.abs(tones - tones.round()) < 0.05]
    assert len(settled) > 0.3 * len(tones)  # a tenth would be there by chance
    assert set(settled.round()) == set(range(order))
    assert activity.symbol_rate_hz == 500 / order


@pytest.mark.parametrize("factor", [7, 9])
def test_dechirping_lora_gives_the_preamble_the_sync_word_and_two_down_chirps(factor):
    activity = first("LoRa", 3, lambda each: each.symbol_rate_hz == 125e3 / 2**factor)
    chips = whole_bursts(activity)[0][:: round(activity.rate_hz / 125e3)][: 12 << factor].reshape(12, -1)
    chirp = np.exp(1j * np.pi * (np.arange(2**factor) ** 2 / 2**factor - np.arange(2**factor)))
    if np.abs(np.fft.fft(chips[1] * chirp)).max() > np.abs(np.fft.fft(chips[1] / chirp)).max():
        chips = chips.conj()
    up, down = (np.abs(np.fft.fft(part)).argmax(1) for part in (chips[:10] / chirp, chips[10:] * chirp))
    assert ((up - up[0]) % 2**factor).tolist() in ([0] * 8 + [24, 32], [0] * 8 + [8, 16])
    assert (down == up[0]).all()


def test_wmbus_mode_t_sends_three_of_six():
    for activity in islice(filter(lambda each: each.symbol_rate_hz == 100e3, draws("wM-Bus", 0.2, 40)), 6):
        sps = round(activity.rate_hz / 100e3)
        chips = discriminator_hz(whole_bursts(activity)[0], activity.rate_hz)[sps // 2 :: sps][48:-4] > 0
        assert np.array_equal(chips[:16], bits("0x54CD")) or (chips.reshape(-1, 6).sum(1) == 3).all()


def test_remotes_repeat_packets_of_a_few_pulse_lengths():
    codes = set()
    for activity in draws("OOK remote", 2, 16):
        keyed = [np.abs(burst) > 0.45 for burst in whole_bursts(activity)]
        assert max(len(list(same)) for _, same in groupby(on.tobytes() for on in keyed)) >= 4
        unit = activity.rate_hz / activity.symbol_rate_hz
        pulses, gaps = (set(np.round(lengths[-12:] / unit)) for lengths in runs(keyed[0]))
        codes.add((max(pulses), max(gaps)))
    assert codes == {(3, 3), (2, 2), (1, 4)}  # pulse width; pulse width or Manchester; pulse position


def test_sensors_cover_small_and_large_indices():
    indices = []
    for activity in draws("FSK sensor", 0.02, 60):
        swing_hz = 2 * np.abs(discriminator_hz(longest_burst(activity), activity.rate_hz)).max()
        indices.append(swing_hz / activity.symbol_rate_hz)
    assert 0.49 < min(indices) < 0.7 and 22 < max(indices) < 30.1


def test_zigbee_spreads_its_preamble_and_delimiter():
    activity = first("Zigbee", 0.03)
    sps, burst = round(activity.rate_hz / 2e6), whole_bursts(activity)[0]
    assert np.ptp(np.abs(burst[sps:-sps])) < 1e-3
    chips = 2 * bits("0xD9C3522E" + "D9C3522E" * 7 + "9C3522ED" + "7B8C9607") - 1
    expected = chips * np.resize([1, 1j], len(chips))
    turns = burst[sps::sps][: len(chips)] / expected
    assert np.abs(np.angle(turns[1:] / turns[:-1])).max() < np.pi / 4


def test_wifi_has_its_training_fields_and_pilots():
    activity = first("Wi-Fi", 0.003)
    burst, us = whole_bursts(activity)[0].astype(complex), round(activity.rate_hz / 1e6)
    short, size = round(0.8 * us), round(3.2 * us)
    products = burst[2 * short : 8 * us] * burst[short : 8 * us - short].conj()
    assert abs(products.sum()) == pytest.approx(np.abs(products).sum(), rel=1e-4)
    burst *= np.exp(-1j * np.angle(products.sum()) / short * np.arange(len(burst)))
    long = np.fft.fft(burst[16 * us - size : 16 * us])
    signs = (long[np.r_[-26:0, 1:27]] / long[-26]).real
    assert signs == pytest.approx(2 * bits("11001101011111100110101111 10011010100000110010101111") - 1, abs=0.01)
    pilots = np.fft.fft(burst[16 * us :].reshape(-1, 4 * us)[:-1, short:])[:, [-21, -7, 7, 21]]
    assert np.allclose(pilots / pilots[:, :1], [1, 1, 1, -1], atol=0.01)


def test_a_gsm_beacon_has_its_tone_its_sync_burst_and_dummy_bursts():
    activity, baud, frame_s = first("GSM", 0.3, always_on), 1625e3 / 6, 0.12 / 26
    on_tone = np.abs(discriminator_hz(activity.samples, activity.rate_hz) - baud / 4) < 200
    assert runs(on_tone)[0].max() / activity.rate_hz * baud == pytest.approx(146, abs=3)
    sync = bits("1011100101100010000001000000111100101101010001010111011000011011")
    places, _ = find_fsk(activity, baud, 1 - 2 * np.abs(np.diff(sync)), 0.9)
    assert set(np.round(np.diff(places) / activity.rate_hz / frame_s, 3)) == {10, 11}
    dummy = bits("0001111101101110110000010100100111000001001000100000001111100011100010111000101110")
    places, _ = find_fsk(activity, baud, 1 - 2 * np.abs(np.diff(dummy)), 0.9)
    slots = np.diff(places) / activity.rate_hz / frame_s * 8
    assert len(slots) > 50 and slots == pytest.approx(slots.round(), abs=0.01)


def test_a_gsm_phone_sends_one_slot_in_eight():
    activity = first("GSM", 0.3, lambda each: not always_on(each))
    assert usual_interval_s([start for start, _ in activity.bursts], activity) == pytest.approx(0.12 / 26)
    assert all(546e-6 < len(burst) / activity.rate_hz < 577e-6 for burst in whole_bursts(activity))


def test_lte_has_its_primary_sync_signal_every_5_ms_at_any_load():
    n, loads = np.arange(63), []
    for activity in draws("LTE", 0.021, 12):
        size, samples = round(activity.rate_hz / 15e3), activity.samples
        carriers = np.zeros((3, size), complex)
        carriers[:, n - 31] = np.exp(-1j * np.pi * np.outer([25, 29, 34], n * (n + 1)) / 63) * (n != 31)
        match = max((np.abs(signal.correlate(samples, pss, "valid")) for pss in np.fft.ifft(carriers)), key=np.max)
        places, _ = signal.find_peaks(match, 0.9 * match.max(), distance=size)
        assert len(places) >= 4 and np.diff(places) / activity.rate_hz == pytest.approx(0.005)
        # The fourth symbol of the next slot carries only data.
        data = np.fft.fft(samples[places[0] + round(size * (4 + 37 / 128)) :][:size])
        loads.append(np.mean(np.abs(data[np.r_[-150:-36, 37:151]]) > 0.01 * np.sqrt(size)))
    assert (min(loads), max(loads)) == (0, 1)


def test_dab_has_a_null_and_a_phase_reference_every_96_ms():
    activity = first("DAB", 0.3)
    off, ms = activity.samples == 0, round(activity.rate_hz / 1000)
    nulls, frames = runs(off)
    assert nulls[0] / ms == pytest.approx(2656 / 2048) and (nulls[0] + frames[0]) / ms == 96
    period = 2552 * ms // 2048
    carriers = np.fft.fft(activity.samples[off.argmax() + nulls[0] :][: 3 * period].reshape(3, -1)[:, -ms:])
    used = np.abs(carriers[0]) > 0.01 * np.abs(carriers).max()
    assert used.sum() == 1536 and not used[0]
    assert np.allclose(
        carriers[0, [-768, -1, 1, 33, 98, 768]] / abs(carriers[0, 1]), [1j, 1, -1j, 1j, 1, 1j], atol=1e-3
    )
    assert np.allclose((carriers[1:, used] / carriers[:-1, used]) ** 4, -1, atol=1e-3)


@pytest.mark.parametrize(
    ("spacing_hz", "prefix_share", "half", "tone_hz"), [(125 / 3, 1 / 9, 114, 750), (46.875, 1 / 4, 103, 3000)]
)
def test_drm_has_its_carriers_and_frequency_pilots(spacing_hz, prefix_share, half, tone_hz):
    activity = first("DRM", 4, lambda each: np.isclose(each.symbol_rate_hz, 37.5) and _has_prefix(each, spacing_hz))
    power = np.mean(np.abs(ofdm_carriers(activity, spacing_hz, prefix_share)) ** 2, 0)
    assert np.flatnonzero(power[: len(power) // 2] > 0.01 * power.max()).max() == half
    hz, lines = spectrum(activity.samples, activity.rate_hz)
    assert lines[np.abs(hz - tone_hz) < 1].max() > 30 * np.median(lines[np.abs(hz) < 4000])


def _has_prefix(activity, spacing_hz):
    lag, samples = round(activity.rate_hz / spacing_hz), activity.samples
    return abs(np.vdot(samples[lag:], samples[:-lag])) > 0.06 * np.vdot(samples, samples).real


@pytest.mark.parametrize(("useful_s", "half"), [(224e-6, 852), (896e-6, 3408)])
def test_dvbt_has_its_carriers_and_boosted_continual_pilots(useful_s, half):
    activity = first("DVB-T", 0.04, lambda each: np.isclose(1 / each.symbol_rate_hz, useful_s * 9 / 8))
    power = np.mean(np.abs(ofdm_carriers(activity, 1 / useful_s, 1 / 8)) ** 2, 0)
    assert (power > 0.01 * power.max()).sum() == 2 * half + 1
    pilots = np.array([0, 48, 54, 87, 141, 1683, 1704]) - half
    assert power[pilots] / power[np.arange(1 - half, half, 3)].mean() == pytest.approx(16 / 9, rel=0.02)


@pytest.mark.parametrize(("label", "order"), [("QPSK", 4), ("8PSK", 8)])
def test_a_matched_filter_opens_the_constellation_of_dvbs(label, order):
    activity = first("DVB-S", 0.005, lambda each: each.label == label)
    sps = round(activity.rate_hz / 2e6)
    matched = root_raised_cosine(activity.samples, sps, 0.25)
    symbols = min((matched[start::sps] for start in range(sps)), key=lambda each: np.abs(each).std())
    assert abs(np.mean(symbols**order)) > 0.9 and abs(np.mean(symbols ** (order // 2))) < 0.1


def test_satellites_send_the_ccsds_marker_with_or_without_a_carrier():
    carriers, marker = set(), 2 * bits("0x1ACFFC1D") - 1
    for activity in filter(always_on, draws("satellite BPSK", 1.5, 12)):
        samples, sps = activity.samples.astype(complex), activity.rate_hz / 9600
        carriers.add(residual := abs(samples.mean()) > 0.3)
        soft, pattern = (samples.imag, np.kron(marker, [1, -1])) if residual else (samples.real, marker)
        places, _ = find(soft, sps, pattern)
        assert usual_interval_s(places, activity) * 9600 == pytest.approx(259 * 8 * (1 + residual), abs=0.5)
    assert carriers == {False, True}


def test_radar_pulses_sweep_one_megahertz_in_a_straight_line():
    activity = first("radar", 0.02)
    hz = discriminator_hz(whole_bursts(activity)[0], activity.rate_hz)
    assert np.ptp(hz) == pytest.approx(1e6, rel=0.02) and np.abs(np.diff(hz, 2)).max() < 10


def test_fm_broadcast_has_a_pilot_rds_and_stereo_within_75_khz():
    kinds = set()
    for activity in draws("FM broadcast", 0.2, 20, Tones(1000, 2500)):
        multiplex, rate_hz = discriminator_hz(activity.samples, activity.rate_hz), activity.rate_hz
        assert 50e3 < np.abs(multiplex).max() < 78e3
        pilot_hz, rds_hz = amplitude(multiplex, rate_hz, 18980, 19020), amplitude(multiplex, rate_hz, 54600, 59400)
        assert pilot_hz < 100 or 6000 <= pilot_hz <= 7500
        rds = rds_hz > 500  # the limiter alone leaves a little there
        assert not rds or (1000 < rds_hz < 7500 and amplitude(multiplex, rate_hz, 56950, 57050) < 0.1 * rds_hz)
        stereo = pilot_hz > 100 and amplitude(multiplex, rate_hz, 2480, 2520) > 10e3
        if stereo:
            time = np.arange(len(multiplex)) / rate_hz
            phase = np.angle(1j * multiplex @ np.exp(-2j * np.pi * 19e3 * time))
            left = multiplex * (1 + 2 * np.sin(2 * (2 * np.pi * 19e3 * time + phase)))
            assert amplitude(left, rate_hz, 2480, 2520) < 0.03 * amplitude(left, rate_hz, 980, 1020)
        kinds.add((stereo, rds))
    assert {(True, True), (False, True)} <= kinds


def test_bass_drives_fm_broadcast_to_an_index_in_the_hundreds():
    for activity in draws("FM broadcast", 0.5, 4, Tones(60, 60)):
        assert amplitude(discriminator_hz(activity.samples, activity.rate_hz), activity.rate_hz, 50, 70) / 60 > 500


@pytest.mark.parametrize(("name", "edge_hz"), [("AM voice", 3200), ("AM broadcast", 5400)])
def test_am_keeps_its_carrier_and_stays_within_its_audio_band(name, edge_hz):
    for activity in draws(name, 2, 4):
        hz, power = spectrum(longest_burst(activity), activity.rate_hz)
        assert 0.65 < power[np.abs(hz - hz[power.argmax()]) < 15].sum() / power.sum() < 0.9999
        assert power[np.abs(hz) > edge_hz].sum() < 1e-4 * power.sum()


def test_fm_voice_has_quiet_and_loud_talkers_with_and_without_a_squelch_tone():
    tones, swings_hz = set(), []
    for activity in draws("FM voice", 1, 24, Tones()):
        hz = discriminator_hz(longest_burst(activity), activity.rate_hz)
        swings_hz.append(amplitude(hz, activity.rate_hz, 950, 1050))
        tones.add(amplitude(hz - hz.mean(), activity.rate_hz, 60, 260) > 200)
        assert np.ptp(hz) / 2 < 5600
    assert tones == {False, True} and min(swings_hz) < 1200 and max(swings_hz) > 3500


def test_ssb_puts_a_tone_on_one_side_of_a_suppressed_carrier():
    sides = set()
    for activity in draws("SSB voice", 2, 8, Tones()):
        hz, power = spectrum(longest_burst(activity), activity.rate_hz)
        side = np.sign(hz[power.argmax()])
        assert power[np.abs(hz - 500 * side) < 40].sum() > 0.99 * power.sum()  # the carrier is 1500 Hz from the centre
        sides.add(side)
    assert sides == {-1, 1}
