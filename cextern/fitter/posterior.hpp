// The likelihood and priors of one spectrum, for samplers. They are those that the evidence
// integrates: the continuum and the noise level are already integrated out.
#pragma once

#include "flux_sampler.hpp"
#include "solver.hpp"

class SpectrumPosterior : public Posterior {
  public:
    explicit SpectrumPosterior(const FitSetup& setup) : setup_(setup) {}

    // Fits the spectrum, which settles its noise and continuum. Returns whether that worked.
    bool prepare(const SpectraView& flux, const SpectraView& sigma, const double* width) {
        width_.assign(width, width + setup_.width.size());
        if (solver_.solve(flux, sigma, width_.data(), 0)) return false;
        solver_.model.expand({}, nothing_);
        return true;
    }

    double flux_scale() const override { return solver_.spectrum.scale(); }

    double log_likelihood(int count, const double* parameters) override {
        flux_.clear();
        for (const double* own = parameters; own < parameters + count * stride(); own += stride()) {
            flux_.insert(flux_.end(), own + 2, own + stride());
        }
        return relative(
            solver_.model.chi2_at(placement_of(count, parameters), flux_.data(), point_));
    }

    double integrate_fluxes(int count, const double* parameters, Rows uniform, std::ptrdiff_t draws,
                            double* log_weight, double* flux) override {
        solver_.model.expand(placement_of(count, parameters), point_);
        local_.integrate(point_, 0);
        sampler_.prepare(local_);
        std::array<double, max_components> scale;
        for (int index = 0; index < count; ++index)
            scale[index] = brightness(parameters[index * stride() + 1]);
        for (std::ptrdiff_t draw = 0; draw < draws; ++draw, flux += point_.fluxes) {
            std::fill_n(flux, point_.fluxes, std::nan(""));
            log_weight[draw] = -sampler_.draw(uniform[draw], flux);
            log_weight[draw] += relative(chi2_of_fluxes(flux)) + log_order_weight(count, flux);
            for (int index = 0, first = 0; index < count; ++index, first += prior_.groups()) {
                const auto own = [&](int group) { return flux[first + group]; };
                const auto one = [](int) { return 1.0; };
                log_weight[draw] +=
                    std::log(prior_.density(own, one, scale[index], &point_.covered[first]));
            }
            if (std::isnan(log_weight[draw])) log_weight[draw] = -infinity;
        }
        const double top = *std::max_element(log_weight, log_weight + draws);
        double sum = 0;
        for (std::ptrdiff_t draw = 0; draw < draws; ++draw) sum += std::exp(log_weight[draw] - top);
        return top > -infinity ? top + std::log(sum / draws) : top;
    }

    void from_unit_cube(int count, const double* uniform, double* parameters) const override {
        const auto [low, high] = setup_.rapidity;
        for (int index = 0; index < count; ++index, parameters += stride(), uniform += stride()) {
            parameters[0] = low + uniform[0] * (high - low);
            parameters[1] = solver_.space.broadening_quantile(uniform[1]);
            prior_.draw(uniform + 2, brightness(parameters[1]), parameters + 2);
        }
    }

  private:
    int stride() const { return 2 + prior_.groups(); }

    Placement placement_of(int count, const double* parameters) const {
        Placement placement{count};
        for (int index = 0; index < count; ++index, parameters += stride()) {
            placement.component[index] = {parameters[0], solver_.space.spread_of(parameters[1])};
        }
        return placement;
    }

    double relative(double chi2) const {
        return solver_.noise.log_likelihood(chi2) - solver_.noise.log_likelihood(nothing_.chi2);
    }

    // Favours components in order of brightness. It averages to one over their orderings, so the
    // evidence is unchanged, and samplers meet each mode once.
    double log_order_weight(int count, const double* flux) const {
        std::array<double, max_components> total{};
        for (int index = 0; index < point_.fluxes; ++index) {
            if (point_.covered[index]) total[index / prior_.groups()] += flux[index];
        }
        double weight = 1;
        for (int index = 0; index + 1 < count; ++index) {
            double sum = 1;
            for (int later = index + 1; later < count; ++later) {
                const double ratio = (total[later] + 1e-12) / (total[index] + 1e-12),
                             square = ratio * ratio;
                sum += square * square * square * square;
            }
            weight *= (count - index) / sum;
        }
        return std::log(weight);
    }

    // The expansion is exact in the fluxes.
    double chi2_of_fluxes(const double* flux) {
        flux_.resize(point_.fluxes);
        double chi2 = point_.chi2;
        for (int row = 0; row < point_.fluxes; ++row) {
            flux_[row] = point_.covered[row] ? flux[row] - point_.flux[row] : 0;
            double slope =
                point_.normal(row, row) * flux_[row] / 2 - point_.normal(point_.unknowns(), row);
            for (int other = 0; other < row; ++other)
                slope += point_.normal(row, other) * flux_[other];
            chi2 += 2 * slope * flux_[row];
        }
        return chi2;
    }

    double brightness(double broadening) const {
        const double width = solver_.space.observed_width(solver_.space.spread_of(broadening));
        return prior_.brightness(solver_.estimate.variance, width);
    }

    const FitSetup setup_;
    Solver solver_{setup_};
    const FluxPrior prior_{setup_};
    Expansion nothing_{solver_.layout.slots}, point_{solver_.layout.slots};
    LocalEvidence local_{setup_, solver_.space, solver_.noise};
    FluxSampler sampler_;
    std::vector<double> width_, flux_;
};

inline std::unique_ptr<Posterior> posterior(const FitSetup& setup, SpectraView flux,
                                            SpectraView sigma, const double* width) {
    std::unique_ptr<SpectrumPosterior> made(new SpectrumPosterior(setup));
    if (!made->prepare(flux, sigma, width)) made.reset();
    return made;
}
