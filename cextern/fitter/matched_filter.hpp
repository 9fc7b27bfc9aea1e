// Finds where one more component would help, on a grid of velocities and widths.
#pragma once

#include "kinematics.hpp"
#include "spectrum.hpp"

struct Peak {
    Kinematics at;
    double gain;  // about the fall of chi-squared
};

class MatchedFilter {
  public:
    MatchedFilter(const FitSetup& setup, const Layout& layout, const KinematicSpace& space,
                  const Spectrum& spectrum)
        : setup_(setup),
          layout_(layout),
          space_(space),
          spectrum_(spectrum),
          groups_(int(setup.strength.size())),
          scratch_(1, layout.slots) {
        // The optimiser climbs to lines that are broader than the last width.
        constexpr double width_step = 0.69, broadest = 300;
        const Interval spreads = space.range(1);
        for (double spread = spreads.low;; spread += width_step) {
            add_level(std::min(spread, spreads.high));
            if (spread + width_step / 2 >= spreads.high || space.broadening(spread) > broadest)
                break;
        }
        gain_.resize(rapidity_.size());
        distinct_.resize(rapidity_.size());
        per_norm_.resize(blocks_.size() * groups_ * float_lanes);
        product_.resize(per_norm_.size());
    }

    // The grid is a list of rows, each a vector of velocities at one spread.
    int rows() const { return int(blocks_.size()); }
    double spread(int row) const { return blocks_[row].spread; }
    Floats rapidity(int row) const { return load(&rapidity_[row * float_lanes]); }
    Floats velocity_share(int row) const {
        return load(&share_[row * float_lanes]);
    }  // of the range
    const std::vector<double>& spreads() const { return spreads_; }

    // From the last scan: a group's unit-flux template has a norm of 1 / per_norm, and its dot
    // product with the residual is `score` times that norm.
    Floats per_norm(int row, int group) const {
        return load(&per_norm_[(row * groups_ + group) * float_lanes]);
    }
    Floats score(int row, int group) const {
        return load(&product_[(row * groups_ + group) * float_lanes]);
    }

    // The share of the squared scores that remains once overlaps between groups are allowed for.
    Floats distinct(int row) const { return load(&distinct_[row * float_lanes]); }

    // Scores the whole grid against a whitened residual.
    void scan(const float* residual) {
        if (weight_version_ != spectrum_.weight_version()) normalise();
        spectrum_.pull_back(residual, scratch_[0]);
        for (std::size_t index = 0; index < blocks_.size(); ++index) {
            // Each group is fitted alone; then all are scaled together, allowing for overlaps.
            const Block& block = blocks_[index];
            const auto positive = [&](int group) {
                return at_least(score(index, group), Floats{});
            };
            Floats power{}, shared{};
            for (int group = 0; group < groups_; ++group) {
                const Floats product = correlate<false>(block.templates[group], scratch_[0]);
                store(&product_[(index * groups_ + group) * float_lanes],
                      product * per_norm(index, group));
                power += positive(group) * positive(group);
            }
            for (const Overlap& pair : block.overlaps) {
                shared +=
                    positive(pair.first) * positive(pair.second) * load(pair.correlation.data());
            }
            const Floats distinct = (power + 1e-30f) / (power + 2 * shared + 1e-30f),
                         gain = power * distinct;
            store(&distinct_[index * float_lanes], distinct);
            store(&gain_[index * float_lanes], velocity_share(index) > 0 ? gain : Floats{});
        }
    }

    // Takes the highest peak that is left from the last scan, and clears its surroundings.
    Peak take_peak() {
        const std::size_t best = std::max_element(gain_.begin(), gain_.end()) - gain_.begin();
        const Peak peak{{summit(best), blocks_[best / float_lanes].spread}, gain_[best]};
        for (std::size_t at = 0; at < gain_.size(); at += float_lanes) {
            const float near =
                float(2 * (blocks_[at / float_lanes].width + blocks_[best / float_lanes].width));
            const Floats distance = magnitude<float>(load(&rapidity_[at]) - rapidity_[best]);
            store(&gain_[at], distance < near ? Floats{} : load(&gain_[at]));
        }
        return peak;
    }

