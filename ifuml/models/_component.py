"""Lines that move and broaden together, as an instrument sees them, in plain numbers."""

from collections.abc import Sequence

import astropy.units as u
import numpy as np

from .._kernels import sincgauss, sincgauss_derivatives
from .._typing import FloatArray
from ..doppler import (
    SPEED_OF_LIGHT,
    rapidity_of_redshift,
    rapidity_of_velocity,
    stretch,
    velocity_per_rapidity,
)
from ..instruments import Instrument
from ..lines import Line, tie_groups
from ._measures import area, full_width, log_area_slope

_RAPIDITY_STEP = 1.0  # km/s
_SLOW = 10.0  # km/s
_SPECTRAL = u.spectral()


class Component:
    """The spectrum, per Å, of one velocity component.

    Every line is a sincgauss; behind a Gaussian instrument its sinc has no width. Velocity and
    broadening are in km/s, and broadcast with the fluxes and the axis.
    """

    def __init__(self, lines: Sequence[Line], instrument: Instrument, redshift: float) -> None:
        self.lines = tuple(lines)
        self.instrument = instrument
        self.redshift = redshift
        self.free, self.group, self.ratio = tie_groups(lines)
        self._vacuum_rest = np.array([line.rest_wavelength("vacuum") for line in lines])
        #: Where the lines fall on the axis at zero velocity.
        self.positions, _ = self._place(np.array(0.0))
        # Positions go as this power of 1 + z: 1 or -1, but for the dispersion of air.
        slow, _ = self._place(np.array(_SLOW))
        self._power = np.log(slow / self.positions) * SPEED_OF_LIGHT / _SLOW

    def spectrum(
        self,
        x: FloatArray,
        velocity: FloatArray,
        broadening: FloatArray,
        fluxes: Sequence[FloatArray],
    ) -> FloatArray:
        """Return the sum of the lines, given the flux of each free one."""
        peaks = self._peaks(rapidity_of_velocity(velocity), broadening)
        lines = (
            sincgauss(x - rest, fluxes[group] * height, *shape)
            for group, rest, (height, *shape) in zip(self.group, self.positions, peaks, strict=True)
        )
        return np.asarray(sum(lines))

    def derivatives(
        self,
        x: FloatArray,
        velocity: FloatArray,
        broadening: FloatArray,
        fluxes: Sequence[FloatArray],
    ) -> list[FloatArray]:
        """Return the derivatives of `spectrum` by velocity, broadening and each free flux."""
        rapidity = rapidity_of_velocity(velocity)
        peaks = self._peaks(rapidity, broadening)
        # An instrument's widths are any function of position, so these slopes are differences.
        # Peak parameters bend on the scale of the speed of light, which leaves ten digits.
        above, below = (
            self._peaks(rapidity + step, broadening) for step in (_RAPIDITY_STEP, -_RAPIDITY_STEP)
        )
        per_velocity = (above - below) / (2 * _RAPIDITY_STEP * velocity_per_rapidity(velocity))

        shape = np.broadcast_shapes(*map(np.shape, (x, velocity, broadening, *fluxes)))
        by_velocity, by_broadening, *by_flux = (np.zeros(shape) for _ in range(2 + len(fluxes)))
        lines = zip(self.group, self.positions, peaks, per_velocity, strict=True)
        for group, rest, peak, slopes in lines:
            height, shift, stddev, sinc_width = peak
            by_peak = sincgauss_derivatives(x - rest, *peak)
            line = height * by_peak[0]
            at_fixed_flux = by_peak[2] - line * log_area_slope(stddev, sinc_width)
            by_flux[group] += line
            by_velocity += fluxes[group] * sum(map(np.multiply, by_peak, slopes))
            by_broadening += (
                fluxes[group] * at_fixed_flux * self._stddev_slope(rest + shift, stddev, broadening)
            )
        return [by_velocity, by_broadening, *by_flux]

    def full_widths(self, velocity: FloatArray, broadening: FloatArray) -> FloatArray:
        """Return the observed FWHM of each line, along the first axis."""
        peaks = self._peaks(rapidity_of_velocity(velocity), broadening)
        return full_width(peaks[:, 2], peaks[:, 3])

    def _place(self, rapidity: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return where the lines fall on the axis, and their wavelengths in Å."""
        factor = stretch(rapidity + rapidity_of_redshift(self.redshift))
        wavelength = self.instrument.observed_wavelength(self._vacuum_rest, factor)
        return u.AA.to(self.instrument.axis_unit, wavelength, _SPECTRAL), wavelength

    def _peaks(self, rapidity: FloatArray, broadening: FloatArray) -> FloatArray:
        """Return the height per unit of free flux, shift, stddev and sinc width of each line.

        Shifts are from `positions`. The axes are the lines, those four, and the arguments' own.
        """
        rapidity = np.asarray(rapidity)[..., None]
        mean, wavelength = self._place(rapidity)
        # Fitters step by 1e-8 of a velocity: for a small one, less than the rounding of `mean`.
        small_shift = self.positions * np.expm1(self._power * rapidity / SPEED_OF_LIGHT)
        shift = np.where(np.abs(rapidity) < _SLOW, small_shift, mean - self.positions)
        # The failed spectra of a parallel fit have NaN parameters, which instruments refuse.
        known = np.where(np.isfinite(mean), mean, self.positions)
        width = self.instrument.line_width(known.ravel()).reshape(mean.shape)
        stddev = mean * np.asarray(broadening)[..., None] / SPEED_OF_LIGHT
        if self.instrument.line_shape == "gaussian":
            stddev, width = np.hypot(stddev, width), np.zeros_like(width)
        # Whether the axis goes as λ or as 1/λ, one Å spans mean / λ of it.
        height = np.array(self.ratio) * mean / wavelength / area(stddev, width)
        return np.moveaxis(np.stack(np.broadcast_arrays(height, shift, stddev, width)), -1, 0)

    def _stddev_slope(
        self, mean: FloatArray, stddev: FloatArray, broadening: FloatArray
    ) -> FloatArray:
        """Return the derivative of a line's stddev by the broadening."""
        slope = mean / SPEED_OF_LIGHT
        return slope if self.instrument.line_shape == "sinc" else slope**2 * broadening / stddev
