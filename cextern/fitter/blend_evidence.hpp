// The gain in evidence from a component that is blended with a brighter one, its host.
//
// Such a pair lies along a curved ridge, where no Gaussian serves, so it is importance-sampled. The
// guest's kinematics and fluxes are drawn from about their priors. The host is then placed so as to
// keep the blend's best single fit, and takes one Gauss-Newton step from there.
#pragma once

#include "fixed_draws.hpp"
#include "flux_prior.hpp"
#include "local_transform.hpp"

class BlendEvidence {
  public:
    // A vector of guests, with each one's share of the evidence over that without a guest.
    struct Guests {
        std::array<float, float_lanes> rapidity, ratio;
        double spread;
        int host;
    };

    BlendEvidence(const FitSetup& setup, const Layout& layout, const KinematicSpace& space,
                  const Spectrum& spectrum)
        : setup_(setup), prior_(setup), space_(space), local_(setup, layout, space, spectrum) {}

    // Draws in rounds, the more of them the better any guest fits, since its region is then
    // smaller.
    void sample(const Expansion& base, int host, const double* width, const NoiseLevel& noise,
                std::vector<Guests>& out) {
        if (!prepare(base, host, width, noise)) return;
        std::fill(fluxes_[guest_flux], fluxes_[guest_flux + 1], 0.0f);
        Floats alone{};
        for (int first = 0; first < draws_alone; first += float_lanes)
            alone += integrate_host(Floats{}, local_.gas_variance, first);
        const double scale =
            draws_alone / (double(sum_lanes<float>(alone)) * spreads * strip * strips);
        if (!(scale < infinity)) return;

        tabulate_spreads();
        const std::size_t start = out.size();
        int rounds = 0;
        highest_gain_ = 0;
        do {
            draw_round(rounds++, scale, host, out);
        } while (rounds < 12 && rounds < 1.5 * (highest_gain_ - 2.5));
        for (auto guests = out.begin() + start; guests != out.end(); ++guests) {
            store(guests->ratio.data(), load(guests->ratio.data()) / float(rounds));
        }
    }

  private:
    static constexpr int terms = LocalTransform::terms, cells = 12, draws_alone = 128;
    static constexpr int spreads = 24, strips = 2;  // of a round, and of each of its spreads
    enum { guest_flux, host_flux, flux_error, flux_response, table_count };

    float* column(int table, int group) { return fluxes_[table] + group * strip; }

    bool prepare(const Expansion& base, int host, const double* width, const NoiseLevel& noise) {
        const double variance = noise.variance(base.chi2);
        relief_ = float(noise.relief(base.chi2));
        host_ = base.placement.component[host];
        const double brightness = prior_.brightness(variance, space_.observed_width(host_.spread));
        double unit = brightness;
        for (int group = 0; group < prior_.groups(); ++group) {
            unit += base.flux[host * prior_.groups() + group] / prior_.scale(group);
        }
        local_.compute(base, host, width, variance, unit);
        brightness_ = float(brightness / unit);
        covered_.assign(prior_.groups(), false);
        lead_ = local_.groups.data();
        base_gain_ = 0;
        for (const auto& group : local_.groups) {
            covered_[group.index] = true;
            if (group.flux / group.error > lead_->flux / lead_->error) lead_ = &group;
            base_gain_ += std::pow(group.flux / group.error, 2.0f) / 2;
        }
        return !local_.groups.empty() && lead_->flux > 0;
    }

    void draw_round(int round, double scale, int host, std::vector<Guests>& out) {
        const double shift = std::fmod(0.5 + 0.618034 * round, 1.0);
        int first = round * spreads * strips * strip;
        for (int level = 0; level < spreads; ++level) {
            double weight = scale;
            const double spread = draw_spread((level + shift) / spreads, weight);
            const float width_ratio = float(std::exp(spread - host_.spread));
            const float gas_variance =
                std::max(width_ratio * width_ratio - 1 + local_.gas_variance, 0.0f);
            for (int drawn = 0; drawn < strips * strip;
                 drawn += float_lanes, first += float_lanes) {
                Floats ratio = splat(float(weight));
                const Floats offset = draw_offsets(first, width_ratio, ratio);
                ratio *= draw_fluxes(first, width_ratio);
                ratio *= integrate_host(offset, gas_variance, first);
                Guests& guests = out.emplace_back(Guests{{}, {}, spread, host});
                store(guests.rapidity.data(),
                      offset * float(local_.velocity_unit) + float(host_.rapidity));
                store(guests.ratio.data(), ratio < float(infinity) ? ratio : Floats{});
            }
        }
    }

