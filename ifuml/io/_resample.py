"""Band-limited resampling, for spectra whose lines are barely sampled."""

import numpy as np

from .._typing import FloatArray
from ._arrays import Rows

_OVERSAMPLING = 4


def resample(spectra: Rows, positions: FloatArray) -> Rows:
    """Return each row's band-limited interpolant at that row's positions, in channels.

    The result is NaN outside the channels, and throughout a row that is not all finite.
    """
    from scipy import fft, ndimage  # slow to import, and seldom needed

    count, channels = spectra.shape
    fine = _OVERSAMPLING * channels
    whole = np.isfinite(spectra).all(axis=1, keepdims=True)
    cosines = fft.dct(np.where(whole, spectra, 0), norm="forward")
    # Dividing by its response makes a cubic B-spline pass through the oversampled values.
    cosines /= (2 + np.cos(np.pi * np.arange(channels) / fine)) / 3
    coefficients = fft.idct(cosines, n=fine, norm="forward")
    inside = whole & (positions > -1e-6) & (positions < channels - 1 + 1e-6)
    index = (np.where(inside, positions, 0) + 0.5) * _OVERSAMPLING - 0.5
    index += fine * np.arange(count)[:, None]
    values = ndimage.map_coordinates(coefficients.ravel(), index[None], order=3, prefilter=False)
    return np.where(inside, values, np.nan)
