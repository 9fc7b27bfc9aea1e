// Gaussian line profiles of unit area.
#pragma once

#include "vector_math.hpp"

// A profile with its first two derivatives along the axis. All others follow from these: a
// profile that is broadened by a Gaussian changes with that Gaussian's variance as curvature / 2.
template <class T>
struct Sample {
    Vec<T> value, slope, curvature;
};

template <class T>
class Gaussian {
  public:
    explicit Gaussian(double sigma)
        : sigma_(sigma), per_sigma_(T(1 / sigma)), peak_(T(1 / (std::sqrt(2 * pi) * sigma))) {}

    static constexpr bool has_wings = false;

    // The offset beyond which the profile is zero.
    double reach() const { return sigma_ * std::sqrt(-2.0 * Approximation<T>::lowest_exponent); }

    IFUML_INLINE Sample<T> operator()(Vec<T> offset) const {
        const Vec<T> z = at_most(at_least(offset * per_sigma_, splat(T(-40))), splat(T(40)));
        const Vec<T> value = exponential<T>(T(-0.5) * z * z) * peak_;
        return {value, value * z * -per_sigma_, value * (z * z - 1) * (per_sigma_ * per_sigma_)};
    }

  private:
    double sigma_;
    T per_sigma_, peak_;
};

// A Gaussian averaged over a channel, which keeps the flux of a line narrower than the channel.
template <class T>
class BinnedGaussian {
  public:
    // `measured` is the instrument's sigma as seen in the data, so with the channel's share.
    BinnedGaussian(double measured, double broadening, double channel)
        : sigma_(std::sqrt(unbinned_variance(measured, channel) + broadening * broadening)),
          gaussian_(sigma_),
          half_channel_(T(channel / 2)),
          per_channel_(T(1 / channel)),
          per_sigma_(T(1 / sigma_)) {}

    static constexpr bool has_wings = false;
    double reach() const { return gaussian_.reach() + half_channel_; }

    IFUML_INLINE Sample<T> operator()(Vec<T> offset) const {
        const Vec<T> from = offset - half_channel_, to = offset + half_channel_;
        const Sample<T> left = gaussian_(from), right = gaussian_(to);
        const Vec<T> whole = from < 0 && to >= 0 ? splat(T(1)) : Vec<T>{};
        const Vec<T> area = whole + signed_tail(from, left.value) - signed_tail(to, right.value);
        return {area * per_channel_, (right.value - left.value) * per_channel_,
                (right.slope - left.slope) * per_channel_};
    }

  private:
    static double unbinned_variance(double measured, double channel) {
        const double least = std::min(measured, 0.2 * channel);
        return std::max(measured * measured - channel * channel / 12, least * least);
    }

    // The area beyond an offset, to 8e-8, with the offset's sign (Abramowitz & Stegun 26.2.17).
    IFUML_INLINE Vec<T> signed_tail(Vec<T> offset, Vec<T> density) const {
        constexpr T series[] = {T(0.319381530), T(-0.356563782), T(1.781477937), T(-1.821255978),
                                T(1.330274429)};
        const Vec<T> t = 1 / (1 + T(0.2316419) * per_sigma_ * magnitude<T>(offset));
        const Vec<T> tail = density * T(sigma_) * t * polynomial(series, t);
        return offset < 0 ? -tail : tail;
    }

    double sigma_;
    Gaussian<T> gaussian_;
    T half_channel_, per_channel_, per_sigma_;
};
