import tracemalloc

import astropy.units as u
import numpy as np
import pytest
import reference
from astropy.modeling import fitting
from astropy.tests.helper import assert_quantity_allclose
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ifuml.models import Sinc, SincGauss

widths = st.floats(-2, 2).map(lambda exponent: 10**exponent)


@pytest.mark.parametrize(
    ("stddev", "expected"),
    [
        (0.1, [0.641121, 0.009971, -0.206149, 0.123368]),
        (0.4, [0.703444, 0.151157, -0.112239, 0.071958]),
        (1.0, [0.884209, 0.609122, 0.324596, 0.044823]),
    ],
)
def test_check_values_of_orbs_formula(stddev, expected):
    assert_allclose(SincGauss(1, 0, stddev, 1)([0.5, 1, 1.5, 2.5]), expected, rtol=0, atol=5e-7)


def test_only_the_sinc_width_is_fixed_by_default():
    for model in (SincGauss(), Sinc()):
        assert [name for name, fixed in model.fixed.items() if fixed] == ["sinc_width"]


@pytest.mark.parametrize(
    ("start", "truth"),
    [
        (SincGauss(1, 0.2, 0.8, 2.3), SincGauss(2, 0, 1, 2.5)),
        (Sinc(1, 0.2, 2.3), Sinc(2, 0, 2.5)),
    ],
)
def test_sinc_width_can_be_freed(start, truth):
    x = np.linspace(-30, 30, 61)
    start.sinc_width.fixed = False
    assert_allclose(
        fitting.TRFLSQFitter()(start, x, truth(x)).parameters, truth.parameters, atol=1e-6
    )


@given(widths, widths)
def test_fwhm_spans_half_the_peak(stddev, sinc_width):
    fwhm = SincGauss(3, 7, stddev, sinc_width).fwhm
    assert reference.sincgauss(fwhm / 2, stddev, sinc_width) == pytest.approx(0.5, abs=1e-10)


@given(widths, widths)
def test_flux_matches_the_reference(stddev, sinc_width):
    expected = 3 * reference.sincgauss_area(stddev, sinc_width)
    assert SincGauss(3, 7, stddev, sinc_width).flux == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("model", [SincGauss(2, 0.3, 0.7, 2.5), Sinc(2, 0.3, 2.5)])
def test_flux_is_the_integral(model):
    step = 0.5
    assert model(np.arange(-1e5, 1e5, step)).sum() * step == pytest.approx(model.flux, rel=1e-4)


def test_limits_of_a_sinc_and_a_gaussian():
    model = SincGauss(2, 0, stddev=[0, 1e-30, 1.5, 0], sinc_width=[2.5, 2.5, 0, 0])
    assert_allclose(model.flux, [5, 5, 3 * np.sqrt(2 * np.pi), 0])
    assert_allclose(model.fwhm, [2.5 * 1.20671, 2.5 * 1.20671, 1.5 * 2.35482, 0], rtol=1e-6)


def test_measures_have_units_whichever_the_widths_have():
    model = SincGauss([1, 2] * u.Jy, 15237 / u.cm, 60 / u.m, 0.25 / u.mm)
    bare = SincGauss(1, 15237, 0.6, 2.5)
    assert_quantity_allclose(model.flux, [1, 2] * u.Jy / u.cm * bare.flux)
    assert_quantity_allclose(model.fwhm, bare.fwhm / u.cm)
    assert_quantity_allclose(model(15238 / u.cm), [1, 2] * u.Jy * bare(15238))
    assert_quantity_allclose(Sinc(2, 15237 / u.cm, 2.5 / u.cm).flux, 5 / u.cm)


def test_documented_line_flux_on_a_wavenumber_axis():
    density = u.erg / u.s / u.cm**2 / u.AA
    line = SincGauss(2 * density, 15237 / u.cm, 8 / u.cm, 2.5 / u.cm)
    wavelength = np.linspace(6500, 6630, 2000) * u.AA
    integral = np.trapezoid(line(wavelength), wavelength)
    assert_quantity_allclose(line.flux / line.mean.quantity**2, integral, rtol=1e-5)


@pytest.mark.parametrize("stddev", [0.03 * u.nm, 0.6])
def test_width_of_another_kind_than_the_mean_is_refused(stddev):
    model = SincGauss(1, 15237 / u.cm, stddev, 2.5 / u.cm)
    x = np.linspace(15200, 15270, 30) / u.cm
    uses = (
        lambda: model(x),
        lambda: model.flux,
        lambda: model.fwhm,
        lambda: fitting.TRFLSQFitter()(model, x, np.ones(30)),
    )
    for use in uses:
        with u.set_enabled_equivalencies(u.spectral()), pytest.raises(u.UnitsError, match="stddev"):
            use()


def test_units_on_only_one_of_input_and_mean_are_refused():
    with pytest.raises(u.UnitsError):
        Sinc(1, 15237, 2.5)(656.3 * u.nm)
    with pytest.raises(u.UnitsError):
        Sinc(1, 15237 / u.cm, 2.5 / u.cm)(15237)


@pytest.mark.parametrize("fitter", [fitting.DogBoxLSQFitter, fitting.LevMarLSQFitter])
def test_fit_leaves_the_bound_of_stddev(fitter):
    x = np.linspace(-30, 30, 61)
    start = SincGauss(50, 0, SincGauss.stddev.min, 2.5)
    found = fitter()(start, x, 50 * reference.sincgauss(x, 0.8, 2.5))
    assert found.stddev.value == pytest.approx(0.8)


def test_methods_work_on_the_class():
    arguments = (np.linspace(-3, 3, 7), 2.0, 0.1, 0.6, 2.5)
    assert_allclose(2 * SincGauss.fit_deriv(*arguments)[0], SincGauss.evaluate(*arguments))


@pytest.mark.parametrize(("height", "length"), [(1, 1), (u.Jy, u.cm**-1)], ids=["plain", "units"])
def test_call_allocates_only_its_output(height, length):
    model = SincGauss(2 * height, 15237 * length, 0.6 * length, 2.5 * length)
    x = np.linspace(14000, 16000, 200_000) * length
    model(x[:1])
    tracemalloc.start()
    try:
        model(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert x.nbytes <= peak < 1.1 * x.nbytes
