// The local maxima of the likelihood for one number of components.
#pragma once

#include "model.hpp"

struct Mode {
    Expansion point;
    double log_evidence;
};

// Distinct modes, the most probable first.
class Modes {
  public:
    explicit Modes(int slots) {
        for (int index = 0; index < capacity; ++index) modes_.push_back({Expansion(slots), 0});
    }

    void clear() { count_ = 0; }
    Mode* begin() { return modes_.data(); }
    Mode* end() { return modes_.data() + count_; }
    bool empty() const { return count_ == 0; }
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

  private:
    static constexpr int capacity = 5;
    std::vector<Mode> modes_;
    int count_ = 0;
};
