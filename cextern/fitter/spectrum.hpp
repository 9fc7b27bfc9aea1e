// One spectrum, made ready for fitting: scaled to order one, weighted, whitened, and with the
// continuum projected out.
#pragma once

#include "../kernels/likelihood.hpp"
#include "layout.hpp"

// How a chi-squared turns into a noise level and a likelihood.
struct NoiseLevel {
    double freedom;         // independent channels, less the continuum's terms
    double least_variance;  // the noise is never taken to be lower
    double most_variance;

    double variance(double chi2, int parameters = 0) const {
        const double estimate = chi2 / std::max(freedom - parameters, 1.0);
        return std::clamp(estimate, least_variance, most_variance);
    }

    // At the most likely noise level. Where that is free, this is also the integral over the level
    // under a scale-free prior, up to a constant.
    double log_likelihood(double chi2) const {
        const double level = variance(chi2);
        return -(freedom * std::log(level) + chi2 / level) / 2;
    }
};

class Spectrum {
  public:
    Spectrum(const FitSetup& setup, const Layout& layout)
        : setup_(setup),
          layout_(layout),
          flux_(layout.slots, std::nan("")),
          sigma_(layout.slots, 1.0),
          columns_(column_count, layout.slots),
          continuum_(layout.continuum_count, layout.slots),
          probe_(layout.continuum_count),
          taps_(setup.whitening.begin(), setup.whitening.end()) {}

    // Returns whether there is enough to fit.
    bool load_row(const SpectraView& flux, const SpectraView& sigma, std::ptrdiff_t row) {
        gather(flux, row, flux_.data());
        has_sigma_ = sigma.data;
        if (has_sigma_) gather(sigma, row, sigma_.data());
        if (!weigh()) return false;
        if (std::memcmp(weight(), columns_[last_weight], layout_.slots * sizeof(float))) {
            std::copy_n(weight(), layout_.slots, columns_[last_weight]);
            orthonormalise_continuum();
            ++weight_version_;
        }
        whiten(columns_[data_column]);
        own_continuum_ = project_out(columns_[data_column], continuum_rank_);
        own_continuum_ += project_out(columns_[data_column], continuum_rank_);  // rounding's rest
        freedom_ = usable_ * setup_.independent_share - continuum_rank_;
        return freedom_ >= int(setup_.strength.size()) + least_spare_freedom;
    }

    // Filters a weighted column in place.
    void whiten(float* column) const {
        const int count = int(taps_.size());
        if (count == 1) return;
        for (int at = layout_.slots - float_lanes; at >= 0; at -= float_lanes) {
            Floats sum{};
            for (int lag = 0; lag < count; ++lag) sum += taps_[lag] * load(column + at - lag);
            store(column + at, sum * load(usable() + at));
        }
    }

    // The transpose of weighting and whitening: the dot product of `out` with a plain column is
    // that of `column` with the prepared one.
    void pull_back(const float* column, float* out) const {
        const int count = int(taps_.size());
        for (int at = 0; at < layout_.slots; at += float_lanes) {
            Floats sum{};
            for (int lag = 0; lag < count; ++lag) sum += taps_[lag] * load(column + at + lag);
            store(out + at, sum * load(weight() + at));
        }
    }

    // Removes the first `terms` continuum columns, and returns the probe of what was removed.
    double project_out(float* column, int terms) const {
        double probe = 0;
        for (int term = 0; term < terms; ++term) {
            const float share = dot(continuum_[term], column, layout_.slots);
            add_multiple(column, column, -share, continuum_[term], layout_.slots);
            probe += share * probe_[term];
        }
        return probe;
    }

    const float* data() const { return columns_[data_column]; }
    const float* weight() const { return columns_[weight_column]; }
    const float* usable() const { return columns_[usable_column]; }  // 1 or 0
    long weight_version() const { return weight_version_; }          // changes with the weights

    // Orthonormal columns that span the continuum, and the value of each under the reference line.
    int continuum_rank() const { return continuum_rank_; }
    const float* continuum(int term) const { return continuum_[term]; }
    double continuum_probe(int term) const { return probe_[term]; }
    double own_continuum() const { return own_continuum_; }  // that value, for the data

    double scale() const { return scale_; }  // the flux that is 1 here
    double freedom() const { return freedom_; }
    double supplied_variance() const { return has_sigma_ ? supplied_variance_ : 0; }

  private:
    enum { data_column, weight_column, usable_column, last_weight, column_count };
    static constexpr int least_spare_freedom = 6;

    template <class T>
    void gather_as(const T* source, std::ptrdiff_t stride, double* out) const {
        const std::ptrdiff_t* channel = setup_.channel.data();
        for (const Span window : layout_.windows) {
            for (int slot = window.begin; slot < window.end; ++slot) {
                out[slot] = source[*channel++ * stride];
            }
        }
    }

