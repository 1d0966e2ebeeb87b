// SPDX-License-Identifier: GPL-3.0-or-later
#include "modrec/burst_tracker.h"

#include <algorithm>

namespace modrec {
namespace {

struct Growing {
    Patch patch;
    float peak_excess;
    bool triggered;
    size_t parent;
};

struct Stripe {
    int64_t start, stop;
    size_t owner;
};

size_t root_of(std::vector<Growing>& all, size_t i) {
    while (all[i].parent != i) i = all[i].parent = all[all[i].parent].parent;
    return i;
}

void unite(std::vector<Growing>& all, size_t first, size_t second) {
    first = root_of(all, first);
    second = root_of(all, second);
    if (first == second) return;
    Growing &kept = all[first], &gone = all[second];
    kept.patch.row_start = std::min(kept.patch.row_start, gone.patch.row_start);
    kept.patch.row_stop = std::max(kept.patch.row_stop, gone.patch.row_stop);
    kept.patch.bin_start = std::min(kept.patch.bin_start, gone.patch.bin_start);
    kept.patch.bin_stop = std::max(kept.patch.bin_stop, gone.patch.bin_stop);
    kept.patch.energy += gone.patch.energy;
    kept.triggered |= gone.triggered;
    if (gone.peak_excess > kept.peak_excess) {
        kept.peak_excess = gone.peak_excess;
        kept.patch.peak_bin = gone.patch.peak_bin;
    }
    gone.parent = first;
}

}  // namespace

std::vector<Patch> track_patches(const float* power, int64_t num_rows, int64_t num_bins, const float* background,
                                 const float* gain, float trigger, float hold) {
    std::vector<Growing> all;
    std::vector<Stripe> above, here;
    for (int64_t row = 0; row < num_rows; ++row) {
        const float* cells = power + row * num_bins;
        const float hold_here = hold * gain[row], trigger_here = trigger * gain[row];
        size_t first_above = 0;
        here.clear();
        for (int64_t bin = 0; bin < num_bins; ++bin) {
            if (!(cells[bin] > hold_here * background[bin])) continue;
            Growing fresh{{row, row + 1, bin, bin, bin, 0.0}, 0.0f, false, all.size()};
            for (; bin < num_bins && cells[bin] > hold_here * background[bin]; ++bin) {
                const float excess = cells[bin] - background[bin];
                fresh.patch.energy += excess;
                fresh.triggered |= cells[bin] > trigger_here * background[bin];
                if (excess > fresh.peak_excess) {
                    fresh.peak_excess = excess;
                    fresh.patch.peak_bin = bin;
                }
            }
            fresh.patch.bin_stop = bin;
            const Stripe stripe{fresh.patch.bin_start, bin, all.size()};
            all.push_back(fresh);
            here.push_back(stripe);
            while (first_above < above.size() && above[first_above].stop < stripe.start) ++first_above;
            for (size_t i = first_above; i < above.size() && above[i].start <= stripe.stop; ++i)
                unite(all, above[i].owner, stripe.owner);
        }
        std::swap(above, here);
    }
    std::vector<Patch> patches;
    for (size_t i = 0; i < all.size(); ++i)
        if (all[i].parent == i && all[i].triggered) patches.push_back(all[i].patch);
    return patches;
}

std::vector<Run> track_runs(const float* level, int64_t size, float trigger, float hold, int64_t max_gap) {
    std::vector<Run> runs;
    for (int64_t i = 0; i < size; ++i) {
        const int64_t start = i;
        bool triggered = false;
        for (; i < size && level[i] > hold; ++i) triggered |= level[i] > trigger;
        if (!triggered) continue;
        if (!runs.empty() && start - runs.back().stop <= max_gap)
            runs.back().stop = i;
        else
            runs.push_back({start, i});
    }
    return runs;
}

}  // namespace modrec
