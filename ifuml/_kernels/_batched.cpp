// Python bindings of the batched kernels. Each checks its arguments, then drops the GIL.
#include <limits>
#include <optional>

#include "_arguments.hpp"

namespace {

py::ssize_t most_rows(std::initializer_list<const Doubles*> arrays) {
    py::ssize_t rows = 1;
    for (const Doubles* array : arrays) {
        require(array->ndim() == 2, "every table must have two dimensions");
        if (array->shape(0) != 1) rows = array->shape(0);
    }
    return rows;
}

Doubles synthesize(const py::object& line_set, const Doubles& axis, const Doubles& rapidity,
                   const Doubles& broadening, const Doubles& area, const Doubles& width) {
    const ifuml::LineSet lines = line_set_of(line_set);
    require(axis.ndim() == 1, "axis must have one dimension");
    const py::ssize_t spectra = most_rows({&rapidity, &broadening, &area, &width});
    const py::ssize_t count = rapidity.shape(1), line_count = lines.position.size();
    const ifuml::Components components{spectra,
                                       int(count),
                                       rows_of(rapidity, spectra, count, "rapidity"),
                                       rows_of(broadening, spectra, count, "broadening"),
                                       rows_of(area, spectra, count * line_count, "area"),
                                       rows_of(width, spectra, line_count, "width")};
    Doubles out({spectra, axis.size()});
    {
        py::gil_scoped_release unlocked;
        ifuml::kernels().synthesize(lines, components, axis.data(), axis.size(),
                                    out.mutable_data());
    }
    return out;
}

Doubles log_likelihood(const Doubles& flux, const Doubles& sigma, const Doubles& model) {
    const py::ssize_t spectra = most_rows({&flux, &sigma, &model}), channels = flux.shape(1);
    const ifuml::Rows flux_rows = rows_of(flux, spectra, channels, "flux");
    const ifuml::Rows sigma_rows = rows_of(sigma, spectra, channels, "sigma");
    const ifuml::Rows model_rows = rows_of(model, spectra, channels, "model");
    Doubles out(spectra);
    {
        py::gil_scoped_release unlocked;
        ifuml::kernels().log_likelihood(flux_rows, sigma_rows, model_rows, spectra, channels,
                                        out.mutable_data());
    }
    return out;
}

// Adds an array to `outputs`, filled with NaN or, for integers, with zero.
template <class T>
T* add_output(py::dict& outputs, const char* name, const std::vector<py::ssize_t>& shape) {
    py::array_t<T> array(shape);
    std::fill_n(array.mutable_data(), array.size(), std::numeric_limits<T>::quiet_NaN());
    outputs[name] = array;
    return array.mutable_data();
}

py::dict fit(const py::object& fit_setup, const py::array& flux,
             const std::optional<py::array>& sigma, const Doubles& width, bool residuals) {
    const ifuml::SpectraView flux_view = view_of(flux, "flux");
    const ifuml::SpectraView sigma_view = sigma ? view_of(*sigma, "sigma") : ifuml::SpectraView{};
    const py::ssize_t spectra = flux.shape(0);
    require(!sigma || (sigma->shape(0) == spectra && sigma->shape(1) == flux.shape(1)),
            "sigma must have the shape of flux");
    const ifuml::FitSetup setup = fit_setup_of(fit_setup, flux.shape(1));
    const ifuml::Rows width_rows = rows_of(width, spectra, setup.width.size(), "width");

    const py::ssize_t count = setup.components, groups = setup.strength.size();
    const py::ssize_t channels = setup.channel.size();
    py::dict outputs;
    const ifuml::FitOutput output{
        add_output<std::int32_t>(outputs, "count", {spectra}),
        add_output<std::int32_t>(outputs, "flags", {spectra}),
        add_output<double>(outputs, "noise", {spectra}),
        add_output<double>(outputs, "continuum", {spectra}),
        add_output<double>(outputs, "log_evidence", {spectra, count + 1}),
        add_output<std::int32_t>(outputs, "component_flags", {spectra, count}),
        add_output<double>(outputs, "rapidity", {spectra, count}),
        add_output<double>(outputs, "rapidity_error", {spectra, count}),
        add_output<double>(outputs, "broadening", {spectra, count}),
        add_output<double>(outputs, "broadening_error", {spectra, count}),
        add_output<double>(outputs, "flux", {spectra, count, groups}),
        add_output<double>(outputs, "flux_error", {spectra, count, groups}),
        residuals ? add_output<double>(outputs, "residual", {spectra, channels}) : nullptr};
    {
        py::gil_scoped_release unlocked;
        ifuml::kernels().fit(setup, flux_view, sigma_view, width_rows, spectra, output);
    }
    return outputs;
}

}  // namespace

PYBIND11_MODULE(_batched, module) {
    using namespace py::literals;
    module.doc() = "The batched kernels of the core. _batched.pyi describes them.";
    module.def("instruction_sets", &ifuml::instruction_sets);
    module.def("instruction_set", [] { return ifuml::kernels().name; });
    module.def("use_instruction_set", &ifuml::use_instruction_set, "name"_a);
    module.def("synthesize", &synthesize, "lines"_a, "axis"_a, "rapidity"_a, "broadening"_a,
               "area"_a, "width"_a);
    module.def("log_likelihood", &log_likelihood, "flux"_a, "sigma"_a, "model"_a);
    module.def("fit", &fit, "setup"_a, "flux"_a, "sigma"_a, "width"_a, "residuals"_a = false);
    module.attr("MAX_COMPONENTS") = ifuml::max_components;
    module.attr("MAX_WHITENING_TAPS") = ifuml::max_whitening_taps;
    module.attr("FLAG_BITS") = py::dict(
        "NO_DATA"_a = int(ifuml::no_data), "FIT_FAILED"_a = int(ifuml::fit_failed),
        "NOT_CONVERGED"_a = int(ifuml::not_converged),
        "AMBIGUOUS_LINE"_a = int(ifuml::ambiguous_line),
        "VELOCITY_AT_LIMIT"_a = int(ifuml::velocity_at_limit),
        "BROADENING_AT_LIMIT"_a = int(ifuml::broadening_at_limit),
        "UNRESOLVED"_a = int(ifuml::unresolved), "NOT_SIGNIFICANT"_a = int(ifuml::not_significant),
        "LINE_NOT_COVERED"_a = int(ifuml::line_not_covered), "POOR_FIT"_a = int(ifuml::poor_fit));
}
