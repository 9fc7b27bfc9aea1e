// Evenly spread stand-ins for random numbers, the same on every run.
#pragma once

#include "columns.hpp"

class FixedDraws {
  public:
    static constexpr int most = 4096;

    // Draws `first` onwards of one dimension, from 0 to 1: multiples of the root of a prime.
    Floats uniform(int dimension, int first) const {
        const std::uint32_t step = steps_[dimension % steps_.size()];
        const BitsOf<float> index = load(counting_.data()) + std::uint32_t(first);
        const BitsOf<float> bits = (index * step + 0x9e3779b9u * (dimension + 1)) >> 9;
        return (Floats)(bits | (BitsOf<float>)splat(1.0f)) - (1 - 0x1p-24f);
    }

    // Normal quantiles in shuffled order, with the sign of every other draw reversed.
    Floats normal(int dimension, int first) const {
        return load(&normals_[(dimension * 202 + first) % most]);
    }

    static const FixedDraws& get() {
        static const FixedDraws draws;
        return draws;
    }

  private:
    FixedDraws() {
        std::iota(counting_.begin(), counting_.end(), 0);
        std::size_t found = 0;
        for (int number = 2; found < steps_.size(); ++number) {
            int factor = 2;
            while (number % factor) ++factor;
            if (factor == number)
                steps_[found++] = std::uint32_t(std::fmod(std::sqrt(number), 1.0) * 0x1p32);
        }
        std::uint64_t state = 1;
        double quantile = 0;
        for (int pair = 0; pair < most / 2; ++pair) {
            for (int newton_step = 0; newton_step < 3; ++newton_step) {
                const double excess = std::erf(quantile / std::sqrt(2.0)) - (2 * pair + 1.0) / most;
                quantile -= excess * std::sqrt(pi / 2) * std::exp(quantile * quantile / 2);
            }
            state = state * 6364136223846793005u + 1442695040888963407u;
            normals_[2 * pair] = float(quantile);
            std::swap(normals_[2 * pair], normals_[2 * ((state >> 33) % (pair + 1))]);
        }
        for (int at = 0; at < most + strip; ++at) {
            normals_[at] = at % 2 ? -normals_[at - 1] : normals_[at % most];
        }
    }

    std::array<std::uint32_t, float_lanes> counting_;
    std::array<std::uint32_t, 48> steps_;
    std::array<float, most + strip> normals_{};
};
