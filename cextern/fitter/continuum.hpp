// Orthonormal columns that span whatever is fitted freely beneath the lines.
#pragma once

#include "columns.hpp"

// Each column carries a probe: its share of the continuum's level under the reference line.
class Continuum {
  public:
    static constexpr int most_corrections = 24;  // columns beyond the polynomials

    Continuum(int polynomials, int slots)
        : slots_(slots),
          columns_(polynomials + most_corrections, slots),
          probe_(polynomials + most_corrections) {}

    int rank() const { return rank_; }
    int room() const { return int(probe_.size()) - rank_; }
    const float* operator[](int term) const { return columns_[term]; }
    double probe(int term) const { return probe_[term]; }

    void keep_first(int terms) { rank_ = terms; }

    // Adds a weighted, whitened column, unless the others already span it.
    void add(const float* source, double probe) {
        float* column = columns_[rank_];
        std::copy_n(source, slots_, column);
        const float before = dot(column, column, slots_);
        probe -= project_out(column);
        float after = dot(column, column, slots_);
        if (!(after > 1e-5f * before)) return;
        if (after < 0.01f * before) {  // rounding has left some of the others in it
            probe -= project_out(column);
            after = dot(column, column, slots_);
        }
        const float factor = 1 / std::sqrt(after);
        for (int at = 0; at < slots_; at += float_lanes)
            store(column + at, load(column + at) * factor);
        probe_[rank_++] = probe * factor;
    }

    // Returns the probe of what was removed.
    double project_out(float* column) const {
        double probe = 0;
        for (int term = 0; term < rank_; ++term) {
            const float share = dot(columns_[term], column, slots_);
            add_multiple(column, column, -share, columns_[term], slots_);
            probe += share * probe_[term];
        }
        return probe;
    }

  private:
    const int slots_;
    Columns columns_;
    std::vector<double> probe_;
    int rank_ = 0;
};
