"""The shapes and the units of what the detector network takes and gives."""

from enum import IntEnum

NUM_ROWS = 64
NUM_COLUMN_FEATURES, NUM_ROW_FEATURES = 23, 5
MIRRORED_COLUMN_FEATURES = (*range(6), 9, 8, 7, 6, 13, 12, 11, 10, 17, 16, 15, 14, *range(18, 23))  # finer bins swap
STRIDE = 2  # bins for each column of the output
TYPICAL_BINS, FLOOR_UNIT_DB = 16, 20


class Output(IntEnum):
    SIGNAL = 0  # the logit of being on a centre line
    RESOLVED = 1  # the logit that a finer spectrogram would not show the signal better
    CENTRE = 2  # its distance from here, in units of its width
    WIDTH = 3  # the logarithm of that, in units of `TYPICAL_BINS`
    FLOOR = 4  # the noise density under it, over the crop's floor, in units of `FLOOR_UNIT_DB`
