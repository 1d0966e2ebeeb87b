// SPDX-License-Identifier: GPL-3.0-or-later
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <tuple>

#include "modrec/burst_tracker.h"
#include "modrec/staircase.h"

namespace py = pybind11;
using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;

namespace {

auto track_patches(const Floats& power, const Floats& background, const Floats& gain, float trigger, float hold) {
    if (power.ndim() != 2 || background.size() != power.shape(1) || gain.size() != power.shape(0))
        throw py::value_error("power must be rows by bins, with a background for each bin and a gain for each row");
    py::gil_scoped_release unlocked;
    std::vector<std::tuple<int64_t, int64_t, int64_t, int64_t, int64_t, double>> found;
    for (const auto& p : modrec::track_patches(power.data(), power.shape(0), power.shape(1), background.data(),
                                               gain.data(), trigger, hold))
        found.emplace_back(p.row_start, p.row_stop, p.bin_start, p.bin_stop, p.peak_bin, p.energy);
    return found;
}

auto track_runs(const Floats& level, float trigger, float hold, int64_t max_gap) {
    py::gil_scoped_release unlocked;
    std::vector<std::pair<int64_t, int64_t>> found;
    for (const auto& run : modrec::track_runs(level.data(), level.size(), trigger, hold, max_gap))
        found.emplace_back(run.start, run.stop);
    return found;
}

auto staircase(const Floats& power, const Floats& num_averages, double min_evidence) {
    if (num_averages.size() != power.size()) throw py::value_error("num_averages must have a value for each bin");
    py::gil_scoped_release unlocked;
    return modrec::staircase(power.data(), power.size(), num_averages.data(), min_evidence);
}

}  // namespace

PYBIND11_MODULE(_kernels, module) {
    module.doc() = "Sequential kernels of the detector; include/modrec documents them.";
    module.def("track_patches", track_patches);
    module.def("track_runs", track_runs);
    module.def("staircase", staircase);
}
