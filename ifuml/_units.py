"""Checks that take units off arguments on the way in."""

from functools import cache

import astropy.units as u
import numpy as np

from ._typing import FloatArray
from .errors import InputError

WAVENUMBER = u.cm**-1
KM_S = u.km / u.s

_spectral = cache(u.spectral)


def values_in(quantity: u.Quantity, unit: u.UnitBase, name: str) -> FloatArray:
    """Return the finite values of the argument called `name`, in `unit`."""
    if np.isscalar(quantity):
        raise InputError(f"{name} needs a unit, such as {unit}; got {quantity!r}")
    try:
        values = np.asarray(u.Quantity(quantity).to_value(unit), dtype=float)
    except (u.UnitsError, TypeError):
        raise InputError(f"{name} must be in {unit} or an equivalent; got {quantity}") from None
    if not np.all(np.isfinite(values)):
        raise InputError(f"{name} must be finite; got {quantity}")
    return values


def positive_value_in(quantity: u.Quantity, unit: u.UnitBase, name: str) -> float:
    """Return the single positive value of the argument called `name`, in `unit`."""
    value = values_in(quantity, unit, name)
    if value.ndim or value <= 0:
        raise InputError(f"{name} must be one positive value; got {quantity}")
    return float(value)


def spectral_values_in(axis: u.Quantity, unit: u.UnitBase) -> FloatArray:
    """Convert wavelengths, frequencies or wavenumbers to plain numbers in `unit`."""
    equivalencies = [] if axis.unit.is_equivalent(unit) else _spectral()
    return np.asarray(axis.to_value(unit, equivalencies), dtype=float)
