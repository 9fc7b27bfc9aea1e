"""One line of a Fourier transform spectrometer, given by its peak."""

from collections.abc import Callable

import astropy.units as u
import numpy as np
from astropy.modeling import Parameter

from .. import _kernels
from .._typing import FloatArray
from .._units import spectral_values_in
from ._base import (
    WIDTH_BOUNDS,
    Constrained,
    SpectralModel,
    Units,
    Value,
    in_common_unit,
    off_zero,
    plain,
    unit_of,
    value_of,
    with_unit,
)
from ._measures import area, full_width

_AMPLITUDE = Parameter(default=1, description="Value at the peak")
_MEAN = Parameter(default=0, description="Position of the peak")
_SINC_WIDTH = Parameter(
    default=1,
    fixed=True,
    bounds=WIDTH_BOUNDS,
    description="Distance from the peak of the sinc to its first zero",
)


def _evaluate(shape: np.ufunc, x: Value, amplitude: Value, **on_axis: Value) -> Value:
    """Call a ufunc on plain numbers, in the unit of the mean."""
    parameters, unit = in_common_unit(**on_axis)
    if (unit is None) != (unit_of(x) is None):
        raise u.UnitsError("give units to both the input and the mean, or to neither")
    position = x if unit is None else spectral_values_in(x, unit)
    return with_unit(shape(position, plain(amplitude), *parameters), unit_of(amplitude))


class _SingleLine(SpectralModel):
    """A peak whose parameters, but for the amplitude, are all measured along the axis."""

    @property
    def axis_unit(self) -> u.UnitBase | None:
        """The unit of ``mean``."""
        return self.mean.unit

    @property
    def flux(self) -> Value:
        """The integral over the model's own axis, in the units of ``amplitude`` × ``mean``.

        For values per Å on an axis in cm⁻¹, the line's flux is this divided by ``mean`` squared.
        """
        return value_of(self.amplitude) * self._measure(area)

    @property
    def fwhm(self) -> Value:
        """The full width at half maximum, in the unit of ``mean``."""
        return self._measure(full_width)

    def _axis_parameters(self) -> dict[str, FloatArray]:
        """Return the mean and the widths, as plain numbers in `axis_unit`."""
        names = self.param_names[1:]
        values, _ = in_common_unit(**{name: value_of(getattr(self, name)) for name in names})
        return dict(zip(names, values, strict=True))

    def _measure(self, measure: Callable[[FloatArray, FloatArray], FloatArray]) -> Value:
        widths = self._axis_parameters()
        measured = measure(widths.get("stddev", np.zeros(())), widths["sinc_width"])
        return with_unit(measured[()], self.axis_unit)

    def _parameter_units_for_data_units(self, inputs_unit: Units, outputs_unit: Units) -> Units:
        axis = inputs_unit[self.inputs[0]]
        if self.axis_unit is not None and not self.axis_unit.is_equivalent(axis, None):
            raise self._wrong_axis(axis)
        on_axis = dict.fromkeys(self._axis_parameters(), axis)
        return {"amplitude": outputs_unit[self.outputs[0]], **on_axis}


class SincGauss(_SingleLine):
    """A sinc convolved with a Gaussian: a broadened line in a Fourier transform spectrometer.

    Parameters
    ----------
    amplitude : float or `~astropy.units.Quantity`
        The value at the peak.
    mean : float or `~astropy.units.Quantity`
        The position of the peak. Its unit sets the axis on which the line is symmetric.
    stddev : float or `~astropy.units.Quantity`
        The standard deviation of the Gaussian, along that axis.
    sinc_width : float or `~astropy.units.Quantity`
        The distance from the peak of the sinc to its first zero. Fixed by default.
    **kwargs
        Constraints and other arguments of `~astropy.modeling.Model`.

    Notes
    -----
    With ``a = π stddev / (√2 sinc_width)`` and ``b = (x - mean) / (√2 stddev)``, the model is
    ``amplitude exp(-b²) Re erf(a + ib) / erf(a)``.

    Examples
    --------
    >>> import astropy.units as u
    >>> line = SincGauss(1, mean=15237 / u.cm, stddev=1 / u.cm, sinc_width=2.5 / u.cm)
    >>> print(f"{line(15239.5 / u.cm):.6f}")
    0.151157
    """

    amplitude = _AMPLITUDE
    mean = _MEAN
    stddev = Parameter(default=1, bounds=WIDTH_BOUNDS, description="Sigma of the Gaussian")
    sinc_width = _SINC_WIDTH

    @staticmethod
    def evaluate(
        x: Value, amplitude: Value, mean: Value, stddev: Value, sinc_width: Value
    ) -> Value:
        """Return the model's values for the given parameters."""
        shape = _kernels.sincgauss
        return _evaluate(shape, x, amplitude, mean=mean, stddev=stddev, sinc_width=sinc_width)

    @Constrained
    @staticmethod
    def fit_deriv(
        x: FloatArray,
        amplitude: FloatArray,
        mean: FloatArray,
        stddev: FloatArray,
        sinc_width: FloatArray,
    ) -> list[FloatArray]:
        """Return the derivative by each parameter, from plain numbers."""
        stddev = off_zero(stddev, sinc_width)
        return list(_kernels.sincgauss_derivatives(x, amplitude, mean, stddev, sinc_width))


class Sinc(_SingleLine):
    """A sinc: an unresolved line in a Fourier transform spectrometer.

    Parameters
    ----------
    amplitude, mean, sinc_width : float or `~astropy.units.Quantity`
        As in `SincGauss`. ``sinc_width`` is fixed by default.
    **kwargs
        Constraints and other arguments of `~astropy.modeling.Model`.

    Notes
    -----
    With ``t = π (x - mean) / sinc_width``, the model is ``amplitude sin(t) / t``.

    Examples
    --------
    >>> print(f"{Sinc(amplitude=3, mean=15237, sinc_width=2.5).flux:.1f}")
    7.5
    """

    amplitude = _AMPLITUDE
    mean = _MEAN
    sinc_width = _SINC_WIDTH

    @staticmethod
    def evaluate(x: Value, amplitude: Value, mean: Value, sinc_width: Value) -> Value:
        """Return the model's values for the given parameters."""
        return _evaluate(_kernels.sinc, x, amplitude, mean=mean, sinc_width=sinc_width)

    @Constrained
    @staticmethod
    def fit_deriv(
        x: FloatArray, amplitude: FloatArray, mean: FloatArray, sinc_width: FloatArray
    ) -> list[FloatArray]:
        """Return the derivative by each parameter, from plain numbers."""
        return list(_kernels.sinc_derivatives(x, amplitude, mean, sinc_width))
