// A sinc of width W, broadened by a Gaussian of sigma s, with unit area.
//
// With x = pi offset / W and a = pi s / (sqrt(2) W), the profile is
//     (1 / W) Re integral from 0 to 1 of exp(-a^2 t^2 + i x t) dt.
// Near the peak that is summed by Gauss-Legendre quadrature. Further out it is the integral to
// infinity, which is the plain Gaussian, less an asymptotic series for the part beyond t = 1.
// Neither form divides by a, so a pure sinc needs no case of its own.
#pragma once

#include "gaussian.hpp"

// Where each form takes over, in x, and its length. The error is under 2e-6 of the peak in single
// precision, and under 1e-13 in double.
template <class T>
struct SincGaussForms;

template <>
struct SincGaussForms<float> {
    static constexpr double gaussian_a = 3.7, core_x = 12, flank_x = 32, negligible_exponent = 16;
    static constexpr int nodes = 11, flank_terms = 3, wing_terms = 1;
};

template <>
struct SincGaussForms<double> {
    static constexpr double gaussian_a = 5.6, core_x = 28, flank_x = 100, negligible_exponent = 36;
    static constexpr int nodes = 27, flank_terms = 10, wing_terms = 4;
};

// The positive half of the Gauss-Legendre rule on -1 to 1, padded with zeros to whole vectors.
template <class T>
struct HalfLegendreRule {
    static constexpr int size = SincGaussForms<T>::nodes;
    static constexpr int padded = (size + lanes<T> - 1) / lanes<T> * lanes<T>;
    T node[padded] = {}, weight[padded] = {};

    HalfLegendreRule() {
        constexpr int degree = 2 * size;
        for (int index = 0; index < size; ++index) {
            double t = std::cos(pi * (index + 0.75) / (degree + 0.5)), slope = 1;
            for (int newton_step = 0; newton_step < 6; ++newton_step) {
                double lower = 1, value = t;
                for (int n = 2; n <= degree; ++n) {
                    lower = std::exchange(value, ((2 * n - 1) * t * value - (n - 1) * lower) / n);
                }
                slope = degree * (t * value - lower) / (t * t - 1);
                t -= value / slope;
            }
            node[index] = T(t);
            weight[index] = T(2 / ((1 - t * t) * slope * slope));
        }
    }

    static const HalfLegendreRule& get() {
        static const HalfLegendreRule rule;
        return rule;
    }
};

template <class T>
class SincGauss {
    using Forms = SincGaussForms<T>;
    using Rule = HalfLegendreRule<T>;

  public:
    // Whether the sinc's ringing is lost in rounding, so that Gaussian serves instead.
    static bool is_gaussian(double sigma, double width) {
        return pi * sigma >= Forms::gaussian_a * std::sqrt(2.0) * width;
    }

    SincGauss(double sigma, double width)
        : rule_(Rule::get()), gaussian_(sigma), per_width_(T(1 / width)) {
        const double a = pi / std::sqrt(2.0) * (sigma / width);
        twice_a2_ = T(2 * a * a);
        edge_ = exponential<T>(splat(T(-a * a)))[0] * per_width_;
        gaussian_reach_ = T(2 * a * std::sqrt(Forms::negligible_exponent) / pi);
        for (int index = 0; index < Rule::padded; index += lanes<T>) {
            const Vec<T> t = load(rule_.node + index);
            const Vec<T> taper = exponential<T>(T(-a * a) * t * t);
            store(weight_ + index, load(rule_.weight + index) * taper * per_width_);
        }
    }

    static constexpr bool has_wings = true;

    // The offset beyond which `wing` gives the profile.
    double reach() const {
        return std::max<double>(Forms::flank_x / pi, gaussian_reach_) / per_width_;
    }

    // For offsets of up to a million widths.
    IFUML_INLINE Sample<T> wing(Vec<T> offset) const {
        return ringing<Forms::wing_terms>(offset * per_width_);
    }

