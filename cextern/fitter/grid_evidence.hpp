// The gain in evidence from a faint component that stands apart, over the matched filter's grid.
//
// There each group's flux is nearly independent of all else, so that given the brightness of
// FluxPrior, its integral is one-dimensional. The brightness is summed over a few values.
#pragma once

#include "flux_prior.hpp"
#include "matched_filter.hpp"
#include "neighbourhood.hpp"

class GridEvidence {
  public:
    GridEvidence(const FitSetup& setup, const KinematicSpace& space, const MatchedFilter& filter)
        : prior_(setup), space_(space), filter_(filter) {
        for (int row = 0; row < filter.rows(); ++row)
            spread_share_.push_back(share_of(filter.spread(row)));
    }

    // The prior-weighted ratio of evidences at each point of a row, beside the components `old`.
    // No point is taken to gain more than `most_gain`.
    Floats ratio(int row, const Placement& old, double variance, double relief, float most_gain) {
        const double spread = filter_.spread(row);
        Floats by_flux{}, by_all{};
        for (int index = 0; index < old.count; ++index) {
            const Neighbourhood near(space_, old.component[index], filter_.rapidity(row), spread);
            by_flux += near.mimicked_by_flux();
            by_all += near.mimicked();
        }
        const float sigma = float(std::sqrt(variance));
        const double brightness = prior_.brightness(variance, space_.observed_width(spread));
        const Floats per_sigma = square_root(filter_.distinct(row)) / sigma;
        Floats gain{};
        for (int group = 0; group < prior_.groups(); ++group) {
            const Floats lost =
                at_most(group == prior_.reference() ? by_all : by_flux, splat(0.5f));
            const Floats inflation = 1 / square_root(1 - lost);
            const Floats snr = filter_.score(row, group) * inflation * per_sigma;
            gain += 0.5f * at_least(snr, Floats{}) * snr;
            store(groups_[0] + group * strip, at_most(snr, splat(highest_snr)));
            const float per_scale = sigma / float(brightness * prior_.scale(group));
            store(groups_[1] + group * strip,
                  at_most(filter_.per_norm(row, group) * inflation * per_scale, splat(1e3f)));
        }
        gain = at_most(gain, splat(40.0f));
        return over_brightness() * exponential<float>(gain * gain * float(relief)) *
               held_to(gain, most_gain) * filter_.velocity_share(row) * spread_share_[row];
    }

  private:
    static constexpr float highest_snr = 9;  // higher peaks are integrated as modes

    // Sums over t = b / s, which is exponential, evenly in its logarithm.
    Floats over_brightness() const {
        constexpr float step = 0.8f, shrink = 0.44932896f;  // exp(-step)
        const float* reference_rate = groups_[1] + prior_.reference() * strip;
        const float steepest = *std::min_element(reference_rate, reference_rate + float_lanes);
        const float lowest = std::min(0.3f, 0.2f / steepest);
        Floats sum{};
        for (float t = 18; t > lowest; t *= shrink) {
            Floats factor = splat(step * t), exponent = splat(-t);
            for (int group = 0; group < prior_.groups(); ++group) {
                multiply_by_flux_integral(prior_.shape(group), load(groups_[0] + group * strip),
                                          t * load(groups_[1] + group * strip), factor, exponent);
            }
            const Floats half = exponential<float>(0.5f * at_most(exponent, splat(70.0f)));
            sum += factor * half * half;
        }
        return sum;
    }

    // The mean of exp(snr x - x^2 / 2) over a gamma prior, to 1%, by its saddle point in log x.
    IFUML_INLINE static void multiply_by_flux_integral(int shape, Floats snr, Floats rate,
                                                       Floats& factor, Floats& exponent) {
        const float k = float(shape);
        const Floats z = snr - rate, peak = 2 * k / (square_root(z * z + 4 * k) - z);
        const Floats square = peak * peak, per_curvature = 1 / (k + square), third = 3 * square + k;
        const Floats next_order =
            (third * third * per_curvature * (5.0f / 24) - (7 * square + k) / 8) * per_curvature *
            per_curvature;
        factor *= square_root(float(2 * pi) * per_curvature) * (1 + next_order);
        for (int power = 0; power < shape; ++power)
            factor *= rate * peak * (1.0f / std::max(power, 1));
        exponent += 0.5f * peak * peak - k;
    }

    // The prior's weight for one of the grid's spreads. Between those, the ratio is interpolated
    // about the steep fall that it has where nothing is seen.
    float share_of(double spread) const {
        if (!space_.is_free(1)) return 1;
        const std::vector<double>& levels = filter_.spreads();
        const auto own = std::find(levels.begin(), levels.end(), spread);
        const double below = own == levels.begin() ? spread : own[-1];
        const double above = own + 1 == levels.end() ? space_.range(1).high : own[1];
        constexpr int cells = 16;
        double share = 0;
        for (const double end : {below, above}) {
            const bool is_last = end == above && own + 1 == levels.end();
            for (int cell = 0; cell < cells && end != spread; ++cell) {
                const double step = (end - spread) / cells, from = spread + cell * step;
                const double mass =
                    space_.prior_below(1, from + step) - space_.prior_below(1, from);
                const double hat = is_last ? 1 : 1 - (cell + 0.5) / cells;
                share += std::abs(mass) * hat * std::exp(-(cell + 0.5) * step);
            }
        }
        return float(share);
    }

    const FluxPrior prior_;
    const KinematicSpace& space_;
    const MatchedFilter& filter_;
    std::vector<float> spread_share_;  // by row
    // Each group's signal-to-noise, and its error over its prior's scale at s = b.
    Columns groups_{2, std::size_t(prior_.groups() * strip)};
};
