"""One suite for every model. Spectra come from the reference formulas, never from the model."""

import copy
import pickle
from collections.abc import Callable
from dataclasses import dataclass

import astropy.units as u
import numpy as np
import pytest
import reference
from astropy.modeling import fitting
from astropy.modeling.models import Const1D, Gaussian1D
from astropy.nddata import StdDevUncertainty
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import least_squares
from scipy.stats import norm
from specutils import Spectrum
from specutils.fitting import fit_lines

from ifuml.instruments import Grating, Sitelle
from ifuml.lines import air_to_vacuum
from ifuml.models import EmissionLines, Sinc, SincGauss

DENSITY = u.erg / u.s / u.cm**2 / u.AA
KM_S = u.km / u.s
SN3 = Sitelle("SN3", resolution=5000)
WAVENUMBERS = SN3.spectral_axis[abs(SN3.spectral_axis.value - 15230) < 120]
NAMES = ["NII6548", "Halpha", "NII6583"]


@dataclass
class Case:
    """A model, with its parameters by index: `height` scales it, and `shift` moves it."""

    build: Callable
    formula: Callable
    axis: u.Quantity
    units: list
    truth: list
    start: list
    height: int
    shift: int

    @property
    def x(self):
        return self.axis.value

    @property
    def y(self):
        return self.formula(self.x, *self.truth)

    @property
    def brightness(self):
        """Which parameters scale with the data."""
        return np.array([u.erg in unit.bases for unit in self.units])

    def with_units(self, values):
        return self.build(*(value * unit for value, unit in zip(values, self.units, strict=True)))

    def noisy(self):
        sigma = self.y.max() / 30
        return self.y + np.random.default_rng(1).normal(0, sigma, self.x.size), sigma

    def name(self, index):
        return self.build(*self.truth).param_names[index]


def lines_case(instrument, axis, formula, width):
    def build(velocity, broadening, halpha, nii, **kwargs):
        flux = {"Halpha": halpha, "NII6583": nii}
        return EmissionLines(
            NAMES, instrument, velocity=velocity, broadening=broadening, flux=flux, **kwargs
        )

    def spectrum(x, velocity, broadening, halpha, nii):
        return formula(x, width, velocity, broadening, {"Halpha": halpha, "NII6583": nii})

    units = [KM_S, KM_S, DENSITY * u.AA, DENSITY * u.AA]
    return Case(build, spectrum, axis, units, [67.0, 24.0, 9.0, 4.0], [55.0, 30.0, 7.0, 5.0], 2, 0)


def in_vacuum(x, fwhm, velocity, broadening, fluxes):
    """Gaussian lines on an axis of vacuum wavelengths."""
    total = 0
    for name, flux in reference.with_doublets(fluxes).items():
        centre = float(air_to_vacuum(reference.AIR[name])) * reference.stretch(velocity)
        sigma = np.hypot(centre * broadening / reference.C, fwhm / np.sqrt(8 * np.log(2)))
        total = total + flux * norm.pdf(x, centre, sigma)
    return total