    IFUML_INLINE Sample<T> operator()(Vec<T> offset) const {
        constexpr T farthest = rounder<T> / 3;
        const Vec<T> turns =
            at_most(at_least(offset * per_width_, splat(-farthest)), splat(farthest));
        const Vec<T> distance = magnitude<T>(turns);
        Sample<T> sample = any_below(distance, T(Forms::flank_x / pi))
                               ? ringing<Forms::flank_terms>(turns)
                               : ringing<Forms::wing_terms>(turns);
        if (gaussian_reach_ > core_reach && any_below(distance, gaussian_reach_)) {
            const Sample<T> bell = gaussian_(offset);
            sample = {sample.value + bell.value, sample.slope + bell.slope,
                      sample.curvature + bell.curvature};
        }
        if (!any_below(distance, core_reach)) return sample;
        const Sample<T> near = core(turns);
        return {distance < core_reach ? near.value : sample.value,
                distance < core_reach ? near.slope : sample.slope,
                distance < core_reach ? near.curvature : sample.curvature};
    }

  private:
    static constexpr T core_reach = T(Forms::core_x / pi);

    IFUML_INLINE Sample<T> core(Vec<T> turns) const {
        Vec<T> value{}, first{}, second{};
        for (int index = 0; index < Rule::size; ++index) {
            const T t = rule_.node[index], weight = weight_[index];
            const Complex<T> phase = half_turns<T>(turns * t);
            value += phase.re * weight;
            first += phase.im * (weight * t);
            second += phase.re * (weight * t * t);
        }
        const T rate = T(pi) * per_width_;
        return {value, first * -rate, second * -(rate * rate)};
    }

    // With z = 2 a^2 - i x, let J[m] be the integral over u > 0 of u^m exp(-a^2 u^2 - z u).
    // J[1] and J[2] come from their series, and J[0] = (1 - 2 a^2 J[1]) / z.
    template <int Terms>
    IFUML_INLINE Sample<T> ringing(Vec<T> turns) const {
        const Vec<T> x = turns * T(pi);
        const Vec<T> per_norm = 1 / (x * x + twice_a2_ * twice_a2_);
        const Complex<T> per_z{twice_a2_ * per_norm, x * per_norm}, per_z2 = per_z * per_z;
        const Complex<T> q{per_z2.re * twice_a2_, per_z2.im * twice_a2_};
        const Complex<T> j1 = series<1, Terms>(per_z2, q), j2 = series<2, Terms>(per_z2 * per_z, q);
        const Complex<T> j0 = per_z * Complex<T>{1 - twice_a2_ * j1.re, -twice_a2_ * j1.im};

        // The moments of t = 1 + u give the derivatives.
        const Complex<T> phase = half_turns<T>(turns);
        const Complex<T> m1{j0.re + j1.re, j0.im + j1.im};
        const Complex<T> m2{m1.re + j1.re + j2.re, m1.im + j1.im + j2.im};
        const T rate = T(pi) * per_width_;
        return {(phase * j0).re * -edge_, (phase * m1).im * (edge_ * rate),
                (phase * m2).re * (edge_ * rate * rate)};
    }

    // J[Moment], given z^-(Moment + 1) and q = 2 a^2 / z^2.
    template <int Moment, int Terms>
    IFUML_INLINE static Complex<T> series(const Complex<T>& power, const Complex<T>& q) {
        if constexpr (Terms == 1) return {power.re * T(Moment), power.im * T(Moment)};
        T coefficient[Terms] = {Moment};
#pragma GCC unroll 16
        for (int n = 1; n < Terms; ++n) {
            const T rise = T((2 * n + Moment) * (2 * n + Moment - 1)) / T(2 * n);
            coefficient[n] = -coefficient[n - 1] * rise;
        }
        Complex<T> sum{q.re * coefficient[Terms - 1], q.im * coefficient[Terms - 1]};
#pragma GCC unroll 16
        for (int n = Terms - 2; n > 0; --n) sum = Complex<T>{sum.re + coefficient[n], sum.im} * q;
        return Complex<T>{sum.re + coefficient[0], sum.im} * power;
    }

    const Rule& rule_;
    Gaussian<T> gaussian_;
    T per_width_, twice_a2_, edge_, gaussian_reach_;
    T weight_[Rule::padded];
};
