// The integral of likelihood times prior over one mode.
//
// The likelihood is taken as the Gaussian of its Gauss-Newton expansion, tapered where that stops
// being linear. The priors cut it off sharply, at zero flux and at the ends of the ranges, so they
// are folded in by expectation propagation (Minka 2001): each in turn is replaced by the Gaussian
// factor, or site, that has the same effect on the mean and the variance.
//
// A component's fluxes F have gamma distributions, with scales s * r and shapes k that are 1 but
// for the reference line's. The brightness s that they share is inverse-exponential with scale b.
// With X = sum(F / r) and K = sum(k), their density is
//     prod(F^(k - 1) / (r^k (k - 1)!)) K! b / (b + X)^(K + 1).
// r and b follow from the median ratios, and from the median peak of the reference line.
#pragma once

#include "model.hpp"
#include "tilted_moments.hpp"

class Evidence {
  public:
    Evidence(const FitSetup& setup, const KinematicSpace& space, const NoiseLevel& noise)
        : setup_(setup), space_(space), noise_(noise), groups_(int(setup.strength.size())) {}

    double log_of_mode(const Expansion& point) {
        const double variance = noise_.variance(point.chi2);
        list_sites(point, variance);
        double total = noise_.log_likelihood(point.chi2) + start_gaussian(point, variance);
        for (int pass = 0; pass < 2; ++pass) {
            if (pass) update_rates(point.placement.count);
            for (std::size_t index = 0; index < sites_.size(); ++index)
                total += refine(index, point);
        }
        for (int index = 0; index < point.placement.count; ++index) total += flux_prior_rest(index);
        return total;
    }

  private:
    // A site is exp(log_scale + shift d - precision d^2 / 2), with d measured from `origin`.
    struct Site {
        int unknown, component;
        double origin;
        int shape = 0;     // k; zero for a kinematic parameter
        double scale = 0;  // r
        double precision = 0, shift = 0, log_scale = 0;
    };

    // A component's flux prior, with its logarithm made linear in X around `centre`.
    struct FluxPrior {
        int shape;     // K
        double scale;  // b
        double centre;
        double rate() const { return (shape + 1) / (scale + centre); }
    };

    void list_sites(const Expansion& point, double variance) {
        const int line = setup_.reference_line;
        const double flux_per_width = setup_.lines.position[line] / speed_of_light *
                                      std::sqrt(2 * pi) / setup_.area_per_flux[line];
        sites_.clear();
        for (int component = 0; component < point.placement.count; ++component) {
            const double width = space_.observed_width(point.placement.component[component].spread);
            FluxPrior& prior = priors_[component];
            const double median = setup_.median_snr * std::sqrt(variance) * width * flux_per_width;
            prior = {0, median * median_ratio_, 0};
            for (int group = 0; group < groups_; ++group) {
                const int flux = component * groups_ + group;
                if (!point.covered[flux]) continue;
                const bool leads = group == setup_.group[line];
                sites_.push_back({flux, component, point.flux[flux],
                                  leads ? setup_.reference_shape : 1,
                                  setup_.strength[group] / (leads ? 1 : median_ratio_)});
                prior.centre += point.flux[flux] / sites_.back().scale;
                prior.shape += sites_.back().shape;
            }
        }
        for (Site& site : sites_) {
            const double rate = priors_[site.component].rate() / site.scale;
            site.precision = rate * rate / site.shape;
        }
        for (int index = 0; index < 2 * point.placement.count; ++index) {
            if (!space_.is_free(index)) continue;
            sites_.push_back({point.fluxes + index, index / 2, point.placement.parameter(index)});
        }
    }

    // Sets the mean and covariance of likelihood times sites, and returns their log integral.
    double start_gaussian(const Expansion& point, double variance) {
        const int size = int(sites_.size());
        const double per_variance = 1 / variance;
        matrix_.reset(size + 1);
        for (int row = 0; row < size; ++row) {
            const int unknown = sites_[row].unknown;
            for (int other = 0; other <= row; ++other) {
                matrix_.set(row, other,
                            point.normal(unknown, sites_[other].unknown) * per_variance);
            }
            matrix_.set(size, row, point.normal(point.unknowns(), unknown) * per_variance);
            const double taper = sites_[row].shape
                                     ? infinity
                                     : space_.linear_reach(point.placement, unknown - point.fluxes);
            least_pivot_[row] = sites_[row].precision + 1 / (taper * taper);
            matrix_.set(row, row, matrix_(row, row) + least_pivot_[row]);
        }
        double log_volume = 0;
        for (int row = 0; row < size; ++row) {
            if (!(matrix_(row, row) > least_pivot_[row])) matrix_.set(row, row, least_pivot_[row]);
            log_volume += std::log(2 * pi / matrix_(row, row)) / 2;
            matrix_.sweep(row);
        }
        for (int row = 0; row < size; ++row) mean_[row] = matrix_(size, row);
        return log_volume - matrix_(size, size) / 2;
    }

