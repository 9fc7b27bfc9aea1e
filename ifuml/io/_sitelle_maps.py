"""The map of off-axis angle across a SITELLE field."""

import numpy as np

from .._typing import FloatArray
from ._sitelle_header import Q_RANGE


def q_map(stored: FloatArray, shape: tuple[int, ...], *, fill: bool) -> FloatArray | None:
    """Return 1 / cos(theta) for each pixel, or None if no stored value is possible.

    Parameters
    ----------
    stored : ndarray
        A map, in numpy order, that covers the field with pixels of any size.
    shape : tuple of int
        The field's shape.
    fill : bool
        Whether impossible values take that of the nearest good pixel; otherwise they are NaN.
    """
    bad = ~((stored >= Q_RANGE[0]) & (stored <= Q_RANGE[1]))
    if bad.all():
        return None
    q = np.where(bad, np.nan, stored)
    if fill and bad.any():
        from scipy.ndimage import distance_transform_edt  # slow to import, and seldom needed

        q = q[tuple(distance_transform_edt(bad, return_distances=False, return_indices=True))]
    for axis, size in enumerate(shape):
        q = _resized(q, axis, size)
    return q


def _resized(values: FloatArray, axis: int, size: int) -> FloatArray:
    """Interpolate linearly between the centres of pixels, and extrapolate beyond them."""
    count = values.shape[axis]
    if count in (1, size):
        return values.repeat(size // count, axis)
    from scipy.interpolate import make_interp_spline

    line = make_interp_spline(np.arange(count), values, k=1, axis=axis, check_finite=False)
    return np.asarray(line((np.arange(size) + 0.5) * count / size - 0.5))