    void gather(const SpectraView& view, std::ptrdiff_t row, double* out) const {
        const std::ptrdiff_t start = row * view.spectrum_stride;
        if (view.is_double) {
            gather_as(static_cast<const double*>(view.data) + start, view.channel_stride, out);
        } else {
            gather_as(static_cast<const float*>(view.data) + start, view.channel_stride, out);
        }
    }

    // The median of up to 15 usable sigmas, spread over the channels.
    double typical_sigma() const {
        std::array<double, 15> sample;
        int count = 0;
        for (int part = 0, slot = 0; part < int(sample.size()); ++part) {
            slot = std::max(slot, (2 * part + 1) * layout_.slots / (2 * int(sample.size())));
            if (part == 0) slot = 0;
            while (slot < layout_.slots && !is_usable(flux_[slot], sigma_[slot])) ++slot;
            if (slot < layout_.slots) sample[count++] = sigma_[slot++];
        }
        std::nth_element(sample.begin(), sample.begin() + count / 2, sample.begin() + count);
        return count ? sample[count / 2] : 1;
    }

    // Fills the weight, usable and data columns. Returns false if there is no signal at all.
    bool weigh() {
        using Doubles = Vec<double>;
        using Halves = VectorOf<float, IFUML_VECTOR_BYTES / 2>::type;
        const auto narrow = [](float* to, Doubles values) {
            const Halves narrowed = __builtin_convertvector(values, Halves);
            std::memcpy(to, &narrowed, sizeof narrowed);
        };
        const double typical = has_sigma_ ? typical_sigma() : 1;
        Doubles count{}, highest = splat(-infinity), lowest = splat(infinity);
        for (int at = 0; at < layout_.slots; at += lanes<double>) {
            const Doubles flux = load(&flux_[at]), sigma = load(&sigma_[at]);
            const Doubles relative = has_sigma_ ? typical / sigma : splat(1.0);
            // A sigma a million times off the typical one marks a bad channel.
            const auto good =
                magnitude<double>(flux) < infinity && relative > 1e-6 && relative < 1e6;
            const Doubles weighted = good ? flux * relative : Doubles{};
            store(&weighted_[at], weighted);
            narrow(columns_[weight_column] + at, good ? relative : Doubles{});
            narrow(columns_[usable_column] + at, good ? splat(1.0) : Doubles{});
            count += good ? splat(1.0) : Doubles{};
            highest = good ? at_least(highest, weighted) : highest;
            lowest = good ? at_most(lowest, weighted) : lowest;
        }
        double top = -infinity, bottom = infinity;
        for (int lane = 0; lane < lanes<double>; ++lane) {
            top = std::max(top, highest[lane]);
            bottom = std::min(bottom, lowest[lane]);
        }
        usable_ = sum_lanes<double>(count);
        if (usable_ == 0 || (top == bottom && !has_sigma_)) return false;
        scale_ = std::max({top, -bottom, has_sigma_ ? typical : 0});
        supplied_variance_ = (typical / scale_) * (typical / scale_);
        for (int at = 0; at < layout_.slots; at += lanes<double>) {
            narrow(columns_[data_column] + at, load(&weighted_[at]) / scale_);
        }
        return true;
    }

    void orthonormalise_continuum() {
        const int slots = layout_.slots;
        continuum_rank_ = 0;
        for (int term = 0; term < layout_.continuum_count; ++term) {
            float* column = continuum_[continuum_rank_];
            for (int at = 0; at < slots; at += float_lanes) {
                store(column + at, load(layout_.continuum[term] + at) * load(weight() + at));
            }
            whiten(column);
            const float before = dot(column, column, slots);
            double probe = layout_.continuum[term][probe_slot_];
            probe -= project_out(column, continuum_rank_);
            const float after = dot(column, column, slots);
            if (!(after > 1e-5f * before)) continue;  // too few channels are left in this window
            const float factor = 1 / std::sqrt(after);
            add_multiple(column, zeros_[0], factor, column, slots);
            probe_[continuum_rank_++] = probe * factor;
        }
    }

    int nearest_slot(double position) const {
        int best = 0;
        for (int slot = 0; slot < layout_.slots; ++slot) {
            const double distance = std::abs(layout_.position[slot] - position);
            if (distance < std::abs(layout_.position[best] - position)) best = slot;
        }
        return best;
    }

    const FitSetup& setup_;
    const Layout& layout_;
    std::vector<double> flux_, sigma_, weighted_ = std::vector<double>(layout_.slots);
    Columns columns_, continuum_, zeros_{1, std::size_t(layout_.slots)};
    std::vector<double> probe_;
    const std::vector<float> taps_;
    const int probe_slot_ = nearest_slot(setup_.lines.position[setup_.reference_line]);
    bool has_sigma_ = false;
    int continuum_rank_ = 0;
    long weight_version_ = 0;
    double usable_ = 0, freedom_ = 0, scale_ = 1, supplied_variance_ = 0, own_continuum_ = 0;
};
