// The data around one component, as a few terms of a Fourier series in velocity.
//
// There a component of offset d and variance s is simply phi = exp(-s k^2 / 2 + i k d), so a trial
// model costs a few operations for each term, whatever the instrument and the number of channels.
// For a group with flux F, the log-likelihood is the sum over terms of
//     F Re(phi conj(data)) - F^2 power |phi|^2 / 2.
// Velocities are in the component's observed sigma. Weights are taken as even across each line, and
// groups as apart; both err only in how a trial differs from the exact fit that is the base.
#pragma once

#include "model.hpp"

class LocalTransform {
  public:
    static constexpr int terms = 10;

    struct Group {
        int index;
        float flux, error;  // of the base, in units of `flux_unit`
        std::array<float, terms> power, data_re, data_im;
    };

    LocalTransform(const FitSetup& setup, const Layout& layout, const KinematicSpace& space,
                   const Spectrum& spectrum)
        : setup_(setup),
          layout_(layout),
          space_(space),
          spectrum_(spectrum),
          pulled_(1, layout.slots) {}

    void compute(const Expansion& base, int component, const double* width, double variance,
                 double flux_unit) {
        const Kinematics host = base.placement.component[component];
        const int group_count = int(setup_.strength.size()), reference = setup_.reference_line;
        velocity_unit = space_.observed_width(host.spread);
        gas_variance = float(std::pow(space_.broadening(host.spread) / velocity_unit, 2));
        const double instrument = in_units(reference, width[reference]);
        const double passed =
            setup_.lines.shape == LineShape::sinc ? pi / instrument : 2.8 / instrument;
        step = float(std::min({passed, 5.0,
                               pi / in_units(reference, setup_.lines.channel_width[reference])}) /
                     terms);

        spectrum_.pull_back(base.residual[0], pulled_[0]);
        groups.clear();
        for (int index = 0; index < group_count; ++index) {
            if (!base.covered[component * group_count + index]) continue;
            Group group{index, float(base.flux[component * group_count + index] / flux_unit),
                        0,     {},
                        {},    {}};
            for (std::size_t line = 0; line < setup_.group.size(); ++line) {
                if (setup_.group[line] == index)
                    add_line(int(line), host, width[line], flux_unit, variance, group);
            }
            if (add_base(group)) groups.push_back(group);
        }
    }

    float frequency(int term) const { return (term + 0.5f) * step; }

    std::vector<Group> groups;  // those that are covered
    double velocity_unit = 0;   // in km/s
    float step = 0, gas_variance = 0;

  private:
    // A length on the axis, at a line.
    double in_units(int line, double length) const {
        return length * speed_of_light / (setup_.lines.position[line] * velocity_unit);
    }

    void add_line(int line, Kinematics host, double width, double flux_unit, double variance,
                  Group& group) const {
        const double centre =
            setup_.lines.position[line] * doppler_factor(setup_.lines, host.rapidity);
        const double per_length = in_units(line, 1), half_period = pi / step;
        const Span span =
            layout_.between(centre - half_period / per_length, centre + half_period / per_length);
        Complex<float> sum[terms] = {};
        Floats weight{};
        for (int at = span.begin / float_lanes * float_lanes; at < span.end; at += float_lanes) {
            const Floats x =
                layout_.offsets(at, centre) * float(setup_.lines.direction * per_length);
            const Floats inside = magnitude<float>(x) < float(half_period) ? splat(1.0f) : Floats{};
            const Floats own = load(spectrum_.weight() + at),
                         residual = load(pulled_[0] + at) * inside;
            weight += own * own * exponential<float>(x * x * (-1 / 4.5f));
            const Complex<float> half = half_turns<float>(inside * x * float(step / (2 * pi))),
                                 turn = half * half;
            Complex<float> wave{half.re * residual, half.im * residual};
            for (int term = 0; term < terms; ++term, wave = wave * turn) {
                sum[term] = {sum[term].re + wave.re, sum[term].im + wave.im};
            }
        }
        const double density = sum_lanes<float>(weight) / std::sqrt(4.5 * pi);  // of squared weight
        const double height =
            setup_.ratio[line] * setup_.area_per_flux[line] * per_length * flux_unit;
        const double sigma = setup_.lines.shape == LineShape::sinc ? 0 : width * per_length;
        const double channel = setup_.lines.channel_width[line] * per_length;
        for (int term = 0; term < terms; ++term) {
            const double k = frequency(term),
                         passed = height * (sigma ? std::exp(-k * k * sigma * sigma / 2) : 1);
            const double scale = step / pi * passed / variance;
            group.power[term] +=
                float(scale * passed * density * spectrum_.whitening_gain(k * channel));
            group.data_re[term] += float(scale * sum_lanes<float>(sum[term].re));
            group.data_im[term] += float(scale * sum_lanes<float>(sum[term].im));
        }
    }

    // Turns the residual into the data. Returns whether the group has any weight.
    bool add_base(Group& group) const {
        // Single precision could not follow a brighter line, and the answer hardly depends on it.
        constexpr float highest_snr = 500;
        std::array<float, terms> shape;
        float norm = 0;
        for (int term = 0; term < terms; ++term) {
            shape[term] = std::exp(-gas_variance * frequency(term) * frequency(term) / 2);
            norm += group.power[term] * shape[term] * shape[term];
        }
        if (!(norm > 0)) return false;
        const float excess = std::max(group.flux * std::sqrt(norm) / highest_snr, 1.0f);
        group.error = excess / std::sqrt(norm);
        for (int term = 0; term < terms; ++term) {
            group.power[term] /= excess * excess;
            group.data_re[term] =
                group.data_re[term] / excess + group.power[term] * group.flux * shape[term];
            group.data_im[term] /= excess;
        }
        return true;
    }

    const FitSetup& setup_;
    const Layout& layout_;
    const KinematicSpace& space_;
    const Spectrum& spectrum_;
    Columns pulled_;
};
