// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <vector>

namespace modrec {

// Cuts a power spectrum into steps of constant level, and returns each step's first bin.
// Each bin is taken to average its `num_averages` exponential variates. Neighbouring steps are joined, the most alike
// first, until every boundary has a log-likelihood ratio of at least `min_evidence`. Powers must be positive.
std::vector<int64_t> staircase(const float* power, int64_t size, const float* num_averages, double min_evidence);

}  // namespace modrec
