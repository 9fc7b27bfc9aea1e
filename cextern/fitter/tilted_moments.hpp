// The integral, mean and variance of a normal distribution times a one-dimensional prior.
#pragma once

#include "../kernels/simd.hpp"

struct Normal {
    double mean, variance;
};

struct Tilted {
    double log_integral;
    Normal moments;
};

// The prior is x^(shape - 1) exp(-rate x) for x > 0, and zero below.
inline Tilted tilt_by_gamma(Normal normal, int shape, double rate) {
    // ratio[n] is the integral of t^n over that of t^(n - 1), under a unit normal about z cut at 0.
    const double sigma = std::sqrt(normal.variance), z = normal.mean / sigma - rate * sigma;
    std::array<double, max_reference_shape + 2> ratio;
    double exponent, factor = 1;
    if (z < -4) {
        // Run downwards, the recurrence is Laplace's continued fraction, and nothing cancels.
        double next = 0;
        for (int n = shape + 16; n >= 1; --n) {
            next = n / (next - z);
            if (n <= shape + 1) ratio[n] = next;
        }
        exponent = -normal.mean * normal.mean / (2 * normal.variance);
        factor = 1 / (std::sqrt(2 * pi) * (ratio[1] - z));
    } else {
        exponent = rate * (rate * normal.variance / 2 - normal.mean);
        ratio[1] = z;
        if (z < 5) {
            factor = std::erfc(-z / std::sqrt(2.0)) / 2;
            ratio[1] += std::exp(-z * z / 2) / (std::sqrt(2 * pi) * factor);
        }
        for (int n = 1; n <= shape; ++n) ratio[n + 1] = z + n / ratio[n];
    }
    for (int n = 1; n < shape; ++n) factor *= sigma * ratio[n];
    const double variance = z < 1e4 ? ratio[shape] * (ratio[shape + 1] - ratio[shape]) : 1;
    return {exponent + std::log(factor), {sigma * ratio[shape], normal.variance * variance}};
}

// The prior is zero outside `range`, and has the cumulative distribution `below`.
template <class Below>
Tilted tilt_by_quadrature(Normal normal, Interval range, Below&& below) {
    constexpr int cells = 10;
    constexpr double depth = 8;  // the normal is followed down to exp(-depth) of its top in range
    const double sigma = std::sqrt(normal.variance);
    const double top = std::clamp(normal.mean, range.low, range.high) - normal.mean;
    const double reach = std::sqrt(top * top + 2 * depth * normal.variance);
    const double low = std::max(range.low, normal.mean - reach);
    const double high = std::min(range.high, normal.mean + reach);
    if (top == 0 && sigma < 0.02 * std::min(normal.mean - range.low, range.high - normal.mean)) {
        return {std::log((below(high) - below(low)) / (high - low)), normal};
    }
    const double step = (high - low) / cells;
    double sum = 0, first = 0, second = 0, before = below(low);
    for (int cell = 0; cell < cells; ++cell) {
        const double x = (cell + 0.5) * step, offset = low + x - normal.mean;
        const double after = below(low + (cell + 1) * step);
        const double mass = std::exp((top * top - offset * offset) / (2 * normal.variance)) *
                            (after - std::exchange(before, after));
        sum += mass;
        first += mass * x;
        second += mass * x * x;
    }
    if (!(sum > 0)) return {-1e3, normal};  // the range lies too far out to be resolved
    const double mean = first / sum;
    return {std::log(sum / (std::sqrt(2 * pi) * sigma)) - top * top / (2 * normal.variance),
            {low + mean, std::max(second / sum - mean * mean, step * step / 12)}};
}
