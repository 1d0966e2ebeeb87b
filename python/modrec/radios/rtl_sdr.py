"""What an RTL-SDR can do, as librtlsdr has it. Neither rtl_tcp nor the Soapy driver tells all of this."""

from collections.abc import Sequence

SAMPLE_RATES_HZ = ((225_001, 300_000), (900_001, 3_200_000))
BUFFER_SAMPLES = 131_072

R82XX_GAINS_DB = (
    *(0.0, 0.9, 1.4, 2.7, 3.7, 7.7, 8.7, 12.5, 14.4, 15.7, 16.6, 19.7, 20.7, 22.9, 25.4),
    *(28.0, 29.7, 32.8, 33.8, 36.4, 37.2, 38.6, 40.2, 42.1, 43.4, 43.9, 44.5, 48.0, 49.6),
)
_E4000_GAINS_DB = (-1.0, 1.5, 4.0, 6.5, 9.0, 11.5, 14.0, 16.5, 19.0, 21.5, 24.0, 29.0, 34.0, 42.0)
_FC0012_GAINS_DB = (-9.9, -4.0, 7.1, 17.9, 19.2)
_FC0013_GAINS_DB = (
    *(-9.9, -7.3, -6.5, -6.3, -6.0, -5.8, -5.4, 5.8, 6.1, 6.3, 6.5, 6.7, 6.8, 7.0, 7.1),
    *(17.9, 18.1, 18.2, 18.4, 18.6, 18.8, 19.1, 19.7),
)
# By the number in `enum rtlsdr_tuner`. The FC2580 has no gain control; the R820T and the R828D are alike.
GAINS_DB: dict[int, Sequence[float]] = {
    1: _E4000_GAINS_DB,
    2: _FC0012_GAINS_DB,
    3: _FC0013_GAINS_DB,
    4: (0.0,),
    5: R82XX_GAINS_DB,
    6: R82XX_GAINS_DB,
}


def nearest_gain(gain_db: float, steps_db: Sequence[float]) -> float:
    return min(steps_db, key=lambda step_db: abs(step_db - gain_db))
