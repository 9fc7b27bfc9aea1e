// The fit of one spectrum, from its values to its best estimate.
#pragma once

#include "corrections.hpp"
#include "profile_check.hpp"
#include "search.hpp"

class Solver {
  public:
    explicit Solver(const FitSetup& setup) : setup(setup) {}

    // Returns zero, or the flag that says why there is no result.
    std::int32_t solve(const SpectraView& flux, const SpectraView& sigma, const double* width,
                       std::ptrdiff_t row) {
        if (!spectrum.load_row(flux, sigma, row)) return no_data;
        model.use_widths(width);
        corrections.clear();
        do {
            search_with_noise();
            for (int tried = 0; tried <= setup.components; ++tried) {
                if (!std::isfinite(search.log_evidence(tried))) return fit_failed;
            }
        } while (correct());
        count = setup.choose_count ? search.favoured_count() : setup.components;
        Expansion& point = search.modes(count).best().point;
        const auto never = [](const Expansion&, double) { return false; };
        converged = optimiser.descend(point, 0.01, never) == Optimiser::Outcome::converged;
        estimate.compute(point, optimiser.propose(point, 0.05), noise);
        profile_check_.widen(point, estimate);
        return 0;
    }

    const FitSetup& setup;
    const Layout layout{setup};
    const KinematicSpace space{setup};
    Spectrum spectrum{setup, layout};
    NoiseLevel noise{};
    Model model{setup, layout, space, spectrum};
    Optimiser optimiser{space, model, noise, layout.slots};
    Search search{setup, layout, space, spectrum, noise, model, optimiser};
    Corrections corrections{setup, layout, space, spectrum, noise, model};
    Estimate estimate{space};
    int count = 0;  // of the components that are reported
    bool converged = false;

  private:
    // Single precision cannot tell residuals under this share of the highest value from zero.
    static constexpr double rounding_noise = 2e-5;
    // Data whose scatter is under this share of the supplied sigma were smoothed, or are a model.
    static constexpr double least_believable_scatter = 0.4;

    // Each success adds a column to the continuum, which has room for only so many.
    bool correct() {
        const int best = search.favoured_count(), rank = spectrum.continuum().rank();
        const auto fit = [&](int count) -> const Expansion& {
            return search.modes(count).best().point;
        };
        return corrections.improve(fit(best), fit(std::max(best - 1, 0)), fit(0)) &&
               spectrum.continuum().rank() > rank;
    }

    void search_with_noise() {
        const double supplied = spectrum.supplied_variance();
        const double floor = rounding_noise * rounding_noise;
        const double lowest = least_believable_scatter * least_believable_scatter * supplied;
        if (setup.rescale_sigma || supplied == 0) {
            noise = {spectrum.freedom(), std::max(lowest, floor), infinity};
            search.run();
            if (!(search.least_chi2() < lowest * noise.freedom)) return;
        }
        noise = {spectrum.freedom(), std::max(supplied, floor), std::max(supplied, floor)};
        search.run();
    }

    ProfileCheck profile_check_{setup, space, model, layout.slots};
};
