// Model spectra of many lines and components.
#pragma once

#include "line_profile.hpp"

inline void synthesize(const LineSet& lines, const Components& components, const double* axis,
                       std::ptrdiff_t channels, double* out) {
    const std::size_t line_count = lines.position.size();
    for (std::ptrdiff_t row = 0; row < components.spectra; ++row, out += channels) {
        std::fill_n(out, channels, 0.0);
        for (int component = 0; component < components.count; ++component) {
            const double factor = doppler_factor(lines, components.rapidity[row][component]);
            const double broadening = std::abs(components.broadening[row][component]);
            for (std::size_t line = 0; line < line_count; ++line) {
                const double area = components.area[row][component * line_count + line];
                if (area == 0) continue;
                const double centre = lines.position[line] * factor;
                const auto add = [&](const auto& profile) {
                    for (std::ptrdiff_t at = 0; at < channels; at += lanes<double>) {
                        const std::ptrdiff_t left = channels - at;
                        const Vec<double> offset = load_some(axis + at, left, axis[at]) - centre;
                        const Vec<double> so_far = load_some(out + at, left, 0.0);
                        store_some(out + at, left, so_far + profile(offset).value * area);
                    }
                };
                with_line<double>(lines, line, centre, broadening, components.width[row][line],
                                  add);
            }
        }
    }
}
