// SPDX-License-Identifier: GPL-3.0-or-later
#include "modrec/staircase.h"

#include <algorithm>
#include <cmath>

namespace modrec {
namespace {

struct Step {
    int64_t start;
    double width, sum, cost, variance;  // the last is summed over the bins, relative to their level
};

// Negative log-likelihood of a step at its own mean level, for one average a bin, less a constant.
Step make_step(int64_t start, double width, double sum, double variance) {
    return {start, width, sum, width * std::log(sum / width), variance};
}

Step join(const Step& left, const Step& right) {
    return make_step(left.start, left.width + right.width, left.sum + right.sum, left.variance + right.variance);
}

}  // namespace

std::vector<int64_t> staircase(const float* power, int64_t size, const float* num_averages, double min_evidence) {
    std::vector<Step> steps, joined;
    std::vector<double> evidence;
    for (int64_t i = 0; i < size; ++i) steps.push_back(make_step(i, 1.0, power[i], 1.0 / num_averages[i]));

    // Each sweep joins the boundaries that are weaker than both their neighbours. That removes a third or more of
    // them in noise, so the whole takes linear time, where a priority queue would not.
    for (size_t before = 0; steps.size() > 1 && steps.size() != before;) {
        before = steps.size();
        joined.resize(before - 1);
        evidence.resize(before - 1);
        for (size_t i = 0; i + 1 < before; ++i) {
            joined[i] = join(steps[i], steps[i + 1]);
            const double averages = joined[i].width / joined[i].variance;
            evidence[i] = std::max(averages * (joined[i].cost - steps[i].cost - steps[i + 1].cost), 1e-3);
        }
        size_t kept = 0;
        for (size_t i = 0; i < before; ++i) {
            const bool weakest = i + 1 < before && evidence[i] < min_evidence &&
                                 (i == 0 || evidence[i] <= evidence[i - 1]) &&
                                 (i + 2 == before || evidence[i] <= evidence[i + 1]);
            steps[kept++] = weakest ? joined[i] : steps[i];
            if (weakest) ++i;
        }
        steps.resize(kept);
    }
    std::vector<int64_t> starts;
    for (const Step& step : steps) starts.push_back(step.start);
    return starts;
}

}  // namespace modrec
