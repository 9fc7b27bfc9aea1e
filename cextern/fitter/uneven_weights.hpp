// What LocalTransform misses where weights vary across a line, as photon noise and masks make them.
//
// It takes a change of the model to cost the sum of power |change|^2 over its terms. The true cost
// couples all terms. Their difference is a quadratic form, from which the changes that the
// component can make by itself are projected out.
#pragma once

#include "local_transform.hpp"

class UnevenWeights {
  public:
    static constexpr int terms = LocalTransform::terms, size = 2 * terms;  // real, then imaginary

    struct Form {
        const LocalTransform::Group* group;
        std::array<float, size * size> saving;  // half the excess of the even cost, as a triangle
    };

    UnevenWeights(const Layout& layout, const Spectrum& spectrum)
        : spectrum_(spectrum), slots_(layout.slots), basis_(size, layout.slots), products_(size) {
        for (int index = 0; index < size; ++index) columns_.push_back(basis_[index]);
    }

    void compute(const LocalTransform& local) {
        forms.clear();
        for (const auto& group : local.groups) {
            if (!group.is_uneven || group.flux < 3 * group.error) continue;
            std::fill(basis_[0], basis_[size - 1] + slots_, 0.0f);
            local.draw_terms(group, basis_);
            for (int index = 0; index < size; ++index) spectrum_.prepare(basis_[index]);
            products_.compute(columns_, 0, size, slots_);
            const int freedoms = &group == &local.lead() ? 3 : 1;
            project(local, freedoms, true_,
                    [&](int row, int column) { return products_(row, column); });
            project(local, freedoms, even_, [&](int row, int column) {
                return row == column ? group.power[row % terms] : 0.0;
            });
            Form& form = forms.emplace_back(Form{&group, {}});
            for (int row = 0; row < size; ++row) {
                for (int column = 0; column <= row; ++column) {
                    form.saving[row * size + column] =
                        float(even_(row, column) - true_(row, column)) / (row == column ? 2 : 1);
                }
            }
        }
    }

    // The gain in log-likelihood to add for a change of the model.
    static Floats saving(const Form& form, const Floats* change) {
        Floats total{};
#pragma GCC unroll 20
        for (int row = 0; row < size; ++row) {
            Floats sum{};
#pragma GCC unroll 20
            for (int column = 0; column <= row; ++column)
                sum += form.saving[row * size + column] * change[column];
            total += sum * change[row];
        }
        return total;
    }

    std::vector<Form> forms;  // of the groups that need one

  private:
    // Frees the component's flux and then, with three freedoms, its offset and variance.
    template <class Cost>
    static void project(const LocalTransform& local, int freedoms, SymmetricMatrix& out,
                        Cost&& cost) {
        out.reset(size + freedoms);
        for (int row = 0; row < size; ++row) {
            for (int column = 0; column <= row; ++column) out.set(row, column, cost(row, column));
        }
        for (int freedom = 0; freedom < freedoms; ++freedom) {
            const int first = freedom == 1 ? terms : 0;
            std::array<double, terms> tangent;
            for (int term = 0; term < terms; ++term) {
                tangent[term] = local.base_shape[term];
                for (int power = 0; power < freedom; ++power)
                    tangent[term] *= local.frequency(term);
            }
            for (int row = 0; row <= size + freedom; ++row) {
                double sum = 0;
                for (int term = 0; term < terms; ++term)
                    sum += out(row, first + term) * tangent[term];
                out.set(size + freedom, row, sum);
            }
        }
        for (int index = size; index < size + freedoms; ++index) {
            if (out(index, index) > 0) out.sweep(index);
        }
    }

    const Spectrum& spectrum_;
    const int slots_;
    Columns basis_;
    std::vector<const float*> columns_;
    DotProducts products_;
    SymmetricMatrix true_, even_;
};
