"""The single-precision fitter finds what a slow double-precision fit finds."""

import astropy.units as u
import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from simulated import KM_S, SN3, as_spectrum, grating_spectrum, sn3_sample

import ifuml
from ifuml.instruments import Grating
from ifuml.models import EmissionLines

pytestmark = pytest.mark.usefixtures("instruction_set")

FREE = ["Halpha", "NII6583", "SII6716", "SII6731"]


def table_of(result, row, suffix=""):
    """Velocity, broadening and fluxes, by component."""
    flux = getattr(result, "flux" + suffix)
    kinematics = [getattr(result, name + suffix)[row].value for name in ("velocity", "broadening")]
    return np.transpose([*kinematics, *(flux[name][row].value for name in FREE)])


def check_against_scipy(result, row, spectrum, lines, sigma):
    found, error = table_of(result, row), table_of(result, row, "_error")
    (window,) = result.spaxel_model(row, data=spectrum).windows
    band = result.spaxel_model(row, data=spectrum).spectral_axis.value
    axis = spectrum.spectral_axis.value
    values = spectrum.data[row]
    used = np.isin(axis, band[window]) & np.isfinite(values)
    powers = np.vander((axis[used] - axis[used].mean()) / np.ptp(axis[used]), 3)
    weight = 1 / np.broadcast_to(sigma, axis.shape)[used]

    def residual(steps):
        table = found + error * steps[:-3].reshape(found.shape)
        fluxes = dict(zip(FREE, table[:, 2:].T, strict=True))
        model = lines(axis[used], table[:, 0], table[:, 1], fluxes).sum(axis=0)
        return (values[used] - model - powers @ steps[-3:] / weight.mean()) * weight

    def jacobian(steps):
        shifts = 0.1 * np.eye(steps.size)
        return np.transpose([residual(steps + by) - residual(steps - by) for by in shifts]) / 0.2

    slow = least_squares(residual, np.full(found.size + 3, 0.3), jacobian, xtol=1e-10, ftol=1e-10)
    variance = 2 * slow.cost / (used.sum() - slow.x.size)
    slow_error = np.sqrt(np.diag(np.linalg.inv(slow.jac.T @ slow.jac)) * variance)
    assert_allclose(slow.x[:-3], 0, atol=0.03)
    assert_allclose(slow_error[:-3], 1, rtol=0.03)


@pytest.mark.parametrize(
    ("components", "snr", "broadening"),
    [(1, 60, (25, 40)), (1, 3000, (5, 20)), (1, 60, (100, 400)), (2, 300, (25, 60))],
)
def test_sitelle(components, snr, broadening):
    sample = sn3_sample(
        3, components=components, snr=(snr, snr), broadening=broadening, nii=(0.5, 1), seed=3
    )
    spectrum = as_spectrum(sample.spectrum.data + np.linspace(1e-17, 3e-17, SN3.steps))
    result = ifuml.fit(spectrum, SN3, components=components, correlated_noise=False)

    def lines(axis, *truth):
        return reference.sitelle_lines(axis, SN3.sinc_width.value, *truth)

    for row in range(3):
        check_against_scipy(result, row, spectrum, lines, sample.noise[row])


def test_grating_with_uneven_channels_errors_and_a_mask():
    rng = np.random.default_rng(4)
    wavelength = np.geomspace(6400, 6900, 520)
    fluxes = dict(zip(FREE, np.outer([100, 50, 30, 20], [1, 0.6]), strict=True))

    def lines(axis, *truth):
        return reference.grating_lines(axis, 2.4, *truth)

    clean = 5 + lines(wavelength, [-100, 180], [50, 90], fluxes).sum(axis=0)
    sigma = 0.03 * np.sqrt(clean) * rng.uniform(1, 3, clean.size)
    values = clean + sigma * rng.normal(size=(2, clean.size))
    values[rng.random(values.shape) < 0.1] = np.nan
    spectrum = grating_spectrum(values, wavelength, sigma)
    grating = Grating(fwhm=2.4 * u.AA, medium="air")
    result = ifuml.fit(spectrum, grating, components=2, correlated_noise=False)
    for row in range(2):
        check_against_scipy(result, row, spectrum, lines, sigma)


def test_noise_free_lines_are_recovered_exactly_and_not_split():
    sample = sn3_sample(40, snr=(1e12, 1e12), broadening=(5, 300), seed=5)
    result = ifuml.fit(sample.spectrum, SN3)
    assert np.all(result.n_components == 1)
    assert_allclose(result.velocity[:, 0].value, sample.velocity[:, 0], atol=0.005)
    assert_allclose(result.broadening[:, 0].value, sample.broadening[:, 0], atol=0.01)
    assert_allclose(result.flux["Halpha"][:, 0].value, sample.fluxes["Halpha"][:, 0], rtol=5e-5)


def test_results_are_the_parameters_of_the_astropy_model():
    spectrum = as_spectrum(sn3_sample(1, velocity=(2000, 2100), seed=6).spectrum.data[0])
    result = ifuml.fit(spectrum, SN3, components=1, redshift=0.005)
    model = EmissionLines(
        list(result.flux),
        SN3,
        velocity=result.velocity[0].to(KM_S),
        broadening=result.broadening[0],
        flux={name: result.flux[name][0] for name in FREE},
        redshift=0.005,
    )
    spaxel = result.spaxel_model(data=spectrum)
    assert_allclose(spaxel.components[0].value, model(spaxel.spectral_axis).value, atol=1e-26)
