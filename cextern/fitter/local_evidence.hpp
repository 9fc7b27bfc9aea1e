// The integral of likelihood times prior around one expansion.
//
// The likelihood is taken as the Gaussian of its Gauss-Newton expansion, tapered where that stops
// being linear. The priors cut it off sharply, at zero flux and at the ends of the ranges, so they
// are folded in by expectation propagation: each in turn is replaced by the Gaussian
// factor, or site, that has the same effect on the mean and the variance.
#pragma once

#include "flux_prior.hpp"
#include "model.hpp"
#include "tilted_moments.hpp"

class LocalEvidence {
  public:
    LocalEvidence(const FitSetup& setup, const KinematicSpace& space, const NoiseLevel& noise)
        : prior_(setup), space_(space), noise_(noise) {}

    // Integrates over all fluxes, and over the kinematics of the first `moving` components.
    double integrate(const Expansion& point, int moving) {
        const double variance = noise_.variance(point.chi2);
        list_sites(point, moving, variance);
        double total = noise_.log_likelihood(point.chi2) + start_gaussian(point, variance);
        for (int pass = 0; pass < 2; ++pass) {
            for (int index = 0; pass && index < point.placement.count; ++index) {
                tangents_[index].centre = total_flux(index).mean;
            }
            for (int index = 0; index < size(); ++index) total += refine(index, point);
        }
        for (int index = 0; index < point.placement.count; ++index) total += flux_prior_rest(index);
        return total;
    }

    // The Gaussian that the last integral took for the posterior. Its variables are the covered
    // fluxes, and then the free kinematic parameters.
    int size() const { return int(sites_.size()); }
    int unknown(int variable) const { return sites_[variable].unknown; }
    double mean(int variable) const { return sites_[variable].origin + mean_[variable]; }
    double covariance(int row, int column) const { return -matrix_(row, column); }

  private:
    // A site is exp(log_scale + shift d - precision d^2 / 2), with d measured from `origin`.
    struct Site {
        int unknown, component;
        double origin;
        int shape = 0;     // the flux prior's k; zero for a kinematic parameter
        double scale = 0;  // its r
        double precision = 0, shift = 0, log_scale = 0;
    };

    // A component's flux prior, with its logarithm made linear in X around `centre`.
    struct Tangent {
        int shape;          // K
        double brightness;  // b
        double centre;
        double rate() const { return (shape + 1) / (brightness + centre); }
    };

    void list_sites(const Expansion& point, int moving, double variance) {
        sites_.clear();
        for (int component = 0; component < point.placement.count; ++component) {
            const double width = space_.observed_width(point.placement.component[component].spread);
            Tangent& tangent = tangents_[component];
            tangent = {0, prior_.brightness(variance, width), 0};
            for (int group = 0; group < prior_.groups(); ++group) {
                const int flux = component * prior_.groups() + group;
                if (!point.covered[flux]) continue;
                sites_.push_back(
                    {flux, component, point.flux[flux], prior_.shape(group), prior_.scale(group)});
                tangent.centre += point.flux[flux] / prior_.scale(group);
                tangent.shape += prior_.shape(group);
            }
        }
        for (Site& site : sites_) {
            const double rate = tangents_[site.component].rate() / site.scale;
            site.precision = rate * rate / site.shape;
        }
        for (int index = 0; index < 2 * moving; ++index) {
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

    Tilted tilt(const Site& site, Normal cavity, int fluxes) const {
        if (site.shape) {
            return tilt_by_gamma(cavity, site.shape, tangents_[site.component].rate() / site.scale);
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

    // The log of the flux prior over the exponential that stood in for it, to second order.
    double flux_prior_rest(int component) const {
        const Tangent& tangent = tangents_[component];
        const Normal total = total_flux(component);
        const double sum = tangent.brightness + total.mean;
        double factor = tangent.brightness / sum;
        int counted = 0;
        for (const Site& site : sites_) {
            for (int power = 0; site.component == component && power < site.shape; ++power) {
                factor *= ++counted / (site.scale * sum * std::max(power, 1));
            }
        }
        const double curvature = (tangent.shape + 1) / (sum * sum);
        return std::log(factor) + tangent.rate() * total.mean +
               std::min(curvature * total.variance / 2, 1.0);
    }

    const FluxPrior prior_;
    const KinematicSpace& space_;
    const NoiseLevel& noise_;
    std::vector<Site> sites_;
    std::array<Tangent, max_components> tangents_{};
    SymmetricMatrix matrix_;  // minus the covariance, once swept
    std::vector<double> mean_ = std::vector<double>(max_components * (prior_.groups() + 2));
    std::vector<double> least_pivot_ = mean_;
};
