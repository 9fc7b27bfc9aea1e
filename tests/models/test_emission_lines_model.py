import pickle

import astropy.units as u
import numpy as np
import pytest
import reference
from astropy.modeling import fitting
from astropy.tests.helper import assert_quantity_allclose
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ifuml.errors import InputError
from ifuml.instruments import Grating, Muse, Sitelle
from ifuml.lines import Line
from ifuml.models import EmissionLines

KM_S = u.km / u.s
FLUX = u.erg / u.s / u.cm**2
SN3 = Sitelle("SN3", resolution=5000)
X = SN3.spectral_axis.value
NAMES = ["NII6548", "Halpha", "NII6583"]
INSTRUMENTS = [
    SN3,
    Sitelle("SN3", resolution=5000, apodization=1.5),
    Muse(),
    Grating(resolution=2000, medium="vacuum"),
]


def axis_of(instrument):
    return (np.linspace(6400, 6750, 3500) * u.AA).to_value(instrument.axis_unit, u.spectral())


@given(st.floats(-3000, 3000), st.floats(0.1, 1500))
def test_sitelle_lines_match_the_reference(velocity, broadening):
    flux = {"Halpha": 3.0, "NII6583": 1.0, "SII6716": 0.5}
    model = EmissionLines(
        [*NAMES, "SII6716"], SN3, velocity=velocity, broadening=broadening, flux=flux
    )
    expected = reference.sitelle_lines(X, SN3.sinc_width.value, velocity, broadening, flux)
    assert_allclose(model(X), expected, rtol=0, atol=1e-8 * expected.max())


@given(st.sampled_from(INSTRUMENTS), st.floats(-1000, 1000), st.floats(1, 1000))
def test_derivatives_match_differences(instrument, velocity, broadening):
    model, x = EmissionLines(NAMES, instrument, redshift=0.002), axis_of(instrument)
    values = np.array([velocity, broadening, 3, 1])
    for step, derivative in zip(0.01 * np.eye(4), model.fit_deriv(x, *values), strict=True):
        change = model.evaluate(x, *(values + step)) - model.evaluate(x, *(values - step))
        assert_allclose(derivative, change / 0.02, rtol=0, atol=1e-6 * abs(derivative).max())


@pytest.mark.parametrize("instrument", INSTRUMENTS, ids=repr)
def test_flux_is_the_integral_over_wavelength(instrument):
    model = EmissionLines("Halpha", instrument, broadening=150 * KM_S, flux=3e-17 * FLUX)
    wavelength = np.linspace(6500, 6630, 2000) * u.AA
    assert_quantity_allclose(np.trapezoid(model(wavelength), wavelength), 3e-17 * FLUX, rtol=1e-5)


@pytest.mark.parametrize(
    ("weak", "strong", "ratio"), [("NII6548", "NII6583", 2.948), ("OIII4959", "OIII5007", 2.98)]
)
def test_doublets_are_tied_by_flux(weak, strong, ratio):
    model = EmissionLines([weak, strong], Grating(resolution=2000, medium="air"), flux=6.0)
    assert model.param_names == ("velocity", "broadening", f"flux_{strong}")
    assert model.flux == pytest.approx({weak: 6 / ratio, strong: 6})
    for name in (weak, strong):
        x = reference.AIR[name] + np.linspace(-12, 12, 500)
        assert np.trapezoid(model(x), x) == pytest.approx(model.flux[name])


@pytest.mark.parametrize("instrument", INSTRUMENTS, ids=repr)
def test_fwhm_is_that_of_the_observed_line(instrument):
    model = EmissionLines("Halpha", instrument, velocity=300, broadening=40)
    x = (np.linspace(6555, 6585, 60_000) * u.AA).to(instrument.axis_unit, u.spectral())
    y = model(x)
    assert_quantity_allclose(model.fwhm["Halpha"], np.ptp(x[y > y.max() / 2]), rtol=1e-3)


@pytest.mark.parametrize(("medium", "rest"), [("air", 6562.819), ("vacuum", 6564.632)])
def test_lines_fall_in_the_medium_of_the_axis(medium, rest):
    x = np.linspace(6550, 6580, 3000)
    y = EmissionLines("Halpha", Grating(resolution=2000, medium=medium))(x)
    assert np.average(x, weights=y) == pytest.approx(rest, abs=1e-3)


def test_velocity_is_relative_to_the_redshift():
    model = EmissionLines("Halpha", SN3, velocity=500, redshift=0.03)
    squared = (1.03 * reference.stretch(500)) ** 2
    total = reference.C * (squared - 1) / (squared + 1)
    expected = reference.sitelle_lines(X, SN3.sinc_width.value, total, 20, {"Halpha": 1})
    assert_allclose(model(X), expected, atol=1e-8)


