"""The model of one fitted spectrum, rebuilt from a result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from numpy.polynomial import Polynomial

from .._typing import FloatArray
from .._units import KM_S
from ..fitting import CONTINUUM_TERMS
from ..io import Block
from ._replay import replay

if TYPE_CHECKING:
    from ._result import FitResult


@dataclass(frozen=True, kw_only=True, eq=False)
class SpaxelModel:
    """A spectrum and its fit, over the instrument's band.

    Attributes
    ----------
    spectral_axis, flux : `~astropy.units.Quantity`
        The data, with NaN in channels that were masked.
    continuum : `~astropy.units.Quantity`
        NaN outside the `windows`.
    components : `~astropy.units.Quantity`
        Of shape (components, channels), without the continuum.
    windows : list of slice
        The runs of channels that were fitted.
    """

    spectral_axis: u.Quantity
    flux: u.Quantity
    continuum: u.Quantity
    components: u.Quantity
    windows: list[slice]

    @property
    def model(self) -> u.Quantity:
        """The continuum and all components."""
        return self.continuum + self.components.sum(axis=0)

    @property
    def residual(self) -> u.Quantity:
        """The data less the model."""
        return self.flux - self.model


def _usable_flux(block: Block) -> tuple[FloatArray, FloatArray]:
    """Return a block's one spectrum with NaN in unusable channels, and its weights."""
    flux = block.flux[0].astype(float)
    sigma = np.ones_like(flux) if block.sigma is None else block.sigma[0].astype(float)
    usable = np.isfinite(flux) & np.isfinite(sigma) & (sigma > 0)
    return np.where(usable, flux, np.nan), 1 / np.where(usable, sigma, np.inf)


def rebuild(result: "FitResult", index: tuple[int, ...], data: Any) -> SpaxelModel:
    """Return the model of the spectrum at `index`."""
    plan, block = replay(result, index, data)
    band = plan.band
    at = (*index, slice(max(result.n_components[index], 0)))
    components = plan.synthesize(
        block,
        result.velocity[at].to_value(KM_S),
        result.broadening[at].to_value(KM_S),
        np.stack([result.flux[line.name][at].to_value(plan.flux_unit) for line in plan.lines], -1),
    )
    flux, weight = _usable_flux(block)
    rest, continuum = flux - components.sum(axis=0), np.full(flux.size, np.nan)
    for window in plan.windows:
        kept = window.start + np.flatnonzero(weight[window])
        if kept.size > CONTINUUM_TERMS:
            curve = Polynomial.fit(
                band.position[kept], rest[kept], CONTINUUM_TERMS - 1, w=weight[kept]
            )
            continuum[window] = curve(band.position[window])
    unit = band.data.unit
    return SpaxelModel(
        spectral_axis=band.position << band.instrument.axis_unit,
        flux=flux << unit,
        continuum=continuum << unit,
        components=components << unit,
        windows=plan.windows,
    )
