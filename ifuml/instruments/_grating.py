"""Spectrographs with a Gaussian line spread."""

from collections.abc import Callable
from typing import TypeAlias

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike

from .._typing import FloatArray, Medium
from .._units import spectral_values_in, values_in
from ..errors import InputError
from ..lines import check_medium
from ._base import FWHM_PER_SIGMA, Instrument

Curve: TypeAlias = ArrayLike | u.Quantity | Callable[[u.Quantity], ArrayLike | u.Quantity]


class Grating(Instrument):
    """A spectrograph whose line spread is a Gaussian in wavelength.

    Give either `resolution` or `fwhm`, as measured on an unresolved line in the data. Each may be
    one value, a function of a wavelength `~astropy.units.Quantity`, or an array that goes with
    `wavelength`.

    Parameters
    ----------
    resolution : float, array or callable, optional
        The resolving power, wavelength over FWHM.
    fwhm : `~astropy.units.Quantity` or callable, optional
        The full width at half maximum, as a length.
    wavelength : `~astropy.units.Quantity`, optional
        Where an array of widths applies. It is interpolated linearly, and held beyond the ends.
    medium : {"air", "vacuum"}, optional
        The medium of the spectral axis. By default, what the data say.

    Examples
    --------
    >>> import astropy.units as u
    >>> Grating(resolution=2000, medium="vacuum")
    Grating(resolution=2000, medium='vacuum')
    >>> varying = Grating(fwhm=[3.0, 2.5] * u.AA, wavelength=[5000, 7000] * u.AA)
    """

    axis_unit = u.AA
    line_shape = "gaussian"

    def __init__(
        self,
        resolution: Curve | None = None,
        *,
        fwhm: Curve | None = None,
        wavelength: u.Quantity | None = None,
        medium: Medium | None = None,
    ) -> None:
        if (resolution is None) == (fwhm is None):
            raise InputError("give a grating either its resolution or its fwhm")
        if medium is not None:
            check_medium(medium)
        self.medium = medium
        self._name = "resolution" if fwhm is None else "fwhm"
        self._curve: Curve = resolution if fwhm is None else fwhm
        self._nodes = None if wavelength is None else spectral_values_in(wavelength, u.AA)
        if not callable(self._curve):
            expected = () if self._nodes is None else self._nodes.shape
            if self._checked(self._curve).shape != expected or len(expected) > 1:
                raise InputError(f"an array of {self._name} needs one wavelength for each value")

    def _checked(self, widths: ArrayLike | u.Quantity) -> FloatArray:
        if self._name == "fwhm":
            values = values_in(widths, u.AA, "fwhm")
        else:
            values = values_in(u.Quantity(widths), u.one, "resolution")
        if np.any(values <= 0):
            raise InputError(f"{self._name} must be positive; got {np.min(values):g}")
        return values

    def line_width(self, position: FloatArray) -> FloatArray:
        """Return the Gaussian sigma at wavelengths, all in Å."""
        values = self._checked(
            self._curve(position * u.AA) if callable(self._curve) else self._curve
        )
        if self._nodes is not None and not callable(self._curve):
            order = np.argsort(self._nodes)
            values = np.interp(position, self._nodes[order], values[order])
        fwhm = values if self._name == "fwhm" else position / values
        return np.broadcast_to(fwhm, np.shape(position)) / FWHM_PER_SIGMA

    def __repr__(self) -> str:
        constant = self._nodes is None and not callable(self._curve)
        width = self._curve if constant else "<varies with wavelength>"
        return f"Grating({self._name}={width}, medium={self.medium!r})"
