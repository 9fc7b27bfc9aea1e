// The evidence for one more component than a fit has.
//
// Three methods share the integral over the new component's kinematics. Modes that stand well above
// the noise are sharp, and are integrated where they lie. What they leave is sampled where
// the new component is blended with an old one, and summed over the matched filter's grid
// elsewhere.
#pragma once

#include "blend_evidence.hpp"
#include "grid_evidence.hpp"
#include "modes.hpp"

class BayesFactor {
  public:
    BayesFactor(const FitSetup& setup, const Layout& layout, const KinematicSpace& space,
                const Spectrum& spectrum, const NoiseLevel& noise, const MatchedFilter& filter)
        : space_(space),
          noise_(noise),
          filter_(filter),
          grid_(setup, space, filter),
          blend_(setup, layout, space, spectrum) {}

    // `fewer` is the best mode of all that make up `log_evidence`. It is firm if those components
    // are probably real, and so brighter than the new one. The filter has scanned its residual.
    void start(const Mode& fewer, double log_evidence, bool is_firm) {
        fewer_ = &fewer;
        log_fewer_ = log_evidence;
        is_firm_ = is_firm;
        guests_.clear();
    }

    // Whether a mode is so strong that nothing but modes can matter.
    bool is_settled_by(Modes& more) const {
        return !more.empty() && trust(more.best()) == 1 && log_ratio(more.best()) > 12;
    }

    // Returns whether a blend is likely enough to look for its mode.
    bool sample_blends(const double* width) {
        for (int host = 0; is_firm_ && host < old().count; ++host) {
            blend_.sample(fewer_->point, host, width, noise_, guests_);
        }
        Floats sum{};
        for (auto& guests : guests_) {
            Floats own{}, total{};
            for (int index = 0; index < old().count; ++index) {
                const Floats near = Neighbourhood(space_, old().component[index],
                                                  load(guests.rapidity.data()), guests.spread)
                                        .nearness();
                total += near;
                if (index == guests.host) own = near;
            }
            store(guests.ratio.data(),
                  load(guests.ratio.data()) * own / at_least(total, splat(1.0f)));
            sum += load(guests.ratio.data());
        }
        return sum_lanes<float>(sum) > 0.1;
    }

    // The blend of most weight that was drawn, if there is any.
    bool likeliest_blend(Placement& out) const {
        float top = 0;
        for (const auto& guests : guests_) {
            if (!any_below(-load(guests.ratio.data()), -top)) continue;
            const auto lane =
                std::max_element(guests.ratio.begin(), guests.ratio.end()) - guests.ratio.begin();
            top = guests.ratio[lane];
            out = old();
            out.component[guests.host] = {guests.host_rapidity[lane],
                                          space_.spread_of(guests.host_broadening[lane])};
            out.component[out.count++] = {guests.rapidity[lane], guests.spread};
        }
        return top > 0;
    }

    // No blend can gain more than the best mode, once that has been sought. Where lines overlap,
    // the approximate gains can, so those are held to it.
    void hold_blends_to(Modes& more) {
        for (auto& guests : guests_) {
            store(guests.ratio.data(),
                  load(guests.ratio.data()) * held_to(load(guests.gain.data()), best_gain(more)));
        }
    }

    double log_evidence(Modes& more) {
        double top = 0, sum = 0;
        for (const Mode& mode : more) top = std::max(top, trust(mode) > 0 ? log_ratio(mode) : 0);
        for (const Mode& mode : more) {
            if (trust(mode) > 0) sum += trust(mode) * std::exp(log_ratio(mode) - top);
        }
        if (!is_settled_by(more)) sum += outside_modes(more) * std::exp(-top);
        return log_fewer_ + top + std::log(std::max(sum, 1e-30));
    }

  private:
    const Placement& old() const { return fewer_->point.placement; }

