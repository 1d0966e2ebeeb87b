// SPDX-License-Identifier: GPL-3.0-or-later
// Feeds the kernels arrays of every small size, with and without NaN and infinity. test_kernels.py builds it with the
// address and undefined-behaviour sanitizers.
#include <cstdio>
#include <limits>
#include <random>

#include "modrec/burst_tracker.h"
#include "modrec/staircase.h"

int main() {
    std::mt19937 random(1);
    const float odd[] = {0.0f, -1.0f, std::numeric_limits<float>::infinity(), std::numeric_limits<float>::quiet_NaN()};
    long calls = 0;
    for (int64_t rows = 0; rows < 24; ++rows)
        for (int64_t bins = 0; bins < 24; ++bins)
            for (const unsigned odd_in_ten : {0, 1, 10}) {
                const auto values = [&](int64_t size) {
                    std::vector<float> made(size);
                    for (float& value : made)
                        value = random() % 10 < odd_in_ten ? odd[random() % 4] : std::exponential_distribution<float>()(random);
                    return made;
                };
                const auto power = values(rows * bins), averages = values(rows * bins);
                const auto background = values(bins), gain = values(rows);
                for (const auto& p : modrec::track_patches(power.data(), rows, bins, background.data(), gain.data(), 2, 1))
                    if (p.row_start < 0 || p.row_stop > rows || p.bin_start < 0 || p.bin_stop > bins) return 1;
                for (const auto& run : modrec::track_runs(power.data(), rows * bins, 2, 1, bins))
                    if (run.start < 0 || run.stop > rows * bins) return 1;
                for (const int64_t start : modrec::staircase(power.data(), rows * bins, averages.data(), 11))
                    if (start < 0 || start >= rows * bins) return 1;
                ++calls;
            }
    std::printf("%ld\n", calls);
}