def test_zero_broadening_is_a_sinc():
    centre, width = 1e8 / reference.AIR["Halpha"], SN3.sinc_width.value
    expected = centre**2 / 1e8 / width * np.sinc((X - centre) / width)
    start = EmissionLines("Halpha", SN3, velocity=9, broadening=0, fixed={"broadening": True})
    assert_allclose(fitting.TRFLSQFitter()(start, X, expected).parameters, [0, 0, 1], atol=1e-5)


@pytest.mark.parametrize("fitter", [fitting.DogBoxLSQFitter, fitting.LevMarLSQFitter])
def test_fit_leaves_the_bound_of_broadening(fitter):
    y = reference.sitelle_lines(X, SN3.sinc_width.value, 0, 25, {"Halpha": 50})
    start = EmissionLines("Halpha", SN3, broadening=EmissionLines.broadening.min, flux=50)
    assert fitter()(start, X, y).broadening.value == pytest.approx(25)


@pytest.mark.parametrize("instrument", INSTRUMENTS, ids=repr)
@pytest.mark.parametrize("velocity", [-0.003, 0.02, 9.999, -12])
def test_errors_from_differences_hold_near_zero_velocity(instrument, velocity):
    """Fitters step by 1e-8 of a value, which here is less than the rounding of a position."""
    model, x = EmissionLines(NAMES, instrument, velocity=velocity), axis_of(instrument)
    fitter = fitting.TRFLSQFitter(calc_uncertainties=True)
    analytic, estimated = (
        fitter(model, x, model(x), weights=np.ones(x.size), estimate_jacobian=estimate)
        for estimate in (False, True)
    )
    assert estimated.velocity.std == pytest.approx(analytic.velocity.std, rel=0.01)


def test_derivatives_are_taken_within_the_bounds():
    model = EmissionLines("Halpha", SN3, bounds={"velocity": (-10, 10)})
    assert_allclose(model.fit_deriv(X, 30.0, -5.0, 1.0), model.fit_deriv(X, 10.0, 0.0, 1.0))


def test_user_lines_survive_pickling():
    lines = [
        Line("first", 660 * u.nm),
        Line("second", 6650 * u.AA, tied_to="first", ratio=0.25),
        "Halpha",
    ]
    flux = {"Halpha": 1.0, "first": 8.0}
    model = pickle.loads(pickle.dumps(EmissionLines(lines, Muse(), flux=flux)))
    assert model.param_names[2:] == ("flux_first", "flux_Halpha")
    x = np.linspace(6630, 6670, 500)
    assert np.trapezoid(model.copy()(x), x) == pytest.approx(2)


def test_parameters_in_other_units():
    flux = {"Halpha": 3 * FLUX, "NII6583": 1e-3 * u.W / u.m**2}
    model = EmissionLines(NAMES, SN3, velocity=5e4 * u.m / u.s, flux=flux)
    same = EmissionLines(NAMES, SN3, velocity=50, flux={"Halpha": 3, "NII6583": 1})
    assert_quantity_allclose(model(X), same(X) * FLUX / u.AA, atol=1e-12 * FLUX / u.AA)


def test_fit_of_a_spectrum_per_nanometre():
    y = reference.sitelle_lines(X, SN3.sinc_width.value, 10, 25, {"Halpha": 5}) * FLUX / u.AA
    start = EmissionLines("Halpha", SN3, flux=3 * FLUX)
    found = fitting.TRFLSQFitter()(start, SN3.spectral_axis, y.to(FLUX / u.nm))
    assert_quantity_allclose(found.flux["Halpha"], 5 * FLUX, rtol=1e-6)


@pytest.mark.parametrize("unit", [u.mJy, u.MJy / u.sr, FLUX / u.Hz])
def test_spectrum_per_frequency_is_refused(unit):
    with pytest.raises(u.UnitsError, match="per unit wavelength"):
        fitting.TRFLSQFitter()(EmissionLines(NAMES, SN3), X, np.ones(X.size) * unit)


def test_plain_axis_in_the_wrong_unit_is_refused():
    with pytest.raises(InputError, match="no line is near the axis"):
        fitting.TRFLSQFitter()(EmissionLines(NAMES, SN3), 1e8 / X, np.ones(X.size))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"instrument": Grating(resolution=2000)}, "medium"),
        ({"instrument": "SN3"}, "instrument must be"),
        ({"lines": "Halfa"}, "unknown line"),
        ({"redshift": -1}, "redshift"),
        ({"redshift": np.nan}, "redshift"),
        ({"redshift": 300 * KM_S}, "redshift"),
        ({"flux": {"Halpha": 1}}, "exactly the untied lines"),
        ({"flux": dict.fromkeys(NAMES, 1)}, "exactly the untied lines"),
        ({"broadening": 0.5 * u.AA}, "km / s"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        EmissionLines(**{"lines": NAMES, "instrument": SN3} | arguments)