    // Spreads are drawn from the prior times a bell about the host's.
    void tabulate_spreads() {
        const double low = std::max(space_.range(1).low, host_.spread - 1.6);
        const double step = (std::min(space_.range(1).high, host_.spread + 1.4) - low) / cells;
        for (int edge = 0; edge <= cells && space_.is_free(1); ++edge) {
            below_[edge] = space_.prior_below(1, low + edge * step);
            if (edge == 0) continue;
            const double offset = (low + (edge - 0.5) * step - host_.spread) / 0.5;
            drawn_[edge] = drawn_[edge - 1] +
                           (below_[edge] - below_[edge - 1]) * std::exp(-offset * offset / 2);
        }
    }

    // Each draw multiplies `weight` by the prior's density over its own.
    double draw_spread(double uniform, double& weight) const {
        if (!space_.is_free(1)) return space_.range(1).low;
        const double target = uniform * drawn_[cells];
        int edge = 1;
        while (edge < cells && drawn_[edge] < target) ++edge;
        const double slope = (below_[edge] - below_[edge - 1]) / (drawn_[edge] - drawn_[edge - 1]);
        weight *= slope * drawn_[cells];
        const double below = below_[edge - 1] + slope * (target - drawn_[edge - 1]);
        return space_.spread_of(
            space_.broadening_quantile(below - space_.prior_below(1, space_.range(1).low)));
    }

    Floats draw_offsets(int first, float width_ratio, Floats& weight) const {
        if (!space_.is_free(0)) return Floats{};
        const auto [low, high] = space_.range(0);
        const double unit = local_.velocity_unit,
                     reach = 2.9 * std::sqrt(1 + width_ratio * width_ratio);
        const Floats u = 2 * draws_.uniform(0, first) - 1;
        const Floats side = u < 0 ? splat(float(std::min(reach, (host_.rapidity - low) / unit)))
                                  : splat(float(std::min(reach, (high - host_.rapidity) / unit)));
        weight *= side * (0.5f + 1.5f * u * u) * float(2 * unit / (high - low));
        return side * u * (0.5f + 0.5f * u * u);
    }

    // Draws x / (x + scale) evenly, or for the lead as a root, up to what the data allow.
    Floats draw_fluxes(int first, float width_ratio) {
        const float brightness = brightness_ * width_ratio, allowance = std::sqrt(width_ratio);
        const int lead = lead_->index;
        const auto draw = [&](int group, Floats uniform, Floats scale, float most) {
            const Floats top = most / (most + scale), share = uniform * top,
                         per_rest = 1 / (1 - share);
            store(column(guest_flux, group), scale * share * per_rest);
            store(column(flux_error, group), top * scale * per_rest * per_rest);  // 1 / density
        };
        const bool is_steep = prior_.shape(lead) > 1;
        const Floats uniform = draws_.uniform(1, first),
                     root = is_steep ? square_root(uniform) : uniform;
        draw(lead, root, splat(brightness * float(prior_.scale(lead))),
             allowance * (0.6f * lead_->flux + 1.5f * lead_->error));
        const Floats sum = brightness + load(column(guest_flux, lead)) / float(prior_.scale(lead));
        for (const auto& group : local_.groups) {
            if (&group == lead_) continue;
            const float typical = float(prior_.scale(group.index) * prior_.shape(group.index)) /
                                  (prior_.shape(lead) + 1);
            draw(group.index, draws_.uniform(3 + group.index, first), sum * typical,
                 std::max(allowance, 1.0f) * (group.flux + 3 * group.error));
        }
        return prior_.density([&](int group) { return load(column(guest_flux, group)); },
                              [&](int group) { return load(column(flux_error, group)); },
                              splat(brightness), covered_.data()) /
               (is_steep ? 2 * root : splat(1.0f));
    }

    // A draw from a normal that is folded at zero. The weight is the chance that it was not.
    static Floats folded(Floats mean, Floats sigma, Floats normal, Floats& weight) {
        const Floats height = mean / sigma, drawn = magnitude<float>(height + normal);
        weight /= 1 + exponential<float>(at_most(-2 * height * drawn, splat(30.0f)));
        return drawn * sigma;
    }

