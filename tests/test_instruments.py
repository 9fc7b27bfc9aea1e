import pickle

import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

from ifuml.errors import InputError
from ifuml.instruments import FILTERS, Grating, Muse, Sitelle
from ifuml.lines import LINES

FWHM_PER_SIGMA = 2.354820045


def scan(steps, zpd_index, q=1.0374712062298759, **options):
    theta = np.arccos(1 / q) * u.rad
    step = 2943.025792 * u.nm
    return Sitelle("SN3", step=step, steps=steps, zpd_index=zpd_index, theta=theta, **options)


def test_axis_of_the_ngc6946_cube():
    axis = scan(320, 64, q=1.03735082042).spectral_axis.to_value("cm-1")
    assert_allclose(axis, 14099.1060729 + 5.50746330974 * np.arange(320), rtol=1e-10)


def test_axis_of_the_published_training_set():
    # Rhea et al. (2021) round the number of steps up.
    axis = Sitelle("SN3", steps=888, zpd_index=177, theta=11.96 * u.deg).spectral_axis.value
    assert_allclose(axis[[0, -1]], [13893.16, 15627.85], atol=0.01)


@pytest.mark.parametrize(("steps", "zpd", "resolution"), [(840, 168, 4733.5), (593, 215, 2662.6)])
def test_resolution_and_sampling_of_real_scans(steps, zpd, resolution):
    sitelle = scan(steps, zpd)
    assert_allclose(sitelle.resolution, resolution, atol=0.05)
    assert_allclose(sitelle.sinc_width / np.diff(sitelle.spectral_axis), steps / (steps - zpd))


def test_line_width_with_and_without_apodization():
    position = np.array([14800.0, 15200.0])
    assert_allclose(scan(840, 168).line_width(position) * 1.20671, 3.16509, rtol=1e-5)
    apodized = scan(840, 168, apodization=2)
    assert apodized.line_shape == "gaussian"
    assert_allclose(apodized.line_width(position) * FWHM_PER_SIGMA, 2 * 3.16509, rtol=1e-5)


@pytest.mark.parametrize("name", FILTERS)
@given(resolution=st.floats(500, 20_000))
def test_every_filter_has_its_resolution_and_holds_its_band(name, resolution):
    sitelle = Sitelle(name.lower(), resolution)
    axis = sitelle.spectral_axis.value
    assert_allclose(axis.mean() / (1.20671 * sitelle.sinc_width.value), resolution, rtol=2e-3)
    assert axis[0] < sitelle.band[0] < sitelle.band[1] < axis[-1]


@pytest.mark.parametrize("name", ["SN1", "SN2", "SN3", "SN4", "C1", "C2", "C3", "C4"])
def test_bands_are_where_the_filters_transmit(ifu_data, name):
    wavenumber, percent = np.genfromtxt(ifu_data / "filters" / f"{name}_filter.dat").T
    low, high = Sitelle(name, 3000).band
    inside = percent[(wavenumber > low) & (wavenumber < high)]
    assert np.median(inside) > 80
    assert inside.sum() > 0.8 * np.nansum(percent)


@pytest.mark.parametrize(
    ("steps", "zpd", "expected"),
    [(593, 215, [0.32, -0.40, -0.03, 0.26]), (840, 168, [0.13, -0.32, 0.07, -0.10])],
)
def test_noise_spectrum_gives_the_known_correlation(steps, zpd, expected):
    sitelle = scan(steps, zpd)
    frequency = np.linspace(0, 0.5, 20_001)
    power = sitelle.noise_spectrum(frequency, np.diff(sitelle.spectral_axis.value)[0])
    covariance = trapezoid(power * np.cos(2 * np.pi * np.arange(5)[:, None] * frequency))
    assert_allclose(covariance[1:] / covariance[0], expected, atol=0.006)


def test_muse_line_spread_at_halpha():
    assert_allclose(Muse().line_width(np.array([6563.0])) * FWHM_PER_SIGMA, 2.54, atol=0.005)


@pytest.mark.parametrize(
    ("grating", "expected"),
    [
        (Grating(2000), [2.5, 3, 4]),
        (Grating(fwhm=0.25 * u.nm), [2.5, 2.5, 2.5]),
        (Grating(fwhm=[2, 3] * u.AA, wavelength=[700, 500] * u.nm), [3, 2.5, 2]),
        (Grating(lambda wavelength: wavelength / (2 * u.AA)), [2, 2, 2]),
    ],
)
def test_grating_widths(grating, expected):
    assert_allclose(grating.line_width(np.array([5e3, 6e3, 8e3])) * FWHM_PER_SIGMA, expected)


def test_where_a_line_falls_in_each_medium():
    vacuum = np.array(LINES["Halpha"].rest_wavelength("vacuum"))
    at_rest, shifted = np.array(1.0), np.array(1.1)
    assert_allclose(Muse().observed_wavelength(vacuum, at_rest), 6562.819)
    assert_allclose(Muse("vacuum").observed_wavelength(vacuum, shifted), 1.1 * vacuum)
    assert_allclose(scan(840, 168).observed_wavelength(vacuum, shifted), 1.1 * 6562.819, 1e-9)


@pytest.mark.parametrize("instrument", [scan(840, 168), Muse(), Grating(2000, medium="air")])
def test_instruments_pickle(instrument):
    copy, position = pickle.loads(pickle.dumps(instrument)), np.array([7000.0])
    assert repr(copy) == repr(instrument)
    assert copy.line_width(position) == instrument.line_width(position)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Sitelle("V", 5000), "unknown SITELLE filter"),
        (lambda: Sitelle("SN3"), "either its resolution"),
        (lambda: Sitelle("SN3", 5000, steps=800), "either its resolution"),
        (lambda: Sitelle("SN3", np.nan), "resolution must be"),
        (lambda: Sitelle("SN3", steps=100, zpd_index=100), "zpd_index"),
        (lambda: Sitelle("SN3", 5000, theta=15), "theta needs a unit"),
        (lambda: Sitelle("SN3", 5000, step=3 * u.s), "step must be in"),
        (lambda: Grating(), "either"),
        (lambda: Grating(-1), "positive"),
        (lambda: Grating(fwhm=2.5), "needs a unit"),
        (lambda: Grating([1000, 2000]), "one wavelength for each"),
        (lambda: Grating(2000, medium="water"), "medium"),
    ],
)
def test_wrong_arguments(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
