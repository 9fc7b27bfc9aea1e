"""Arguments of the batched kernels. ``cextern/ifuml.hpp`` explains each field."""

from dataclasses import dataclass
from typing import Literal

from .._typing import FloatArray, IndexArray


@dataclass(frozen=True, eq=False)
class LineSet:
    """Lines that move and broaden together."""

    shape: Literal["sinc", "gaussian", "binned_gaussian"]
    direction: int
    position: FloatArray
    channel_width: FloatArray


@dataclass(frozen=True, eq=False, kw_only=True)
class FitSetup:
    """All that the spectra of one fit have in common."""

    channel: IndexArray
    position: FloatArray
    window_end: IndexArray
    continuum_terms: int

    lines: LineSet
    width: FloatArray
    group: IndexArray
    ratio: FloatArray
    area_per_flux: FloatArray
    reference_line: int

    strength: FloatArray
    reference_shape: int
    median_snr: float
    rapidity: tuple[float, float]
    broadening: tuple[float, float]
    median_broadening: float

    whitening: FloatArray
    independent_share: float
    rescale_sigma: bool

    components: int
    choose_count: bool
