"""Seeded SITELLE spectra of known truth, made with the reference formulas."""

from dataclasses import dataclass

import astropy.units as u
import numpy as np
import reference
from astropy.nddata import StdDevUncertainty
from numpy.testing import assert_array_equal
from specutils import Spectrum

from ifuml.instruments import Sitelle

FLUX = u.erg / u.s / u.cm**2
DENSITY = FLUX / u.AA
KM_S = u.km / u.s
SN3 = Sitelle("SN3", resolution=5000)


@dataclass
class Sample:
    """Spectra, and their truth by spectrum and component."""

    spectrum: Spectrum
    velocity: np.ndarray
    broadening: np.ndarray
    fluxes: dict
    noise: np.ndarray


def as_spectrum(values, instrument=SN3, **keywords):
    return Spectrum(
        flux=values << DENSITY,
        spectral_axis=instrument.spectral_axis,
        spectral_axis_index=values.ndim - 1,
        **keywords,
    )


def sn3_sample(
    size,
    *,
    components=1,
    seed=0,
    snr=(5, 30),
    velocity=(-500, 500),
    broadening=(5, 20),
    weaker=(1, 1),
    nii=(0.003, 1.0),
    correlated=False,
    instrument=SN3,
):
    """Lines whose Hα peaks at about 1e-17; further components are `weaker` by a factor."""
    rng, shape = np.random.default_rng(seed), (size, components)
    axis, width = instrument.spectral_axis.value, instrument.sinc_width.value
    velocity, broadening = rng.uniform(*velocity, shape), rng.uniform(*broadening, shape)
    peak = 1e-17 * np.where(np.arange(components), rng.uniform(*weaker, shape), 1)
    halpha = peak * reference.sincgauss_area(15237 * broadening / reference.C, width) * 0.4307
    nii = np.exp(rng.uniform(*np.log(nii), shape))
    sii = 0.3 * nii**0.7 * np.exp(rng.normal(0, 0.5, shape))
    ratios = {"Halpha": 1, "NII6583": nii, "SII6716": 0.565 * sii, "SII6731": 0.435 * sii}
    fluxes = {name: halpha * ratio for name, ratio in ratios.items()}
    lines = reference.sitelle_lines(axis, width, velocity, broadening, fluxes).sum(axis=1)
    noise = 1e-17 / rng.uniform(*snr, size)
    if correlated:
        draws = reference.sitelle_noise(rng, (size, axis.size), instrument.zpd_index)
    else:
        draws = rng.normal(size=(size, axis.size))
    spectrum = as_spectrum(lines + draws * noise[:, None], instrument)
    return Sample(spectrum, velocity, broadening, fluxes, noise)


def grating_spectrum(values, wavelength, sigma=None, **keywords):
    """A spectrum per Å, on wavelengths in Å."""
    if sigma is not None:
        keywords["uncertainty"] = StdDevUncertainty(np.broadcast_to(sigma, values.shape) << DENSITY)
    return Spectrum(
        flux=values << DENSITY,
        spectral_axis=wavelength * u.AA,
        spectral_axis_index=values.ndim - 1,
        **keywords,
    )


def velocity_bound(sample, instrument=SN3):
    """The Cramér-Rao bound on each single line's velocity, under white noise."""
    axis, width = instrument.spectral_axis.value, instrument.sinc_width.value
    ahead, behind = (
        reference.sitelle_lines(
            axis, width, sample.velocity + step, sample.broadening, sample.fluxes
        )[:, 0]
        for step in (0.5, -0.5)
    )
    return sample.noise / np.linalg.norm(ahead - behind, axis=1)


def assert_same_fit(first, second, rows=..., within=0.0):
    """Check that two results agree, to `within` times their errors."""
    assert_array_equal(first.n_components[rows], second.n_components[rows])
    pairs = [
        (first.velocity, second.velocity, first.velocity_error),
        (first.broadening, second.broadening, first.broadening_error),
        *((first.flux[line], second.flux[line], first.flux_error[line]) for line in first.flux),
    ]
    for one, other, error in pairs:
        assert_array_equal(np.isnan(one[rows]), np.isnan(other[rows]))
        assert not np.any(abs(one - other)[rows] > within * error[rows])
