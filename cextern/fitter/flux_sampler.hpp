// Draws positive fluxes from a heavy-tailed likeness of their posterior, for importance sampling.
#pragma once

#include "local_evidence.hpp"

// Each flux is logistic, cut at zero, about its Gaussian mean given the fluxes before it.
class FluxSampler {
  public:
    void prepare(const LocalEvidence& gaussian) {
        const int size = gaussian.size();
        variables_.resize(size);
        root_.assign(size * size, 0.0);
        for (int row = 0; row < size; ++row) {
            variables_[row] = {gaussian.unknown(row), gaussian.mean(row), 0};
            for (int column = 0; column <= row; ++column) {  // Cholesky
                double rest = gaussian.covariance(row, column);
                for (int k = 0; k < column; ++k)
                    rest -= root_[row * size + k] * root_[column * size + k];
                root_[row * size + column] =
                    column < row ? rest / root_[column * size + column]
                                 : std::sqrt(std::max(rest, 1e-12 * gaussian.covariance(row, row)));
            }
        }
    }

    // Writes the covered fluxes, each from its own uniform number, and returns their log density.
    double draw(const double* uniform, double* flux) {
        constexpr double logistic_scale = 0.6;  // in sigmas
        const int size = int(variables_.size());
        double density = 1;
        for (int row = 0; row < size; ++row) {
            Variable& own = variables_[row];
            double centre = own.mean;
            for (int k = 0; k < row; ++k) centre += root_[row * size + k] * variables_[k].pull;
            const double sigma = root_[row * size + row], scale = logistic_scale * sigma;
            const double kept = 1 / (1 + std::exp(std::min(-centre / scale, 30.0)));
            const double above = kept * (1 - uniform[own.unknown]);
            const double value = std::max(centre, -30 * scale) + scale * std::log(1 / above - 1);
            flux[own.unknown] = value;
            own.pull = (value - centre) / sigma;
            density *= above * (1 - above) / (scale * kept);
        }
        return std::log(density);
    }

  private:
    struct Variable {
        int unknown;
        double mean, pull;
    };
    std::vector<Variable> variables_;
    std::vector<double> root_;
};