    // In log-likelihood, at the noise level of the fewer components.
    float best_gain(Modes& more) const {
        double least = fewer_->point.chi2;
        for (const Mode& mode : more) least = std::min(least, mode.point.chi2);
        return float((fewer_->point.chi2 - least) / (2 * noise_.variance(fewer_->point.chi2)));
    }

    // Each mode stands for all orderings of its components.
    double log_ratio(const Mode& mode) const {
        constexpr double log_orderings[] = {0, 0, 0.6931471805599453, 1.791759469228055};
        return mode.log_evidence + log_orderings[old().count + 1] - log_fewer_;
    }

    // Rises from 0 to 1 with the mode's gain in chi-squared. A blend's mode is Gaussian only when
    // it is far stronger than that of a component that stands apart.
    double trust(const Mode& mode) const {
        const double gain =
            (fewer_->point.chi2 - mode.point.chi2) / noise_.variance(mode.point.chi2);
        const double onset = is_blend(mode.point.placement) ? 40 : 18;
        return std::clamp((gain - onset) / (0.4 * onset), 0.0, 1.0);
    }

    bool is_blend(const Placement& placement) const {
        if (!is_firm_) return false;
        const Kinematics added = placement.component[old().count];
        for (int index = 0; index < old().count; ++index) {
            const Kinematics other = placement.component[index];
            if (Neighbourhood(space_, other, splat(float(added.rapidity)), added.spread)
                    .nearness()[0] > 0.5)
                return true;
        }
        return false;
    }

    bool is_old(Kinematics component) const {
        for (int index = 0; index < old().count; ++index) {
            if (space_.are_close({1, {old().component[index]}}, {1, {component}}, 0.3)) return true;
        }
        return false;
    }

    // The share of some points that the modes leave to the other methods.
    Floats unclaimed(Modes& more, Floats rapidity, double spread) const {
        Floats left = splat(1.0f);
        for (const Mode& mode : more) {
            const Placement& placement = mode.point.placement;
            const float trusted = float(trust(mode));
            Floats claim{};
            for (int index = 0; trusted > 0 && index < placement.count; ++index) {
                if (index < old().count && is_old(placement.component[index])) continue;
                const Neighbourhood near(space_, placement.component[index], rapidity, spread);
                claim = at_least(claim, near.nearness());
            }
            // Steepened, since what is left of a strong mode's own peak would count it twice.
            left *= 1 - trusted * at_most(1.2f * claim, splat(1.0f));
        }
        return left;
    }

    double outside_modes(Modes& more) {
        double sum = 0;
        for (const auto& guests : guests_) {
            sum += sum_lanes<float>(load(guests.ratio.data()) *
                                    unclaimed(more, load(guests.rapidity.data()), guests.spread));
        }
        const double chi2 = fewer_->point.chi2;
        const float most_gain = std::max(best_gain(more), 8.0f);  // lower peaks are not all climbed
        for (int row = 0; row < filter_.rows(); ++row) {
            const Floats rapidity = filter_.rapidity(row);
            Floats apart = splat(1.0f);
            for (int index = 0; is_firm_ && index < old().count; ++index) {
                apart -=
                    Neighbourhood(space_, old().component[index], rapidity, filter_.spread(row))
                        .nearness();
            }
            const Floats share =
                at_least(apart, Floats{}) * unclaimed(more, rapidity, filter_.spread(row));
            sum += sum_lanes<float>(share * grid_.ratio(row, old(), noise_.variance(chi2),
                                                        noise_.relief(chi2), most_gain));
        }
        // The faintest component could have had any of the labels.
        return sum * (is_firm_ ? old().count + 1 : 1);
    }

    const KinematicSpace& space_;
    const NoiseLevel& noise_;
    const MatchedFilter& filter_;
    GridEvidence grid_;
    BlendEvidence blend_;
    std::vector<BlendEvidence::Guests> guests_;
    const Mode* fewer_ = nullptr;
    double log_fewer_ = 0;
    bool is_firm_ = false;
};
