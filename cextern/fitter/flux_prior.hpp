// The prior on the fluxes of one component.
//
// The fluxes F have gamma distributions, with scales s * r and shapes k that are 1 but for the
// reference line's. The brightness s that they share is inverse-exponential with scale b. With
// X = sum(F / r) and K = sum(k), their density is
//     prod(F^(k - 1) / (r^k (k - 1)!)) K! b / (b + X)^(K + 1).
// r and b follow from the median ratios, and from the median peak of the reference line.
#pragma once

#include "../kernels/simd.hpp"

class FluxPrior {
  public:
    explicit FluxPrior(const FitSetup& setup)
        : reference_(setup.group[setup.reference_line]), reference_shape_(setup.reference_shape) {
        // The median of an exponential variable over the reference line's, for equal scales.
        const double median_ratio = std::exp2(1.0 / reference_shape_) - 1;
        for (const double strength : setup.strength) scale_.push_back(strength / median_ratio);
        scale_[reference_] = setup.strength[reference_];
        const int line = setup.reference_line;
        const double flux_per_width = setup.lines.position[line] / speed_of_light *
                                      std::sqrt(2 * pi) / setup.area_per_flux[line];
        brightness_ = setup.median_snr * median_ratio * flux_per_width;
    }

    int groups() const { return int(scale_.size()); }
    int reference() const { return reference_; }
    int shape(int group) const { return group == reference_ ? reference_shape_ : 1; }  // k
    double scale(int group) const { return scale_[group]; }                            // r

    // b, for a noise variance and an observed sigma in km/s.
    double brightness(double variance, double width) const {
        return brightness_ * std::sqrt(variance) * width;
    }

    // The density of flux(group), times factor(group) for each; T is a number or a vector. The
    // factors are taken in turn, to keep the product in range. Groups not covered are integrated
    // out.
    template <class T, class Flux, class Factor>
    IFUML_INLINE T density(Flux&& flux, Factor&& factor, T brightness, const char* covered) const {
        T sum = brightness;
        for (int group = 0; group < groups(); ++group) {
            if (covered[group]) sum += flux(group) * float(1 / scale(group));
        }
        const T per_sum = 1 / sum;
        T density = brightness * per_sum;
        for (int group = 0, counted = 0; group < groups(); ++group) {
            if (!covered[group]) continue;
            const T step = per_sum * float(1 / scale(group)), share = flux(group) * step;
            density *= factor(group) * step * float(++counted);
            for (int power = 1; power < shape(group); ++power)
                density *= share * (float(++counted) / power);
        }
        return density;
    }

    // Turns uniform numbers into fluxes, each given those before it.
    void draw(const double* uniform, double brightness, double* flux) const {
        const double share = std::pow(uniform[reference_], 1.0 / reference_shape_);
        double sum = brightness / (1 - share);
        flux[reference_] = scale(reference_) * sum * share;
        for (int group = 0, shapes = reference_shape_; group < groups(); ++group) {
            if (group == reference_) continue;
            const double rise = sum * std::expm1(-std::log1p(-uniform[group]) / ++shapes);
            flux[group] = scale(group) * rise;
            sum += rise;
        }
    }

  private:
    const int reference_, reference_shape_;
    std::vector<double> scale_;
    double brightness_;
};
