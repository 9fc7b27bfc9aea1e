"""The area and width of a sincgauss of unit peak, down to a pure sinc or a pure Gaussian."""

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import erf, gammainc

from .._kernels import sincgauss
from .._typing import FloatArray

_PURE_SINC = 1e-9  # below this ratio of widths, the Gaussian changes no float64 digit


def _breadth(stddev: FloatArray, sinc_width: FloatArray) -> FloatArray:
    """Return ``π stddev / (√2 sinc_width)``: zero for a sinc, and infinite for a Gaussian."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(stddev == 0, 0.0, np.abs(np.pi * stddev / (np.sqrt(2) * sinc_width)))


def area(stddev: FloatArray, sinc_width: FloatArray) -> FloatArray:
    """Return the integral over the axis."""
    breadth = _breadth(stddev, sinc_width)
    broadened = np.sqrt(2 * np.pi) * stddev / erf(np.maximum(breadth, _PURE_SINC))
    return np.abs(np.where(breadth < _PURE_SINC, sinc_width, broadened))


def log_area_slope(stddev: FloatArray, sinc_width: FloatArray) -> FloatArray:
    """Return the derivative of the logarithm of `area` by `stddev`."""
    breadth = _breadth(stddev, sinc_width)
    # The incomplete gamma function is erf(a) - 2a exp(-a²) / √π, without the cancellation.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        slope = gammainc(1.5, breadth**2) / (erf(breadth) * stddev)
    return np.where(breadth < 1e-100, 0.0, slope)


def full_width(stddev: FloatArray, sinc_width: FloatArray) -> FloatArray:
    """Return the full width at half maximum."""
    scale = np.abs(stddev) + np.abs(sinc_width)
    divisor = np.where(scale == 0, 1, scale)
    # No side lobe reaches half the peak, so the bracket holds one root.
    half = find_root(
        lambda offset, *widths: sincgauss(offset, 1, 0, *widths) - 0.5,
        (0.0, 2.0),
        args=(stddev / divisor, sinc_width / divisor),
    )
    return np.asarray(2 * half.x * scale)
