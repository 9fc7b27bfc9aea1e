"""Relativistic Doppler shifts.

Shifts are handled as *rapidity*, ``c ln(λ_observed / λ_rest)`` in km/s. It equals the velocity
at low speed, and successive shifts add exactly.
"""

import numpy as np
from numpy.typing import ArrayLike

from ._typing import FloatArray

__all__ = [
    "SPEED_OF_LIGHT",
    "rapidity_of_redshift",
    "rapidity_of_velocity",
    "stretch",
    "velocity_of_rapidity",
    "velocity_per_rapidity",
]

SPEED_OF_LIGHT = 299792.458  # km/s


def rapidity_of_velocity(velocity: ArrayLike) -> FloatArray:
    """Return the rapidity of a relativistic velocity, both in km/s."""
    return np.asarray(SPEED_OF_LIGHT * np.arctanh(np.divide(velocity, SPEED_OF_LIGHT)))


def velocity_of_rapidity(rapidity: ArrayLike) -> FloatArray:
    """Return the relativistic velocity of a rapidity, both in km/s."""
    return np.asarray(SPEED_OF_LIGHT * np.tanh(np.divide(rapidity, SPEED_OF_LIGHT)))


def velocity_per_rapidity(velocity: ArrayLike) -> FloatArray:
    """Return the derivative of velocity with respect to rapidity, at a velocity in km/s."""
    return np.asarray(1 - np.square(np.divide(velocity, SPEED_OF_LIGHT)))


def rapidity_of_redshift(redshift: float) -> float:
    """Return the rapidity of a redshift, in km/s."""
    return float(SPEED_OF_LIGHT * np.log1p(redshift))


def stretch(rapidity: ArrayLike) -> FloatArray:
    """Return ``1 + z``, the factor by which a rapidity in km/s stretches wavelengths."""
    return np.asarray(np.exp(np.divide(rapidity, SPEED_OF_LIGHT)))