  private:
    // One group's lines at a vector of velocities, by slot and then lane.
    struct Template {
        Span span;
        Columns values;
        std::array<float, float_lanes> kept{};
    };
    struct Overlap {
        int first, second;
        std::array<float, float_lanes> correlation;
    };
    struct Block {
        double spread, width;
        std::vector<Template> templates;
        std::vector<Overlap> overlaps;
    };

    void add_level(double spread) {
        constexpr double spacing = 0.9;  // in observed widths
        const auto [low, high] = space_.range(0);
        spreads_.push_back(spread);
        const double width = space_.observed_width(spread);
        const int steps = int(std::min(std::ceil((high - low) / (spacing * width)), 1e5));
        for (int first = 0; first <= steps; first += float_lanes) {
            for (int step = first; step < first + float_lanes; ++step) {
                const double share = steps ? std::min(step, steps) / double(steps) : 0;
                rapidity_.push_back(float(low + (high - low) * share));
                const double edges = (step == 0) + (step == steps);  // the trapezium rule
                share_.push_back(step > steps ? 0 : steps ? float((1 - edges / 2) / steps) : 1);
            }
            Block block{spread, width, {}, {}};
            for (int group = 0; group < groups_; ++group) {
                block.templates.push_back(
                    draw(group, block, &rapidity_[rapidity_.size() - float_lanes]));
                for (int other = 0; other < group; ++other) note_overlap(group, other, block);
            }
            blocks_.push_back(std::move(block));
        }
    }

    Template draw(int group, const Block& block, const float* rapidity) const {
        const LineSet& lines = setup_.lines;
        double factor[float_lanes];
        for (int lane = 0; lane < float_lanes; ++lane) {
            factor[lane] = doppler_factor(lines, rapidity[lane]);
        }
        const auto [least, most] = std::minmax(factor[0], factor[float_lanes - 1]);
        double low = infinity, high = 0;
        for (std::size_t line = 0; line < lines.position.size(); ++line) {
            if (setup_.group[line] != group) continue;
            const double position = lines.position[line];
            const bool rings = lines.shape == LineShape::sinc && block.spread < 0.5;
            const double reach =
                3 * block.width * position / speed_of_light +
                (rings ? 10 : 2) * std::max(setup_.width[line], lines.channel_width[line]);
            low = std::min(low, position * least - reach);
            high = std::max(high, position * most + reach);
        }
        const Span span = layout_.between(low, high);
        Template drawn{span, Columns(1, (span.end - span.begin) * float_lanes)};
        for (std::size_t line = 0; line < lines.position.size(); ++line) {
            if (setup_.group[line] != group) continue;
            const double centre = lines.position[line] * factor[0];
            Floats shift{};
            for (int lane = 0; lane < float_lanes; ++lane) {
                shift[lane] = float(lines.position[line] * factor[lane] - centre);
            }
            const float area = float(setup_.ratio[line] * setup_.area_per_flux[line]);
            const auto add = [&](const auto& profile) {
                float* to = drawn.values[0];
                for (int slot = span.begin; slot < span.end; ++slot, to += float_lanes) {
                    const Floats offset = float(layout_.position[slot] - centre) - shift;
                    store(to, load(to) + profile(offset).value * area);
                }
            };
            const double broadening = space_.broadening(block.spread);
            with_line<float>(lines, line, centre, broadening, setup_.width[line], add);
        }
        store(drawn.kept.data(), kept_share(drawn));
        return drawn;
    }

    static Floats product_of(const Template& a, const Template& b, int lag = 0) {
        Floats sum{};
        for (int slot = std::max(a.span.begin, b.span.begin + lag);
             slot < std::min(a.span.end, b.span.end + lag); ++slot) {
            sum += load(a.values[0] + (slot - a.span.begin) * float_lanes) *
                   load(b.values[0] + (slot - lag - b.span.begin) * float_lanes);
        }
        return sum;
    }

