"""Spectra of given components, and an instrument's noise."""

from collections.abc import Sequence

import numpy as np

from .. import _kernels
from .._typing import FloatArray
from ..doppler import rapidity_of_redshift, rapidity_of_velocity, stretch
from ..instruments import Instrument
from ..lines import Line, tie_groups


def line_spectra(
    instrument: Instrument,
    axis: FloatArray,
    lines: Sequence[Line],
    *,
    redshift: float,
    velocity: FloatArray,
    broadening: FloatArray,
    flux: FloatArray,
) -> FloatArray:
    """Return flux densities per Å, of shape (spectra, channels).

    Parameters
    ----------
    instrument : `~ifuml.instruments.Instrument`
    axis : ndarray
        Evenly spaced positions, in the instrument's axis unit.
    lines : sequence of `~ifuml.lines.Line`
    redshift : float
        The zero of velocity.
    velocity, broadening : ndarray, shape (spectra, components)
        In km/s.
    flux : ndarray, shape (spectra, components, lines that are not tied)
        Integrated fluxes.
    """
    _, group, ratio = tie_groups(lines)
    position = instrument.line_positions(lines, rapidity_of_redshift(redshift))
    rapidity, area = rapidity_of_velocity(velocity), flux[..., group] * ratio
    if instrument.direction < 0:
        area = area * (position / stretch(rapidity)[..., None]) ** 2 / 1e8
    width, channel = instrument.line_width(position), np.full(len(lines), axis[1] - axis[0])
    shape = _kernels.sampled_shape(instrument.line_shape, width, channel)
    return _kernels.synthesize(
        _kernels.LineSet(shape, instrument.direction, position, channel),
        axis,
        rapidity,
        broadening,
        area.reshape(len(area), -1),
        width[None],
    )


def instrument_noise(
    instrument: Instrument, axis: FloatArray, spectra: int, rng: np.random.Generator
) -> FloatArray:
    """Return noise of unit variance, correlated as the instrument's design implies."""
    white = rng.normal(size=(spectra, axis.size))
    power = instrument.noise_spectrum(np.arange(axis.size // 2 + 1) / axis.size, axis[1] - axis[0])
    if power is None:
        return white
    return np.fft.irfft(np.fft.rfft(white) * np.sqrt(power / power.mean()), axis.size)