CASES = {
    "sincgauss": Case(
        SincGauss,
        lambda x, peak, mean, sigma, width: peak * reference.sincgauss(x - mean, sigma, width),
        WAVENUMBERS,
        [DENSITY, u.cm**-1, u.cm**-1, u.cm**-1],
        [5.0, 15237.0, 1.2, 2.5],
        [4.0, 15237.6, 1.5, 2.5],
        0,
        1,
    ),
    "sinc": Case(
        Sinc,
        lambda x, peak, mean, width: peak * np.sinc((x - mean) / width),
        WAVENUMBERS,
        [DENSITY, u.cm**-1, u.cm**-1],
        [5.0, 15237.0, 2.5],
        [4.0, 15237.6, 2.5],
        0,
        1,
    ),
    "sitelle": lines_case(SN3, WAVENUMBERS, reference.sitelle_lines, SN3.sinc_width.value),
    "grating": lines_case(
        Grating(fwhm=1.5 * u.AA, medium="vacuum"),
        np.arange(6530, 6610, 0.6) * u.AA,
        in_vacuum,
        1.5,
    ),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def fit(model, x, y, **kwargs):
    return fitting.TRFLSQFitter()(model, x, y, acc=1e-12, **kwargs)


def assert_recovered(found, truth):
    assert_allclose(found, truth, rtol=0, atol=1e-4)


def scipy_fit(residuals, start):
    """Return the best parameters and their errors, without astropy or the package."""
    best = least_squares(residuals, start, "3-point", x_scale="jac", xtol=1e-14, ftol=1e-14)
    return best.x, np.sqrt(np.diag(np.linalg.inv(best.jac.T @ best.jac)))


def test_values_match_the_reference(case):
    assert_allclose(case.build(*case.truth)(case.x), case.y, rtol=0, atol=1e-9)


def test_output_has_the_shape_of_the_input(case):
    model = case.build(*case.truth)
    assert model(case.x[50]) == pytest.approx(case.y[50], abs=1e-9)
    assert_allclose(model(case.x[:60].reshape(3, 20)), case.y[:60].reshape(3, 20), atol=1e-9)


@pytest.mark.parametrize("unit", [u.cm**-1, u.m**-1, u.AA, u.nm, u.Hz])
def test_input_in_any_spectral_unit(case, unit):
    values = case.with_units(case.truth)(case.axis.to(unit, u.spectral()))
    assert values.unit == DENSITY
    assert_allclose(values.value, case.y, rtol=0, atol=1e-9)


def test_input_of_another_kind_is_refused(case):
    with pytest.raises(u.UnitsError):
        case.with_units(case.truth)(case.x * u.kg)


def test_derivatives_match_differences_of_the_reference(case):
    derivatives = case.build(*case.truth).fit_deriv(case.x, *case.truth)
    for step, derivative in zip(1e-4 * np.eye(len(case.truth)), derivatives, strict=True):
        above, below = (case.formula(case.x, *(case.truth + side * step)) for side in (1, -1))
        assert_allclose(derivative, (above - below) / 2e-4, atol=1e-5 * abs(derivative).max())


@pytest.mark.filterwarnings("ignore:Using LMLSQFitter for models with bounds")
@pytest.mark.parametrize("fitter", ["TRF", "LM", "LevMar", "DogBox"])
@pytest.mark.parametrize("estimate_jacobian", [False, True])
def test_astropy_fitters(case, fitter, estimate_jacobian):
    fitter = getattr(fitting, f"{fitter}LSQFitter")()
    start = case.build(*case.start)
    found = fitter(start, case.x, case.y, acc=1e-12, estimate_jacobian=estimate_jacobian)
    assert_recovered(found.parameters, case.truth)


@pytest.mark.parametrize("unit", [u.cm**-1, u.nm, u.Hz])
@pytest.mark.parametrize("enabled", [[], u.spectral()], ids=["strict", "spectral"])
def test_fit_in_any_spectral_unit(case, unit, enabled):
    axis = case.axis.to(unit, u.spectral())
    with u.set_enabled_equivalencies(enabled):
        found = fit(case.with_units(case.start), axis, case.y * DENSITY)
    assert_recovered(found.parameters, case.truth)
    assert [getattr(found, name).unit for name in found.param_names] == case.units


def test_plain_start_takes_the_units_of_the_data(case):
    found = fit(case.build(*case.start), case.axis, case.y * DENSITY)
    assert [getattr(found, name).unit for name in found.param_names] == case.units
    assert_allclose(found(case.axis).to_value(DENSITY), case.y, atol=1e-6)


@pytest.mark.parametrize("enabled", [[], u.spectral()], ids=["strict", "spectral"])
def test_axis_that_astropy_leaves_unconverted_is_refused(case, enabled):
    start = Const1D(0 * DENSITY) + case.with_units(case.start)
    axis = case.axis.to(u.THz, u.spectral())
    with u.set_enabled_equivalencies(enabled), pytest.raises(u.UnitsError, match="first term"):
        fit(start, axis, case.y * DENSITY)


def test_fixed_parameter(case):
    name = case.name(case.shift)
    found = fit(case.build(*case.start, fixed={name: True}), case.x, case.y)
    assert found.parameters[case.shift] == case.start[case.shift]
    assert found.parameters[case.height] != case.start[case.height]


@pytest.mark.parametrize("fitter", [fitting.TRFLSQFitter, fitting.DogBoxLSQFitter])
def test_bounded_parameter(case, fitter):
    name, most = case.name(case.height), 0.9 * case.truth[case.height]
    found = fitter()(case.build(*case.start, bounds={name: (0, most)}), case.x, case.y, acc=1e-12)
    assert found.parameters[case.height] == pytest.approx(most)


def test_sum_with_a_continuum(case):
    start = case.with_units(case.start) + Const1D(0 * DENSITY)
    assert start.fit_deriv is not None
    found = fit(start, case.axis.to(u.nm, u.spectral()), (case.y + 0.7) * DENSITY)
    assert_recovered(found.parameters, [*case.truth, 0.7])


def test_product_with_a_transmission(case):
    start = case.with_units(case.start) * Const1D(0.5, fixed={"amplitude": True})
    found = fit(start, case.axis, 0.5 * case.y * DENSITY)
    assert_recovered(found.parameters[:-1], case.truth)


def test_two_components(case):
    offset = np.zeros(len(case.truth))
    offset[case.shift] = 10 * (case.truth[case.shift] - case.start[case.shift])
    start = case.build(*case.start) + case.build(*(case.start + offset))
    found = fit(start, case.x, case.y + case.formula(case.x, *(case.truth + offset)))
    assert_recovered(found.parameters, [*case.truth, *(case.truth + offset)])


@pytest.mark.parametrize("fitter", [fitting.TRFLSQFitter, fitting.LevMarLSQFitter])
@pytest.mark.parametrize("tie_on", ["this model", "another model"])
def test_tied_parameter_reaches_the_minimum(case, fitter, tie_on):
    """The data break the tie, so a Jacobian that ignores it has its zero elsewhere."""
    y, sigma = case.noisy()
    start = case.build(*case.start) + Const1D(0.1)
    height, options = getattr(start[0], case.name(case.height)), {}
    if tie_on == "this model":
        height.tied = lambda model: 50 * model.amplitude_1.value
        assert start.fit_deriv is None
    else:
        start.amplitude_1.tied = lambda model: model[0].parameters[case.height] / 50
        options = {"estimate_jacobian": True}
    found = fitter()(start, case.x, y, acc=1e-12, maxiter=1000, **options)

    free = ~np.array(list(start[0].fixed.values()))

    def residuals(values):
        parameters = np.array(case.truth)
        parameters[free] = values
        return (case.formula(case.x, *parameters) + parameters[case.height] / 50 - y) / sigma

    best, error = scipy_fit(residuals, np.array(case.truth)[free])
    assert_allclose((found[0].parameters[free] - best) / error, 0, atol=0.01)
    assert found.amplitude_1.value == pytest.approx(found.parameters[case.height] / 50)


def test_derivative_returns_when_a_tie_is_lifted(case):
    model = case.build(*case.truth, tied={case.name(case.height): lambda model: 1.0})
    assert model.fit_deriv is None
    assert (Gaussian1D() + (model + Const1D())).fit_deriv is None
    model.tied[case.name(case.height)] = False
    assert len(model.fit_deriv(case.x, *case.truth)) == len(case.truth)


@pytest.mark.parametrize("through", ["astropy", "specutils"])
def test_documented_recipe_for_faint_fluxes(case, through):
    """Parameters near 1e-17 reach the same minimum and errors as a scipy fit in scaled units."""
    y, sigma = case.noisy()
    flux, error = y * 1e-17 * DENSITY, np.full(y.size, sigma) * 1e-17 * DENSITY
    scale = np.where(case.brightness, 1e-17, 1)
    start = case.with_units(case.start * scale)

    unit = u.Unit(1e-17 * DENSITY)
    if through == "astropy":
        fitter = fitting.TRFLSQFitter(calc_uncertainties=True)
        found = fitter(start, case.axis, flux.to(unit), weights=1 / error.to_value(unit))
    else:
        spectrum = Spectrum(flux.to(unit), case.axis, uncertainty=StdDevUncertainty(error.to(unit)))
        found = fit_lines(spectrum, start, weights="unc")

    free = [index for index, fixed in enumerate(start.fixed.values()) if not fixed]
    best, best_error = scipy_fit(
        lambda values: (case.formula(case.x, *values, *case.truth[len(free) :]) - y) / sigma,
        case.truth[: len(free)],
    )
    for index in free:
        parameter = getattr(found, found.param_names[index])
        to_scaled = parameter.unit.to(case.units[index]) / scale[index]
        assert abs(parameter.value * to_scaled - best[index]) < 0.01 * best_error[index]
        assert parameter.std * to_scaled == pytest.approx(best_error[index], rel=0.01)


@pytest.mark.parametrize("unit", [u.cm**-1, u.nm])
def test_specutils_fit_lines(case, unit):
    spectrum = Spectrum(case.y * DENSITY, case.axis.to(unit, u.spectral()))
    found = fit_lines(spectrum, case.with_units(case.start), acc=1e-12)
    assert_recovered(found.parameters, case.truth)
    assert_allclose(found(spectrum.spectral_axis).to_value(DENSITY), case.y, atol=1e-6)


@pytest.mark.parametrize("continuum", [False, True])
def test_parallel_fit_dask(case, continuum):
    gain = np.array([[0.8, 1.0, 1.2], [1.4, np.nan, 0.9]])
    start = case.with_units(case.start)
    found = fitting.parallel_fit_dask(
        model=start + Const1D(0.1 * DENSITY) if continuum else start,
        fitter=fitting.TRFLSQFitter(),
        data=case.y[:, None, None] * gain * DENSITY,
        world=(case.axis.to(u.nm, u.spectral()),),
        fitting_axes=0,
        fitter_kwargs={"acc": 1e-12},
        scheduler="synchronous",
    )
    line = found[0] if continuum else found
    for index, name in enumerate(line.param_names):
        expected = case.truth[index] * (gain if case.brightness[index] else gain / gain)
        assert_recovered(getattr(line, name).quantity.to_value(case.units[index]), expected)
    for measure in (line.flux, line.fwhm):
        values = measure["NII6548"] if isinstance(measure, dict) else measure
        assert_array_equal(np.isnan(values), np.isnan(gain))


def test_model_set(case):
    models = case.build(*np.transpose([case.truth, case.start]), n_models=2)
    expected = [case.y, case.formula(case.x, *case.start)]
    assert_allclose(models(case.x, model_set_axis=False), expected, atol=1e-9)
    assert_allclose(models(np.array([case.x, case.x])), expected, atol=1e-9)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_copies_are_whole_and_independent(case, duplicate):
    model = case.with_units(case.truth)
    model.fixed[case.name(case.shift)] = True
    twin = duplicate(model + Const1D(0 * DENSITY))[0]
    assert (repr(twin), str(twin), twin.fixed) == (repr(model), str(model), model.fixed)
    assert_array_equal(twin(case.axis), model(case.axis))
    twin.parameters = case.start
    assert_array_equal(model.parameters, case.truth)


def test_instances_share_no_parameters(case):
    first, second = case.build(*case.truth), case.build(*case.start)
    second.fixed[case.name(case.height)] = True
    assert_array_equal(first.parameters, case.truth)
    assert not first.fixed[case.name(case.height)]
