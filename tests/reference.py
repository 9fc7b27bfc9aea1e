"""Slow formulas, written apart from the package, to test it against."""

import numpy as np
from scipy.special import erf, wofz

C = 299792.458
AIR = {
    "OII3726": 3726.032,
    "OII3729": 3728.815,
    "Hbeta": 4861.333,
    "OIII4959": 4958.911,
    "OIII5007": 5006.843,
    "NII6548": 6548.05,
    "Halpha": 6562.819,
    "NII6583": 6583.45,
    "SII6716": 6716.440,
    "SII6731": 6730.816,
}


def sincgauss(offset, sigma, width):
    """A sincgauss of unit peak, through the Faddeeva function."""
    a = np.pi * sigma / (np.sqrt(2) * width)
    b = offset / (np.sqrt(2) * sigma)
    return (np.exp(-(b**2)) - (np.exp(-(a**2) - 2j * a * b) * wofz(-b + 1j * a)).real) / erf(a)


def sincgauss_area(sigma, width):
    return np.sqrt(2 * np.pi) * sigma / erf(np.pi * sigma / (np.sqrt(2) * width))


def stretch(velocity):
    return np.sqrt((C + velocity) / (C - velocity))


def with_doublets(fluxes):
    tied = {"NII6583": ("NII6548", 2.948), "OIII5007": ("OIII4959", 2.98)}
    weak = {tied[name][0]: fluxes[name] / tied[name][1] for name in tied if name in fluxes}
    return weak | fluxes


def sitelle_lines(wavenumber, width, velocity, broadening, fluxes):
    """One component's flux density per Å. Parameters broadcast; channels come last."""
    velocity, broadening, width = (np.asarray(a)[..., None] for a in (velocity, broadening, width))
    total = 0
    for name, flux in with_doublets(fluxes).items():
        centre = 1e8 / AIR[name] / stretch(velocity)
        sigma = centre * broadening / C
        peak = np.asarray(flux)[..., None] * centre**2 / 1e8 / sincgauss_area(sigma, width)
        total = total + peak * sincgauss(wavenumber - centre, sigma, width)
    return total


def grating_lines(wavelength, fwhm, velocity, broadening, fluxes):
    """The same on an axis of air wavelengths, with a Gaussian line spread."""
    velocity, broadening = (np.asarray(a)[..., None] for a in (velocity, broadening))
    total = 0
    for name, flux in with_doublets(fluxes).items():
        centre = AIR[name] * stretch(velocity)
        sigma = np.hypot(centre * broadening / C, fwhm / np.sqrt(8 * np.log(2)))
        peak = np.asarray(flux)[..., None] / (np.sqrt(2 * np.pi) * sigma)
        total = total + peak * np.exp(-0.5 * ((wavelength - centre) / sigma) ** 2)
    return total


def sitelle_noise(rng, shape, zpd_index):
    """Noise of unit variance, as the transform of a noisy interferogram."""
    steps = shape[-1]
    step = np.arange(steps + 1)
    power = np.where(step < zpd_index, 0.5, 1.0) * (step < steps - zpd_index)
    white = np.fft.rfft(rng.normal(size=(*shape[:-1], 2 * steps)))
    return np.fft.irfft(white * np.sqrt(power / power.mean()))[..., :steps]
