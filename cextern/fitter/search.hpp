// Finds the modes of the likelihood for one, two and three components, with no starting guess.
#pragma once

#include "local_evidence.hpp"
#include "matched_filter.hpp"
#include "optimiser.hpp"

struct Mode {
    Expansion point;
    double log_evidence;
};

// The distinct modes for one number of components, the most probable first.
class Modes {
  public:
    explicit Modes(int slots) {
        for (int index = 0; index < capacity; ++index) modes_.push_back({Expansion(slots), 0});
    }

    void clear() { count_ = 0; }
    Mode* begin() { return modes_.data(); }
    Mode* end() { return modes_.data() + count_; }
    Mode& best() { return modes_.front(); }

    // Takes `point`, in place of `twin` unless that is end(), and leaves a spare in its stead.
    void insert(Expansion& point, double log_evidence, Mode* twin) {
        if (twin == end() && count_ < capacity) {
            ++count_;
        } else {
            if (twin == end()) --twin;
            if (twin->log_evidence >= log_evidence) return;
        }
        std::swap(twin->point, point);
        twin->log_evidence = log_evidence;
        for (; twin != begin() && twin[-1].log_evidence < log_evidence; --twin) {
            std::swap(twin[-1], twin[0]);
        }
    }

    double log_total() {
        double sum = 0;
        for (const Mode& mode : *this) sum += std::exp(mode.log_evidence - best().log_evidence);
        return best().log_evidence + std::log(sum);
    }

  private:
    static constexpr int capacity = 5;
    std::vector<Mode> modes_;
    int count_ = 0;
};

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
          evidence_(setup, space, noise),
          point_(layout.slots) {
        for (int count = 0; count <= setup.components; ++count) modes_.emplace_back(layout.slots);
    }

    void run() {
        modes_[0].clear();
        model_.expand({}, point_);
        modes_[0].insert(point_, noise_.log_likelihood(point_.chi2), modes_[0].end());
        log_evidence_[0] = modes_[0].log_total();
        double orderings = 1;
        for (int count = 1; count <= setup_.components; ++count) {
            modes_[count].clear();
            const Expansion& fewer = modes_[count - 1].best().point;
            add_at_residual_peaks(fewer);
            // Blends are sought only where the last component was worth having.
            const bool promising =
                count > 1 && log_evidence_[count - 1] > log_evidence_[count - 2] - 1;
            for (int index = 0; promising && index < count - 1; ++index) split(fewer, index);
            orderings *= count;
            log_evidence_[count] = modes_[count].log_total() + std::log(orderings);
        }
    }

    Modes& modes(int count) { return modes_[count]; }
    double log_evidence(int count) const { return log_evidence_[count]; }
    int favoured_count() const {
        const auto first = log_evidence_.begin();
        return int(std::max_element(first, first + setup_.components + 1) - first);
    }

  private:
    // In noise variances of chi-squared.
    static constexpr double tolerance = 0.2;    // the gain at which a descent stops
    static constexpr double prior_leeway = 16;  // how far the priors can make up for a worse fit
    static constexpr double notable_gain = 12;  // the least for a second-best peak to be tried
    static constexpr int most_peaks = 4;

    void add_at_residual_peaks(const Expansion& fewer) {
        filter_.scan(fewer.residual[0]);
        Placement start = fewer.placement;
        Kinematics& added = start.component[start.count++];
        double highest = 0;
        for (int rank = 0; rank < most_peaks; ++rank) {
            const Peak peak = filter_.take_peak();
            if (rank == 0) highest = peak.gain;
            // The grid may miss a quarter of a peak's gain.
            const double variance = noise_.variance(std::max(fewer.chi2 - highest, 0.0));
            const double needed =
                std::max(0.75 * highest - prior_leeway * variance, notable_gain * variance);
            if (rank > 0 && !(peak.gain > needed)) break;
            added = peak.at;
            try_from(start);
        }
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
            if (modes.begin() == modes.end()) return false;
            const double best = modes.best().point.chi2;
            if (point.chi2 - 4 * gain > best + prior_leeway * noise_.variance(best)) return true;
            const Mode* twin = twin_of(point, 0.25);
            return twin != modes.end() && twin->point.chi2 <= point.chi2 - gain;
        };
        model_.expand(space_.clamped(start), point_);
        if (optimiser_.descend(point_, tolerance, is_hopeless) == Optimiser::Outcome::abandoned)
            return;
        if (is_hopeless(point_, 0)) return;
        const double log_evidence = evidence_.integrate(point_, start.count);
        modes.insert(point_, std::isnan(log_evidence) ? -infinity : log_evidence,
                     twin_of(point_, 0.7));
    }

    const FitSetup& setup_;
    const KinematicSpace& space_;
    const NoiseLevel& noise_;
    Model& model_;
    Optimiser& optimiser_;
    MatchedFilter filter_;
    LocalEvidence evidence_;
    Expansion point_;
    std::vector<Modes> modes_;
    std::array<double, max_components + 1> log_evidence_{};
};