    double covariance(int row, int column) const { return -matrix_(row, column); }

    Tilted tilt(const Site& site, Normal cavity, int fluxes) const {
        if (site.shape) {
            return tilt_by_gamma(cavity, site.shape, priors_[site.component].rate() / site.scale);
        }
        const int parameter = site.unknown - fluxes;
        return tilt_by_quadrature(cavity, space_.range(parameter), [&](double value) {
            return space_.prior_below(parameter, value);
        });
    }

    // Replaces one site, and returns the change of the log integral.
    double refine(int index, const Expansion& point) {
        Site& site = sites_[index];
        const double variance = covariance(index, index), mean = mean_[index];
        const double rest = std::max(1 / variance - site.precision, 1e-9 / variance);
        const Normal cavity{(mean / variance - site.shift) / rest, 1 / rest};
        const Tilted tilted =
            tilt(site, {cavity.mean + site.origin, cavity.variance}, point.fluxes);
        const Normal next{tilted.moments.mean - site.origin,
                          std::min(tilted.moments.variance, cavity.variance)};

        // The log of the site's average over the cavity is a difference of such terms.
        const auto exponent = [](Normal normal) {
            return normal.mean * normal.mean / normal.variance;
        };
        const double old_average =
            (exponent({mean, variance}) - exponent(cavity) + std::log(variance * rest)) / 2;
        const double change = tilted.log_integral - site.log_scale - old_average;
        site.log_scale = tilted.log_integral -
                         (exponent(next) - exponent(cavity) + std::log(next.variance * rest)) / 2;
        site.precision = 1 / next.variance - rest;
        site.shift = next.mean / next.variance - cavity.mean * rest;

        const double pull = (next.mean - mean) / variance;
        for (std::size_t row = 0; row < sites_.size(); ++row) {
            mean_[row] += covariance(index, row) * pull;
        }
        matrix_.add_outer_product(index, (variance - next.variance) / (variance * variance));
        return change;
    }

    // The mean and variance of a component's X.
    Normal total_flux(int component) const {
        Normal total{0, 0};
        const auto belongs = [&](const Site& site) {
            return site.shape && site.component == component;
        };
        for (std::size_t row = 0; row < sites_.size(); ++row) {
            if (!belongs(sites_[row])) continue;
            total.mean += (sites_[row].origin + mean_[row]) / sites_[row].scale;
            for (std::size_t other = 0; other < sites_.size(); ++other) {
                if (!belongs(sites_[other])) continue;
                total.variance +=
                    covariance(row, other) / (sites_[row].scale * sites_[other].scale);
            }
        }
        return {std::max(total.mean, 0.0), total.variance};
    }

    void update_rates(int components) {
        for (int index = 0; index < components; ++index)
            priors_[index].centre = total_flux(index).mean;
    }

    // The log of the flux prior over the exponential that stood in for it, to second order.
    double flux_prior_rest(int component) const {
        const FluxPrior& prior = priors_[component];
        const Normal total = total_flux(component);
        const double sum = prior.scale + total.mean;
        double factor = prior.scale / sum;
        int counted = 0;
        for (const Site& site : sites_) {
            for (int power = 0; site.component == component && power < site.shape; ++power) {
                factor *= ++counted / (site.scale * sum * std::max(power, 1));
            }
        }
        const double curvature = (prior.shape + 1) / (sum * sum);
        return std::log(factor) + prior.rate() * total.mean +
               std::min(curvature * total.variance / 2, 1.0);
    }

    const FitSetup& setup_;
    const KinematicSpace& space_;
    const NoiseLevel& noise_;
    const int groups_;
    // The median of an exponential variable over the reference line's, for equal scales.
    const double median_ratio_ = std::exp2(1.0 / setup_.reference_shape) - 1;
    std::vector<Site> sites_;
    std::array<FluxPrior, max_components> priors_{};
    SymmetricMatrix matrix_;  // minus the covariance, once swept
    std::vector<double> mean_ = std::vector<double>(max_components * (groups_ + 2));
    std::vector<double> least_pivot_ = mean_;
};
