// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <vector>

namespace modrec {

// A connected patch of a spectrogram. Ranges are half open.
struct Patch {
    int64_t row_start, row_stop, bin_start, bin_stop;
    int64_t peak_bin;  // the bin of the strongest cell
    double energy;     // power above the background, summed over the cells
};

// Follows patches down a row-major spectrogram. A cell belongs to one when its power exceeds
// `hold * background[bin] * gain[row]`; a patch is kept when one of its cells exceeds `trigger` times the same.
// Cells that touch, diagonally too, are connected.
std::vector<Patch> track_patches(const float* power, int64_t num_rows, int64_t num_bins, const float* background,
                                 const float* gain, float trigger, float hold);

struct Run {
    int64_t start, stop;
};

// A squelch with hysteresis: stretches above `hold` that reach `trigger`, joined over gaps of up to `max_gap`.
std::vector<Run> track_runs(const float* level, int64_t size, float trigger, float hold, int64_t max_gap);

}  // namespace modrec
