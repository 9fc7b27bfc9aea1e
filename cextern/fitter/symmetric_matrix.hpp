// A small symmetric matrix, solved by the sweep operator.
//
// Border a system H x = b with b as a last row. Once a set of indices is swept, their block holds
// minus its inverse, the last row holds their solution, and all other entries hold what remains of
// the system when those unknowns are eliminated. A sweep can be undone.
#pragma once

#include "../kernels/simd.hpp"

class SymmetricMatrix {
  public:
    // Makes a matrix of zeros.
    void reset(int size) {
        size_ = size;
        stride_ = (size + width - 1) / width * width;
        entries_.assign((size + 1) * stride_, 0.0);
    }

    double operator()(int row, int column) const { return entries_[row * stride_ + column]; }

    void set(int row, int column, double value) {
        entries_[row * stride_ + column] = entries_[column * stride_ + row] = value;
    }

    void sweep(int index) { pivot(index, 1); }
    void unsweep(int index) { pivot(index, -1); }

    // Adds `factor` times the outer product of one of the rows with itself.
    void add_outer_product(int index, double factor) {
        const double* source = copy_of_row(index);
        for (int at = 0; at < stride_; at += width) {
            const Vec<double> scaled = load(source + at) * factor;
            double* target = &entries_[at];
            for (int row = 0; row < size_; ++row, target += stride_) {
                store(target, load(target) + scaled * source[row]);
            }
        }
    }

  private:
    static constexpr int width = lanes<double>;

    const double* copy_of_row(int index) {
        double* spare = &entries_[size_ * stride_];
        for (int at = 0; at < stride_; at += width) {
            store(spare + at, load(&entries_[index * stride_ + at]));
        }
        return spare;
    }

    void pivot(int index, double sign) {
        static constexpr double lane_number[] = {0, 1, 2, 3, 4, 5, 6, 7};
        const double* source = copy_of_row(index);
        const double inverse = 1 / source[index];
        const int size = size_, stride = stride_;
        for (int at = 0; at < stride; at += width) {
            const auto is_pivot = load(lane_number) == double(index - at);
            const Vec<double> scaled = (is_pivot ? splat(-sign) : load(source + at)) * inverse;
            double* target = &entries_[at];
            for (int row = 0; row < size; ++row, target += stride) {
                store(target, (is_pivot ? Vec<double>{} : load(target)) - scaled * source[row]);
            }
            store(&entries_[index * stride + at], scaled * sign);
        }
    }

    int size_ = 0, stride_ = 0;
    std::vector<double> entries_;  // with one spare row
};
