"""SITELLE spectra: calibration, padding, and each pixel's own line width and axis."""

from dataclasses import dataclass

import numpy as np

from .._typing import FloatArray
from .._units import WAVENUMBER, spectral_values_in
from ..instruments import Sitelle
from ._arrays import ArrayData, Rows
from ._data import Block, Region
from ._resample import resample


@dataclass(kw_only=True, eq=False, repr=False)
class SitelleData(ArrayData):
    """SITELLE spectra in any layout.

    Attributes
    ----------
    scan : `~ifuml.instruments.Sitelle`
        The geometry of the common axis.
    factor : ndarray or float
        What the stored values are multiplied by, for all channels or for each.
    q_ratio : ndarray or None
        Each pixel's 1 / cos(theta) over that of `scan`. NaN only where an own axis is unknown.
    weight : ndarray or None
        What each pixel is multiplied by; NaN where it is masked.
    own_axes : bool
        Whether each pixel is stored on its own axis, `q_ratio` times the common one.
    """

    scan: Sitelle
    factor: FloatArray | float = 1.0
    q_ratio: FloatArray | None = None
    weight: FloatArray | None = None
    own_axes: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.medium = "air"
        self._factor = np.broadcast_to(self.factor, self.spectral_axis.shape).copy()
        self._wavenumbers = spectral_values_in(self.spectral_axis, WAVENUMBER)
        self._scan_axis = self.scan.spectral_axis.to_value(WAVENUMBER)

    def block(self, region: Region, channels: slice = slice(None)) -> Block:
        """Read a run of channels for the spaxels of a region."""
        stored = self.arrays.read(region, slice(None) if self.own_axes else channels)
        ratio = None if self.q_ratio is None else self.q_ratio[region].reshape(-1, 1)
        flux = stored.flux
        if self.own_axes and ratio is not None:
            first, second = self._scan_axis[:2]
            flux = resample(flux, (self._wavenumbers[channels] / ratio - first) / (second - first))
            ratio = np.nan_to_num(ratio, nan=1.0)
        factor = self._factor[channels].astype(flux.dtype)
        with np.errstate(invalid="ignore"):  # signalling NaNs, and infinities times zero
            flux = flux * factor
            if self.weight is not None:
                flux *= self.weight[region].reshape(-1, 1).astype(flux.dtype)
        self._blank_padding(flux, self._wavenumbers[channels], ratio)
        return Block(flux, None if stored.sigma is None else stored.sigma * factor, ratio)

    def _blank_padding(self, flux: Rows, wavenumbers: FloatArray, ratio: FloatArray | None) -> None:
        """Set to NaN the channels beyond a pixel's own range, which always spans the filter."""
        half_channel = (self._scan_axis[1] - self._scan_axis[0]) / 2
        for side, edge, end in zip((-1, 1), self.scan.band, self._scan_axis[[0, -1]], strict=True):
            outside = np.flatnonzero(side * (wavenumbers - edge) > 0)
            if outside.size:
                run = slice(outside[0], outside[-1] + 1)
                padding = flux[:, run] == 0
                if ratio is not None:
                    padding |= side * wavenumbers[run] > side * end * ratio + half_channel
                np.copyto(flux[:, run], np.nan, where=padding)