    // exp(-variance k^2 / 2 + i k offset) at each frequency, by recurrence.
    using Shape = std::array<Complex<float>, terms>;
    IFUML_INLINE Shape shape_of(Floats offset, Floats variance) const {
        const float step = local_.step;
        const Floats root = exponential<float>(variance * (-step * step / 8)),
                     fourth = root * root * root * root, fall = fourth * fourth;
        const Complex<float> half = half_turns<float>(offset * float(step / (2 * pi)));
        Complex<float> turn = half * half;
        Shape shape;
        shape[0] = {half.re * root, half.im * root};
        for (int term = 1; term < terms; ++term) {
            turn = {turn.re * fall, turn.im * fall};
            shape[term] = shape[term - 1] * turn;
        }
        return shape;
    }

    // The log-likelihood about a host, with its fluxes at their best. It leaves those fluxes, their
    // errors and their response to the host's variance in `fluxes_`.
    struct Quadratic {
        Floats gain;
        Floats offset_pull{}, offset_stiffness{}, variance_pull{}, variance_stiffness{};
    };

    Quadratic expand(const Shape& guest, Floats guest_gain, Floats offset, Floats variance) {
        const Shape host = shape_of(-offset, variance);  // its conjugate
        Floats cross_re[terms], cross_im[terms], squared[terms];
        for (int term = 0; term < terms; ++term) {
            const Complex<float> cross = guest[term] * host[term];
            cross_re[term] = cross.re, cross_im[term] = cross.im;
            squared[term] = host[term].re * host[term].re + host[term].im * host[term].im;
        }
        Quadratic out{guest_gain};
        // Beyond one sigma nothing is linear, which tapers the integral.
        out.offset_stiffness = out.variance_stiffness = splat(1.0f);
        for (const auto& group : local_.groups) {
            const Floats flux = load(column(guest_flux, group.index));
            Floats norm[3] = {}, left[3] = {};
#pragma GCC unroll 2
            for (int term = 0; term < terms; ++term) {
                const float k = local_.frequency(term), power = group.power[term];
                const float re = group.data_re[term], im = group.data_im[term];
                const Floats taken = flux * power, own = squared[term] * power;
                const Floats along =
                    re * host[term].re - im * host[term].im - taken * cross_re[term];
                const Floats across =
                    re * host[term].im + im * host[term].re - taken * cross_im[term];
                left[0] += along, left[1] += across * k, left[2] += along * (k * k);
                norm[0] += own, norm[1] += own * (k * k), norm[2] += own * (k * k * k * k);
            }
            const Floats per_norm = 1 / norm[0], best = left[0] * per_norm,
                         height = at_least(best, Floats{});
            out.gain += 0.5f * best * left[0];
            out.offset_pull += height * left[1];
            out.offset_stiffness += height * height * norm[1];
            out.variance_pull -= 0.5f * height * (left[2] - best * norm[1]);
            out.variance_stiffness +=
                0.25f * height * height * (norm[2] - norm[1] * norm[1] * per_norm);
            store(column(host_flux, group.index), best);
            store(column(flux_error, group.index), square_root(per_norm));
            store(column(flux_response, group.index), 0.5f * height * norm[1] * per_norm);
        }
        return out;
    }

    Floats gain_of_guest(const Shape& guest) {
        Floats gain = splat(-base_gain_);
        for (const auto& group : local_.groups) {
            const Floats flux = load(column(guest_flux, group.index));
            Floats data{};
            float norm = 0;
            for (int term = 0; term < terms; ++term) {
                data += group.data_re[term] * guest[term].re + group.data_im[term] * guest[term].im;
                norm += group.power[term] * (guest[term].re[0] * guest[term].re[0] +
                                             guest[term].im[0] * guest[term].im[0]);
            }
            gain += flux * (data - 0.5f * norm * flux);
        }
        return gain;
    }

