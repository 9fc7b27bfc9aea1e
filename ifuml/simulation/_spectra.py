"""SITELLE spectra of given components, and SITELLE's noise."""

from collections.abc import Mapping

import numpy as np

from .. import _kernels
from .._typing import FloatArray
from ..doppler import rapidity_of_velocity, stretch
from ..instruments import Sitelle
from ..lines import LINES


def line_spectra(
    instrument: Sitelle,
    redshift: float,
    velocity: FloatArray,
    broadening: FloatArray,
    flux: Mapping[str, FloatArray],
) -> FloatArray:
    """Return flux densities per Å, of shape (spectra, channels).

    Parameters
    ----------
    instrument : `~ifuml.instruments.Sitelle`
    redshift : float
        The zero of velocity.
    velocity, broadening : ndarray, shape (spectra, components)
        In km/s.
    flux : mapping of str to ndarray
        Integrated fluxes of that shape, by built-in line. Lines tied to these are added.
    """
    lines = [line for line in LINES.values() if (line.tied_to or line.name) in flux]
    fluxes = np.stack([flux[line.tied_to or line.name] * line.ratio for line in lines], axis=-1)
    rest = np.array([line.rest_wavelength("vacuum") for line in lines])
    position = 1e8 / instrument.observed_wavelength(rest, np.asarray(1 + redshift))
    rapidity, axis = rapidity_of_velocity(velocity), instrument.spectral_axis.value
    area = fluxes * (position / stretch(rapidity)[..., None]) ** 2 / 1e8
    channel_width = np.full(len(lines), axis[1] - axis[0])
    return _kernels.synthesize(
        _kernels.LineSet(instrument.line_shape, -1, position, channel_width),
        axis,
        rapidity,
        broadening,
        area.reshape(len(area), -1),
        instrument.line_width(position)[None],
    )


def instrument_noise(instrument: Sitelle, spectra: int, rng: np.random.Generator) -> FloatArray:
    """Return noise of unit variance, correlated as the instrument's is."""
    steps, axis = instrument.steps, instrument.spectral_axis.value
    white = rng.normal(size=(spectra, steps))
    power = instrument.noise_spectrum(np.arange(steps // 2 + 1) / steps, axis[1] - axis[0])
    if power is None:
        return white
    return np.fft.irfft(np.fft.rfft(white) * np.sqrt(power / power.mean()), steps)
