// The profile that an instrument gives to a moving, broadened line.
#pragma once

#include "sincgauss.hpp"

// Calls `use` with the unit-area profile. `sigma` is the gas's own width on the axis.
template <class T, class Use>
IFUML_INLINE void with_profile(LineShape shape, double sigma, double width, double channel,
                               Use&& use) {
    if (shape == LineShape::binned_gaussian) {
        use(BinnedGaussian<T>(width, sigma, channel));
    } else if (shape == LineShape::gaussian) {
        use(Gaussian<T>(std::sqrt(sigma * sigma + width * width)));
    } else if (SincGauss<T>::is_gaussian(sigma, width)) {
        use(Gaussian<T>(sigma));
    } else {
        use(SincGauss<T>(sigma, width));
    }
}

// The factor by which a rapidity moves lines along the axis.
inline double doppler_factor(const LineSet& lines, double rapidity) {
    return std::exp(lines.direction * rapidity / speed_of_light);
}

// Calls `use` with the profile of one of `lines`, seen at `centre`.
template <class T, class Use>
IFUML_INLINE void with_line(const LineSet& lines, std::size_t line, double centre,
                            double broadening, double width, Use&& use) {
    with_profile<T>(lines.shape, centre * broadening / speed_of_light, width,
                    lines.channel_width[line], use);
}

// The sigma of the Gaussian whose peak is as sharp as the instrument's.
inline double equivalent_sigma(LineShape shape, double width) {
    return shape == LineShape::sinc ? width * std::sqrt(3.0) / pi : width;
}
