// Soft regions around components, which share the integral over a new component among methods.
#pragma once

#include "../kernels/vector_math.hpp"
#include "columns.hpp"
#include "kinematics.hpp"

// The factor that discounts an approximate gain in log-likelihood for exceeding the exact best one.
inline Floats held_to(Floats gain, float most) {
    const Floats root = exponential<float>(-at_least(gain - most - 0.5f, Floats{}));
    return root * root;
}

// A component's place, and a vector of others at one spread that are compared with it.
class Neighbourhood {
  public:
    Neighbourhood(const KinematicSpace& space, Kinematics centre, Floats rapidity, double spread)
        : spread_offset_(float(spread - centre.spread)) {
        const double own = space.observed_width(centre.spread),
                     other = space.observed_width(spread);
        const double sum = own * own + other * other;
        own_share_ = float(own * own / sum);
        const Floats offset = rapidity - float(centre.rapidity);
        squared_ = offset * offset * float(1 / sum);
    }

    // One where the two are blended, falling to zero where they can be told apart.
    Floats nearness() const {
        const float across = spread_offset_ * spread_offset_ / 1.44f;
        const Floats along = squared_ * 0.3f;
        return exponential<float>(-0.5f * (along * along + across * across));
    }

    // The share of the other's sum of squares that the centre's flux can mimic, for Gaussians.
    Floats mimicked_by_flux() const {
        return 2 * std::sqrt(own_share_ * (1 - own_share_)) * exponential<float>(-squared_);
    }

    // The same, as the centre's velocity and width also change.
    Floats mimicked() const {
        const Floats first = 2 * own_share_ * squared_, second = first + 1 - 2 * own_share_;
        return mimicked_by_flux() * (1 + first + 0.5f * second * second);
    }

  private:
    float spread_offset_, own_share_;
    Floats squared_;  // the offset's square over the sum of the two variances
};
