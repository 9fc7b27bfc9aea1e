// Line shapes given by their peak, with derivatives: the form that astropy models use.
#pragma once

#include "line_profile.hpp"

// `unit` is the length in which `profile` takes its offsets.
template <class Profile>
IFUML_INLINE void scale_to_peak(const Profile& profile, const PeakParameters line, double unit,
                                const double* x, std::ptrdiff_t size, double* value,
                                double* const* derivatives) {
    const Sample<double> centre = profile(Vec<double>{});
    const double per_peak = 1 / centre.value[0], per_unit = 1 / unit;
    const double height = line.amplitude * per_peak, stddev = line.stddev * per_unit;
    const bool rings = line.sinc_width != 0 && !std::is_same_v<Profile, Gaussian<double>>;
    const double per_width = rings ? unit / line.sinc_width : 0;
    if (!derivatives) {
        for (std::ptrdiff_t at = 0; at < size; at += lanes<double>) {
            const Vec<double> offset = (load_some(x + at, size - at, x[at]) - line.mean) * per_unit;
            store_some(value + at, size - at, profile(offset).value * height);
        }
        return;
    }
    for (std::ptrdiff_t at = 0; at < size; at += lanes<double>) {
        const std::ptrdiff_t left = size - at;
        const Vec<double> offset = (load_some(x + at, left, x[at]) - line.mean) * per_unit;
        const Sample<double> sample = profile(offset);
        const Vec<double> shape = sample.value * per_peak;
        const Vec<double> by_mean = sample.slope * (-height * per_unit);
        const Vec<double> by_stddev =
            (sample.curvature - shape * centre.curvature) * (stddev * height * per_unit);
        store_some(value + at, left, sample.value * height);
        store_some(derivatives[0] + at, left, shape);
        store_some(derivatives[1] + at, left, by_mean);
        store_some(derivatives[2] + at, left, by_stddev);
        // Stretching the offset and both widths together changes nothing.
        store_some(derivatives[3] + at, left, (offset * by_mean - stddev * by_stddev) * per_width);
    }
}

inline void peak_shape(const PeakParameters& line, const double* x, std::ptrdiff_t size,
                       double* value, double* const* derivatives) {
    // Widths are taken relative to the larger one, so that no scale overflows.
    double sigma = std::abs(line.stddev), width = std::abs(line.sinc_width);
    if (sigma == 0 && width == 0) sigma = 1e-150;
    const double unit = std::max(sigma, width);
    with_profile<double>(LineShape::sinc, sigma / unit, width / unit, 0, [&](const auto& profile) {
        scale_to_peak(profile, line, unit, x, size, value, derivatives);
    });
}
