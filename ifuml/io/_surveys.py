"""Recognition of grating instruments, and of the frame of rest, from what data say."""

from collections.abc import Collection
from dataclasses import dataclass

import astropy.units as u
import numpy as np

from .._typing import FloatArray, Medium
from .._units import spectral_values_in
from ..errors import InputError
from ..instruments import Grating, Instrument, Muse
from ._header import Header, number, text

_FRAMES = {"TOPOCENT": "observed", "BARYCENT": "barycentric", "HELIOCEN": "heliocentric"}

# CALIFA's V500 and COMB products. Its V1200 products have a finer grid and narrower lines.
_CALIFA_FWHM = 6 * u.AA
_CALIFA_STEP = 2.0
_CALIFA_GRID = 3701.0 + _CALIFA_STEP * np.arange(1901)
_MANGA_LOG_STEP = 1e-4


@dataclass(frozen=True)
class Origin:
    """What is known of where data came from; `name` is empty if the source is not known."""

    instrument: Instrument | None
    medium: Medium | None
    frame: str
    name: str = ""


def instrument_name(header: Header) -> str:
    """Return the name of the instrument in capitals, or an empty string."""
    return (text(header, "INSTRUME") or text(header, "instrument")).upper()


def recognise(
    header: Header, axis: u.Quantity, medium: Medium | None, extensions: Collection[str] = ()
) -> Origin:
    """Identify data by their header, their checked axis and the names of their extensions."""
    angstrom = spectral_values_in(axis, u.AA)
    instrument: Instrument | None = None
    name, frame = "", "observed"
    if instrument_name(header) == "MUSE":
        name, medium, frame = "MUSE", medium or "air", "barycentric"
        instrument = Muse(medium)
    elif instrument_name(header) == "SITELLE":
        name, medium = "SITELLE", "air"
    elif _is_califa(header, angstrom, extensions):
        name, medium = "CALIFA", "air"
        instrument = Grating(fwhm=_CALIFA_FWHM, medium=medium)
    elif _is_manga(angstrom, extensions):
        name, medium, frame = "MaNGA", medium or "vacuum", "heliocentric"
    if "LSFFWHM" in header:
        instrument = Grating(fwhm=number(header, "LSFFWHM") * u.AA, medium=medium)
    stated = text(header, "SPECSYS").upper()
    return Origin(instrument, medium, _FRAMES.get(stated, stated.lower() or frame), name)


def _is_califa(header: Header, angstrom: FloatArray, extensions: Collection[str]) -> bool:
    names = (text(header, key).upper() for key in ("SURVEY", "PROJECT", "ORIGIN", "INSTRUME"))
    if "CALIFAID" in header or any("CALIFA" in name for name in names):
        return bool(np.allclose(np.diff(angstrom), _CALIFA_STEP))
    return (
        {"ERROR", "BADPIX"} <= set(extensions)
        and angstrom.shape == _CALIFA_GRID.shape
        and bool(np.allclose(angstrom, _CALIFA_GRID, rtol=0, atol=1e-3))
    )


def _is_manga(angstrom: FloatArray, extensions: Collection[str]) -> bool:
    return {"WAVE", "FLUX", "IVAR", "MASK", "SRES"} <= set(extensions) and bool(
        np.allclose(np.diff(np.log10(angstrom)), _MANGA_LOG_STEP, rtol=1e-2)
    )


def tabulated_grating(
    resolution: FloatArray, axis: u.Quantity, medium: Medium | None
) -> tuple[Grating, FloatArray]:
    """Return the median of spectra's resolving powers, and their line widths relative to it."""
    usable = np.isfinite(resolution) & (resolution > 0)
    rows = np.atleast_2d(np.where(usable, resolution, np.nan))
    known = np.flatnonzero(~np.isnan(rows).all(axis=0))
    if not known.size:
        raise InputError("its SRES extension holds no positive resolving power")
    median = np.interp(np.arange(axis.size), known, np.nanmedian(rows[:, known], axis=0))
    grating = Grating(median, wavelength=axis, medium=medium)
    return grating, median / np.where(usable, resolution, median)