    // The likelihood times the host's prior, integrated over the host, up to a constant.
    Floats integrate_host(Floats offset, float variance, int first) {
        // What the guest would add to the base's flux, offset and variance, if all were Gaussian.
        const float guest_width2 = 1 + variance - local_.gas_variance,
                    per_sum = 1 / (1 + guest_width2);
        const Floats apart = offset * offset * per_sum, widening = (apart - 1) * (4 * per_sum) + 2;
        const Floats seen = load(column(guest_flux, lead_->index)) *
                            (std::sqrt(2 * per_sum) / lead_->flux) *
                            exponential<float>(-0.5f * apart);
        const Floats odds = seen / at_least(1 - seen * (1 + 0.25f * widening), splat(0.35f));
        Floats host_offset = space_.is_free(0) ? -odds * offset * (2 * per_sum) : Floats{};
        const float per_unit = float(1 / local_.velocity_unit);
        const float least = float(std::pow(setup_.broadening.low * per_unit, 2)),
                    most = float(std::pow(setup_.broadening.high * per_unit, 2));
        const auto allowed = [&](Floats value) {
            return at_most(at_least(value, splat(least)), splat(most));
        };
        Floats start = allowed(local_.gas_variance - odds * widening - host_offset * host_offset);

        const Shape guest = shape_of(offset, splat(variance));
        const Floats guest_gain = gain_of_guest(guest);
        Quadratic local = expand(guest, guest_gain, host_offset, start);
        for (int step = 1; step < 2; ++step) {
            if (space_.is_free(0)) host_offset += local.offset_pull / local.offset_stiffness;
            start = allowed(start + local.variance_pull / local.variance_stiffness);
            local = expand(guest, guest_gain, host_offset, start);
        }

        Floats gain = local.gain, weight = splat(1.0f), change{};
        if (space_.is_free(0)) {
            gain += 0.5f * local.offset_pull * local.offset_pull / local.offset_stiffness;
            weight /= square_root(local.offset_stiffness);
        }
        auto is_inside = gain == gain;  // the priors, nearly
        if (space_.is_free(1)) {
            const Floats sigma = 1 / square_root(local.variance_stiffness),
                         shift = local.variance_pull * sigma * sigma;
            gain += 0.5f * shift * local.variance_pull;
            // The broadening is drawn evenly over where the likelihood is not small.
            const Floats best = allowed(start + shift);
            const Floats low = square_root(allowed(best - 2.8f * sigma)),
                         high = square_root(allowed(best + 2.8f * sigma));
            const Floats broadening = low + (high - low) * draws_.uniform(2, first),
                         drawn = broadening * broadening;
            const Floats pull = (drawn - start - shift) / sigma;
            const Floats from_median = broadening + float(setup_.median_broadening) * per_unit;
            weight *= (high - low) * exponential<float>(-0.5f * pull * pull) /
                      (from_median * from_median);
            change = drawn - start;
            is_inside &= start + shift + sigma > least;
        }
        for (const auto& group : local_.groups) {
            const Floats error = load(column(flux_error, group.index));
            const Floats mean = load(column(host_flux, group.index)) +
                                change * load(column(flux_response, group.index));
            store(column(host_flux, group.index),
                  folded(mean, error, draws_.normal(group.index, first), weight));
            is_inside &= mean + 2 * error > 0;
            weight *= error * (1 / group.error);
        }
        const Floats width_ratio =
            square_root(at_least(1 + start + change - local_.gas_variance, splat(0.0f)));
        weight *= prior_.density(
            [&](int group) { return load(column(host_flux, group)); },
            [&](int group) { return splat(float(prior_.scale(group)) / prior_.groups()); },
            brightness_ * width_ratio, covered_.data());
        const Floats half = exponential<float>(
            0.5f * at_most(gain + at_least(gain, Floats{}) * gain * relief_, splat(50.0f)));
        const auto is_fainter =
            load(column(guest_flux, lead_->index)) * square_root(width_ratio) <=
            load(column(host_flux, lead_->index)) * std::sqrt(std::sqrt(guest_width2));
        const Floats counted = is_fainter && is_inside ? at_most(gain, splat(50.0f)) : Floats{};
        while (any_below(-counted, -highest_gain_)) highest_gain_ += 0.5f;
        return is_fainter ? weight * half * half : Floats{};
    }

    const FitSetup& setup_;
    const FluxPrior prior_;
    const KinematicSpace& space_;
    const FixedDraws& draws_ = FixedDraws::get();
    LocalTransform local_;
    Columns fluxes_{table_count + 1, std::size_t(prior_.groups() * strip)};  // by table, then group
    Kinematics host_{};
    const LocalTransform::Group* lead_ = nullptr;  // the clearest, by which the two are ordered
    float brightness_ = 0, base_gain_ = 0, relief_ = 0, highest_gain_ = 0;
    std::vector<char> covered_;
    std::array<double, cells + 1> below_{}, drawn_{};  // cumulative: the prior's, and the draws'
};
