// The Gaussian likelihood of independent channels.
#pragma once

#include "simd.hpp"

inline bool is_usable(double flux, double sigma) {
    return std::abs(flux) < infinity && sigma > 0 && sigma < infinity;
}

inline void log_likelihood(Rows flux, Rows sigma, Rows model, std::ptrdiff_t spectra,
                           std::ptrdiff_t channels, double* out) {
    std::vector<double> usable_flux(channels), weight(channels);
    double log_normalisation = 0;
    for (std::ptrdiff_t row = 0; row < spectra; ++row) {
        // Many models of one spectrum share this part.
        if (row == 0 || flux.stride || sigma.stride) {
            log_normalisation = 0;
            for (std::ptrdiff_t at = 0; at < channels; ++at) {
                const bool usable = is_usable(flux[row][at], sigma[row][at]);
                usable_flux[at] = usable ? flux[row][at] : 0;
                weight[at] = usable ? 1 / sigma[row][at] : 0;
                if (usable) log_normalisation += std::log(weight[at] / std::sqrt(2 * pi));
            }
        }
        Vec<double> chi2{};
        for (std::ptrdiff_t at = 0; at < channels; at += lanes<double>) {
            const std::ptrdiff_t left = channels - at;
            const Vec<double> misfit =
                load_some(&usable_flux[at], left, 0.0) - load_some(model[row] + at, left, 0.0);
            const Vec<double> per_sigma = load_some(&weight[at], left, 0.0);
            const Vec<double> pull = per_sigma > 0 ? misfit * per_sigma : Vec<double>{};
            chi2 += pull * pull;
        }
        out[row] = log_normalisation - sum_lanes<double>(chi2) / 2;
    }
}