    static void note_overlap(int first, int second, Block& block) {
        const Template &a = block.templates[first], &b = block.templates[second];
        const Floats shared = product_of(a, b);
        if (!any_below(-shared, 0.0f)) return;
        const Floats norms = product_of(a, a) * product_of(b, b);
        Overlap overlap{first, second, {}};
        for (int lane = 0; lane < float_lanes; ++lane) {
            overlap.correlation[lane] =
                std::max(shared[lane], 0.0f) / std::sqrt(norms[lane] + 1e-30f);
        }
        if (any_below(-load(overlap.correlation.data()), -0.05f)) block.overlaps.push_back(overlap);
    }

    // The dot products of a template, or of its square, with a column.
    template <bool Squared>
    static Floats correlate(const Template& shape, const float* column) {
        const auto term = [&](int slot) {
            const Floats value = load(shape.values[0] + (slot - shape.span.begin) * float_lanes);
            return Squared ? value * column[slot] * (value * column[slot]) : value * column[slot];
        };
        Floats sum[4] = {};
        int slot = shape.span.begin;
        for (; slot + 4 <= shape.span.end; slot += 4) {
            for (int part = 0; part < 4; ++part) sum[part] += term(slot + part);
        }
        for (; slot < shape.span.end; ++slot) sum[0] += term(slot);
        return (sum[0] + sum[1]) + (sum[2] + sum[3]);
    }

    // What whitening and the continuum's freedom leave of a template's sum of squares, if weights
    // are even.
    Floats kept_share(const Template& shape) const {
        const std::vector<double>& taps = setup_.whitening;
        Floats whitened{}, in_continuum{};
        for (int lag = 0; lag < int(taps.size()); ++lag) {
            const double sum =
                std::inner_product(taps.begin() + lag, taps.end(), taps.begin(), 0.0);
            whitened += float(lag ? 2 * sum : sum) * product_of(shape, shape, lag);
        }
        for (int term = 0; term < layout_.continuum_count; ++term) {
            const Floats overlap = correlate<false>(shape, layout_.continuum[term]);
            in_continuum += overlap * overlap;
        }
        const Floats kept = whitened - in_continuum * float(spectrum_.whitening().gain(0));
        return (at_least(kept, 0.5f * whitened) + 1e-30f) / (product_of(shape, shape) + 1e-30f);
    }

    void normalise() {
        weight_version_ = spectrum_.weight_version();
        const int reference = setup_.reference_line;
        const double channel = speed_of_light * setup_.lines.channel_width[reference] /
                               setup_.lines.position[reference];
        float* out = per_norm_.data();
        for (const Block& block : blocks_) {
            // The floor keeps the far tail of a line from passing for the line.
            const float whole = float(channel / block.width) /
                                float(std::pow(setup_.lines.channel_width[reference], 2));
            for (const Template& shape : block.templates) {
                const Floats norm =
                    correlate<true>(shape, spectrum_.weight()) * load(shape.kept.data());
                store(out, 1 / square_root(norm + 1e-5f * whole));
                out += float_lanes;
            }
        }
    }

    // The top of a parabola through a grid point and its two neighbours in velocity.
    double summit(std::size_t at) const {
        if (at == 0 || at + 1 == gain_.size()) return rapidity_[at];
        const double step = rapidity_[at + 1] - rapidity_[at];
        const double bend = 2 * gain_[at] - gain_[at - 1] - gain_[at + 1];
        const bool inside = step > 0 && rapidity_[at - 1] < rapidity_[at] && bend > 0;
        return rapidity_[at] + (inside ? step * (gain_[at + 1] - gain_[at - 1]) / (2 * bend) : 0);
    }

    const FitSetup& setup_;
    const Layout& layout_;
    const KinematicSpace& space_;
    const Spectrum& spectrum_;
    const int groups_;
    std::vector<Block> blocks_;
    std::vector<double> spreads_;
    std::vector<float> rapidity_, share_, gain_, distinct_;  // by block, then lane
    std::vector<float> per_norm_, product_;                  // by block, group and lane
    long weight_version_ = -1;
    Columns scratch_;
};
