// Orthonormal columns that span whatever is fitted freely beneath the lines.
#pragma once

#include "columns.hpp"

// Each column carries a probe: its share of the continuum's level under the reference line.
//
// A Gaussian prior on a column's coefficient is one more measurement, of zero. It is kept in the
// columns' tail, which all sums leave out until it is opened.
class Continuum {
  public:
    static constexpr int most_corrections = tail;  // columns beyond the polynomials

    Continuum(int polynomials, int slots)
        : slots_(slots),
          length_(slots),
          columns_(polynomials + most_corrections, slots),
          probe_(polynomials + most_corrections) {}

    int rank() const { return rank_; }
    int room() const { return int(probe_.size()) - rank_; }
    const float* operator[](int term) const { return columns_[term]; }
    double probe(int term) const { return probe_[term]; }

    int length() const { return length_; }  // of the sums
    void open_tail() { length_ = slots_ + tail; }

    // Also closes the tail.
    void keep_first(int terms) { rank_ = terms, length_ = slots_; }

    // Adds a weighted, whitened column, unless the others already span it.
    void add(const float* source, double probe) {
        float* column = columns_[rank_];
        std::copy_n(source, slots_ + tail, column);
        const float before = dot(column, column, length_);
        probe -= project_out(column);
        float after = dot(column, column, length_);
        if (!(after > 1e-5f * before)) return;
        if (after < 0.01f * before) {  // rounding has left some of the others in it
            probe -= project_out(column);
            after = dot(column, column, length_);
        }
        const float factor = 1 / std::sqrt(after);
        for (int at = 0; at < length_; at += float_lanes)
            store(column + at, load(column + at) * factor);
        probe_[rank_++] = probe * factor;
    }

    // Returns the probe of what was removed.
    double project_out(float* column) const {
        double probe = 0;
        for (int term = 0; term < rank_; ++term) {
            const float share = dot(columns_[term], column, length_);
            add_multiple(column, column, -share, columns_[term], length_);
            probe += share * probe_[term];
        }
        return probe;
    }

  private:
    const int slots_;
    int length_;
    Columns columns_;
    std::vector<double> probe_;
    int rank_ = 0;
};
