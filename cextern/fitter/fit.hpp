// The batched fitter. A spectrum's result depends on that spectrum and the setup alone.
#pragma once

#include "diagnosis.hpp"

class Fitter {
  public:
    Fitter(const FitSetup& setup, const FitOutput& output)
        : setup_(setup), output_(output), groups_(int(setup.strength.size())) {}

    void fit_row(const SpectraView& flux, const SpectraView& sigma, const double* width,
                 std::ptrdiff_t row) {
        if (!spectrum_.load_row(flux, sigma, row)) return give_up(row, no_data);
        model_.use_widths(width);
        search_with_noise();
        const int favoured = most_probable_count();
        if (favoured < 0) return give_up(row, fit_failed);

        const int count = setup_.choose_count ? favoured : setup_.components;
        Expansion& point = search_.modes(count).best().point;
        const auto never = [](const Expansion&, double) { return false; };
        const bool converged =
            optimiser_.descend(point, 0.01, never) == Optimiser::Outcome::converged;
        estimate_.compute(point, optimiser_.propose(point, 0.05), noise_);
        output_.flags[row] =
            (converged ? 0 : not_converged) | (favoured < count ? not_significant : 0);
        write_spectrum(row, point);
        write_components(row, point);
    }

  private:
    // Single precision cannot tell residuals under this share of the highest value from zero.
    static constexpr double rounding_noise = 2e-5;
    // Data whose scatter is under this share of the supplied sigma were smoothed, or are a model.
    static constexpr double least_believable_scatter = 0.4;

    void search_with_noise() {
        const double supplied = spectrum_.supplied_variance(),
                     floor = rounding_noise * rounding_noise;
        const double lowest = least_believable_scatter * least_believable_scatter * supplied;
        if (setup_.rescale_sigma || supplied == 0) {
            noise_ = {spectrum_.freedom(), std::max(lowest, floor), infinity};
            search_.run();
            const double chi2 = search_.modes(setup_.components).best().point.chi2;
            if (!(chi2 < lowest * noise_.freedom)) return;
        }
        noise_ = {spectrum_.freedom(), std::max(supplied, floor), std::max(supplied, floor)};
        search_.run();
    }

    // Returns -1 if any evidence is not a number.
    int most_probable_count() const {
        int best = 0;
        for (int count = 0; count <= setup_.components; ++count) {
            if (!std::isfinite(search_.log_evidence(count))) return -1;
            if (search_.log_evidence(count) > search_.log_evidence(best)) best = count;
        }
        return best;
    }

    void give_up(std::ptrdiff_t row, Flag reason) const {
        output_.count[row] = -1;
        output_.flags[row] = reason;
    }

    void write_spectrum(std::ptrdiff_t row, const Expansion& point) const {
        const double noise = std::sqrt(estimate_.variance);
        output_.count[row] = point.placement.count;
        output_.noise[row] = noise * spectrum_.scale();
        output_.continuum[row] = point.continuum * spectrum_.scale();
        for (int count = 0; count <= setup_.components; ++count) {
            output_.log_evidence[row * (setup_.components + 1) + count] =
                search_.log_evidence(count) - search_.log_evidence(0);
        }
        if (!output_.residual) return;
        double* out = output_.residual + row * setup_.channel.size();
        for (const Span window : layout_.windows) {
            for (int slot = window.begin; slot < window.end; ++slot, ++out) {
                if (spectrum_.usable()[slot]) *out = point.residual[0][slot] / noise;
            }
        }
    }

    double total_flux(int component) const {
        double total = 0;
        for (std::size_t line = 0; line < setup_.group.size(); ++line) {
            total += estimate_.flux[component * groups_ + setup_.group[line]] * setup_.ratio[line];
        }
        return total;
    }

    void write_components(std::ptrdiff_t row, const Expansion& point) {
        const int count = point.placement.count;
        for (int component = 0; component < count; ++component) {
            std::ptrdiff_t at = row * setup_.components;
            for (int other = 0; other < count; ++other) {
                const double excess = total_flux(other) - total_flux(component);
                at += excess > 0 || (excess == 0 && other < component);
            }
            output_.component_flags[at] = diagnosis_.flags_of(component, search_.modes(count));
            output_.flags[row] |= output_.component_flags[at];
            write_kinematics(at, component, &estimate_.error[point.fluxes + 2 * component]);
            for (int group = 0; group < groups_; ++group) {
                const int flux = component * groups_ + group;
                if (!point.covered[flux]) continue;
                output_.flux[at * groups_ + group] = estimate_.flux[flux] * spectrum_.scale();
                output_.flux_error[at * groups_ + group] =
                    estimate_.error[flux] * spectrum_.scale();
            }
        }
    }

    void write_kinematics(std::ptrdiff_t at, int component, const double* error) const {
        const auto [rapidity, spread] = estimate_.placement.component[component];
        const double broadening = space_.broadening(spread), width = space_.observed_width(spread);
        const double upper =
            space_.broadening(std::min(spread + error[1], space_.range(1).high + 1));
        output_.rapidity[at] = rapidity;
        output_.rapidity_error[at] = error[0];
        output_.broadening[at] = broadening;
        // Near zero the error is far from linear, and only its upper side means anything.
        const bool is_linear = error[1] > 0 && !(output_.component_flags[at] & unresolved);
        output_.broadening_error[at] =
            is_linear ? error[1] * width * width / broadening : upper - broadening;
    }

    const FitSetup& setup_;
    const FitOutput& output_;
    const int groups_;
    const Layout layout_{setup_};
    const KinematicSpace space_{setup_};
    Spectrum spectrum_{setup_, layout_};
    NoiseLevel noise_{};
    Model model_{setup_, layout_, space_, spectrum_};
    Optimiser optimiser_{space_, model_, noise_, layout_.slots};
    Search search_{setup_, layout_, space_, spectrum_, noise_, model_, optimiser_};
    Estimate estimate_{space_};
    Diagnosis diagnosis_{setup_, layout_, space_, spectrum_, estimate_};
};

inline void fit(const FitSetup& setup, SpectraView flux, SpectraView sigma, Rows width,
                std::ptrdiff_t spectra, const FitOutput& output) {
    Fitter fitter(setup, output);
    for (std::ptrdiff_t row = 0; row < spectra; ++row) fitter.fit_row(flux, sigma, width[row], row);
}
