// Single-precision vectors over the fitted channels, and their dot products.
#pragma once

#include "../kernels/simd.hpp"

using Floats = Vec<float>;
constexpr int float_lanes = lanes<float>;

// Columns come in whole strips on every target, so all targets lay channels out alike.
constexpr int strip = 16;

// After its channels, a column has room for this many more entries. Continuum explains them.
constexpr int tail = 2 * strip;

// Zero-filled, aligned columns. A strip of zeros before each lets filters overrun it.
class Columns {
  public:
    Columns(std::size_t count, std::size_t length)
        : stride_(length + tail + strip), storage_(count * stride_ + 3 * strip) {
        const auto address = reinterpret_cast<std::uintptr_t>(storage_.data()) / sizeof(float);
        first_ = storage_.data() + 2 * strip - address % strip;
    }
    Columns(const Columns&) = delete;
    Columns(Columns&&) = default;
    Columns& operator=(Columns&&) = default;

    float* operator[](std::size_t column) { return first_ + column * stride_; }
    const float* operator[](std::size_t column) const { return first_ + column * stride_; }

  private:
    std::size_t stride_;
    std::vector<float> storage_;
    float* first_;
};

inline float dot(const float* a, const float* b, int length) {
    Floats sum{};
    for (int at = 0; at < length; at += float_lanes) sum += load(a + at) * load(b + at);
    return sum_lanes<float>(sum);
}

// to = from + factor * column
inline void add_multiple(float* to, const float* from, float factor, const float* column,
                         int length) {
    for (int at = 0; at < length; at += float_lanes) {
        store(to + at, load(from + at) + factor * load(column + at));
    }
}

// The dot products of each of columns `first` to `last` with itself and all before it.
class DotProducts {
  public:
    explicit DotProducts(int most)
        : stride_(most + tile_columns), product_((most + tile_rows) * stride_) {}

    // Requires column <= row.
    double operator()(int row, int column) const { return product_[row * stride_ + column]; }

    void compute(const std::vector<const float*>& columns, int first, int last, int length) {
        length_ = length;
        for (int row = first; row < last; row += tile_rows) {
            for (int column = 0; column < std::min(row + tile_rows, last); column += tile_columns) {
                tile(columns.data(), row, column, last - 1);
            }
        }
    }

  private:
    static constexpr int tile_rows = 2, tile_columns = 4;

    void tile(const float* const* columns, int row, int column, int highest) {
        const float *left[tile_rows], *right[tile_columns];
        for (int i = 0; i < tile_rows; ++i) left[i] = columns[std::min(row + i, highest)];
        for (int j = 0; j < tile_columns; ++j) right[j] = columns[std::min(column + j, highest)];
        Floats sum[tile_rows][tile_columns] = {};
        for (int at = 0; at < length_; at += float_lanes) {
            for (int j = 0; j < tile_columns; ++j) {
                const Floats other = load(right[j] + at);
                for (int i = 0; i < tile_rows; ++i) sum[i][j] += load(left[i] + at) * other;
            }
        }
        for (int i = 0; i < tile_rows; ++i) {
            for (int j = 0; j < tile_columns; ++j) {
                product_[(row + i) * stride_ + column + j] = sum_lanes<float>(sum[i][j]);
            }
        }
    }

    int length_ = 0, stride_;
    std::vector<float> product_;
};
