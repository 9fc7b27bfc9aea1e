// Finds the modes and the evidence for one, two and three components, with no starting guess.
#pragma once

#include "bayes_factor.hpp"
#include "local_evidence.hpp"
#include "optimiser.hpp"

class Search {
  public:
    Search(const FitSetup& setup, const Layout& layout, const KinematicSpace& space,
           const Spectrum& spectrum, const NoiseLevel& noise, Model& model, Optimiser& optimiser)
        : setup_(setup),
          space_(space),
          noise_(noise),
          model_(model),
          optimiser_(optimiser),
          filter_(setup, layout, space, spectrum),
          local_(setup, space, noise),
          factor_(setup, layout, space, spectrum, noise, filter_),
          point_(layout.slots) {
        for (int count = 0; count <= setup.components; ++count) modes_.emplace_back(layout.slots);
    }

    void run() {
        for (Modes& modes : modes_) modes.clear();
        model_.expand({}, point_);
        log_evidence_[0] = noise_.log_likelihood(point_.chi2);
        modes_[0].insert(point_, log_evidence_[0], modes_[0].end());
        for (int count = 1; count <= setup_.components; ++count) {
            if (!modes_[count - 1].empty()) {
                add_component(count);
            } else {
                // Nothing stood out for the last component, so the next is as unlikely again.
                log_evidence_[count] = 2 * log_evidence_[count - 1] - log_evidence_[count - 2];
            }
        }
    }

    // Empty for a count that is neither probable nor asked for.
    Modes& modes(int count) { return modes_[count]; }
    double log_evidence(int count) const { return log_evidence_[count]; }

    // The most probable count, leaving out those whose last component does nothing for the fit.
    // Very narrow priors can make such a twin as probable as not.
    int favoured_count() {
        int best = 0;
        for (int count = 1; count <= setup_.components && !modes_[count].empty(); ++count) {
            const double chi2 = modes_[count].best().point.chi2;
            const bool helps = modes_[best].best().point.chi2 - chi2 > 3 * noise_.variance(chi2);
            if (helps && log_odds(count) > log_odds(best)) best = count;
        }
        return best;
    }

    // Whether yet another component would stand six sigma high.
    bool leaves_a_peak(const Expansion& point) {
        filter_.scan(point.residual[0]);
        const double gain = filter_.take_peak().gain;
        return gain > 36 * noise_.variance(std::max(point.chi2 - gain, 0.0));
    }

    double least_chi2() {
        int count = setup_.components;
        while (modes_[count].empty()) --count;
        return modes_[count].best().point.chi2;
    }

  private:
    // In noise variances of chi-squared.
    static constexpr double tolerance = 0.2;    // the gain at which a descent stops
    static constexpr double prior_leeway = 16;  // how far the priors can make up for a worse fit
    static constexpr double notable_gain = 11;  // the least for a peak to be climbed
    static constexpr int most_peaks = 4;

    double log_odds(int count) const {
        return log_evidence_[count] + std::log(setup_.count_odds[count]);
    }

    void add_component(int count) {
        const Mode& fewer = modes_[count - 1].best();
        Modes& more = modes_[count];
        // Blends are sought only where the last component was worth having.
        const bool is_firm = count > 1 && log_evidence_[count - 1] > log_evidence_[count - 2] - 1;
        const auto try_splits = [&] {
            for (int index = 0; is_firm && index < count - 1; ++index) {
                if (could_split_win(fewer.point, index, more)) split(fewer.point, index);
            }
        };
        filter_.scan(fewer.point.residual[0]);
        const Peak highest = filter_.take_peak();
        climb_peaks(fewer.point, highest);
        factor_.start(fewer, log_evidence_[count - 1], is_firm);
        const bool is_plain = factor_.is_settled_by(more);
        const bool may_be_blend = is_plain || factor_.sample_blends(model_.widths());
        if (may_be_blend) try_splits();
        if (Placement blend; may_be_blend && factor_.likeliest_blend(blend)) {
            try_from(blend);
            factor_.hold_blends_to(more);
        }
        log_evidence_[count] = factor_.log_evidence(more);

        const bool is_wanted = !setup_.choose_count || log_odds(count) > log_odds(count - 1);
        if (!is_wanted) return;
        if (more.empty()) add_at(fewer.point, highest);
        if (!may_be_blend) try_splits();
    }

    void add_at(const Expansion& fewer, const Peak& peak) {
        Placement start = fewer.placement;
        start.component[start.count++] = peak.at;
        try_from(start);
    }

    void climb_peaks(const Expansion& fewer, Peak peak) {
        // The grid may miss a quarter of a peak's gain.
        const double variance = noise_.variance(std::max(fewer.chi2 - peak.gain, 0.0));
        const double needed =
            std::max(0.75 * peak.gain - prior_leeway * variance, notable_gain * variance);
        for (int rank = 0; rank < most_peaks && peak.gain > needed; ++rank) {
            add_at(fewer, peak);
            peak = filter_.take_peak();
        }
    }

    // A split gains no more than the residual around the component.
    bool could_split_win(const Expansion& fewer, int index, Modes& more) const {
        if (more.empty()) return true;
        const double rival = more.best().point.chi2;
        const double most = model_.residual_under(fewer, fewer.placement.component[index], 5).power;
        return fewer.chi2 - most < rival + prior_leeway * noise_.variance(rival);
    }

    // Replaces a component by a pair side by side, and by a core with wings.
    void split(const Expansion& fewer, int index) {
        const Kinematics whole = fewer.placement.component[index];
        const double broadening = space_.broadening(whole.spread);
        const double width = space_.observed_width(whole.spread);
        Placement start = fewer.placement;
        Kinematics &first = start.component[index], &second = start.component[start.count++];

        const double shift = std::max(0.85 * broadening, 0.4 * width);
        const double narrower = space_.spread_of(0.5 * broadening);
        first = {whole.rapidity - shift, narrower};
        second = {whole.rapidity + shift, narrower};
        try_from(start);

        first = {whole.rapidity, whole.spread - 0.5};
        second = {whole.rapidity, whole.spread + 0.5};
        try_from(start);
    }

    void try_from(const Placement& start) {
        Modes& modes = modes_[start.count];
        const auto twin_of = [&](const Expansion& point, double distance) {
            return std::find_if(modes.begin(), modes.end(), [&](const Mode& mode) {
                return space_.are_close(mode.point.placement, point.placement, distance);
            });
        };
        const auto is_hopeless = [&](const Expansion& point, double gain) {
            if (modes.empty()) return false;
            const double best = modes.best().point.chi2;
            if (point.chi2 - 4 * gain > best + prior_leeway * noise_.variance(best)) return true;
            const Mode* twin = twin_of(point, 0.25);
            return twin != modes.end() && twin->point.chi2 <= point.chi2 - gain;
        };
        model_.expand(space_.clamped(start), point_);
        if (optimiser_.descend(point_, tolerance, is_hopeless) == Optimiser::Outcome::abandoned)
            return;
        if (is_hopeless(point_, 0)) return;
        const double log_evidence = local_.integrate(point_, start.count);
        modes.insert(point_, std::isnan(log_evidence) ? -infinity : log_evidence,
                     twin_of(point_, 0.7));
    }

    const FitSetup& setup_;
    const KinematicSpace& space_;
    const NoiseLevel& noise_;
    Model& model_;
    Optimiser& optimiser_;
    MatchedFilter filter_;
    LocalEvidence local_;
    BayesFactor factor_;
    Expansion point_;
    std::vector<Modes> modes_;
    std::array<double, max_components + 1> log_evidence_{};
};
