"""Which HDUs or columns of a FITS file hold the flux, the axis, the noise and the mask."""

import re
from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

from astropy.io import fits

from ..errors import InputError
from ._arrays import NoiseKind
from ._axis import find_spectral_axis
from ._header import plain_header

HduKey: TypeAlias = int | str | tuple[str, int]

# Within each group, earlier names are preferred.
FLUX_NAMES = ("FLUX", "DATA", "SCI", "SPECTRUM", "SPEC", "CUBE", "COADD", "PRIMARY")
AXIS_NAMES = ("WAVE", "WAVELENGTH", "AWAV", "LAMBDA", "LOGLAM", "WAVENUMBER", "FREQ", "FREQUENCY")
MASK_NAMES = ("DQ", "MASK", "BADPIX", "BPM", "QUAL", "QUALITY")
NOISE_NAMES = (
    dict.fromkeys(("STAT", "VARIANCE", "VAR"), NoiseKind.VARIANCE)
    | dict.fromkeys(("IVAR", "INVVAR", "INVERSE_VARIANCE"), NoiseKind.INVERSE_VARIANCE)
    | dict.fromkeys(
        ("ERROR", "ERR", "ERRS", "SIGMA", "STD", "STDDEV", "NOISE", "UNCERT", "UNCERTAINTY"),
        NoiseKind.SIGMA,
    )
)
RESOLUTION_NAME = "SRES"

_ANCILLARY = {*AXIS_NAMES, *MASK_NAMES, *NOISE_NAMES, RESOLUTION_NAME}
_FLUX_NAME = re.compile(rf"(.*_)?(?:{'|'.join(FLUX_NAMES)}|)(_.*)?")


def first_present(names: Iterable[str], present: Collection[str]) -> str | None:
    """Return the first of some names that is present."""
    return next((name for name in names if name in present), None)


def column_names(hdu: Any) -> dict[str, str]:
    """Return a table's column names, keyed by the same in capitals."""
    return {name.strip().upper(): name for name in hdu.columns.names}


def is_table(hdu: Any) -> bool:
    """Say whether an HDU is a table, and not a compressed image."""
    return isinstance(hdu, fits.BinTableHDU | fits.TableHDU)


def _has_pixels(hdu: Any) -> bool:
    return bool(getattr(hdu, "is_image", False) and hdu.shape and all(hdu.shape))


def _is_ancillary(hdu: Any) -> bool:
    return not _ANCILLARY.isdisjoint((hdu.name.upper(), *hdu.name.upper().split("_")))


def companion(hdus: fits.HDUList, flux: int, names: Iterable[str]) -> tuple[int, str] | None:
    """Return the number and plain name of the image, of one of `names`, that goes with a flux.

    ``FLUX_RED`` goes with ``IVAR_RED``, and ``SCI`` of version 2 with ``ERR`` of version 2. An
    image of another name, such as ``MODEL``, has no claim where one is named like a flux.
    """
    own = hdus[flux]
    images = [index for index, hdu in enumerate(hdus) if _has_pixels(hdu) and index != flux]
    affixes = _FLUX_NAME.fullmatch(own.name.upper())
    prefix, suffix = affixes.groups("") if affixes else ("", "")
    alike = [hdus[index].name.upper() for index in images if hdus[index].shape == own.shape]
    has_rival = not affixes and any(name in FLUX_NAMES for name in alike)
    if own.name.upper() in alike:
        images = [index for index in images if hdus[index].ver == own.ver]
    # The search starts after the flux, in case its name is repeated without versions.
    images.sort(key=lambda index: index < flux)
    for name in names:
        wanted = {f"{prefix}{name}{suffix}", f"{own.name.upper()}_{name}"}
        if name in AXIS_NAMES or name not in _ANCILLARY:  # shared by all, or named by the flux
            wanted.add(name)
        elif has_rival:
            wanted.remove(name)
        for index in images:
            if hdus[index].name.upper() in wanted:
                return index, name
    return None


def spectral_axis_number(hdus: fits.HDUList, index: int) -> int | None:
    """Return the FITS number of an image's spectral axis, if it has one."""
    hdu = hdus[index]
    listed = companion(hdus, index, AXIS_NAMES) is not None
    return find_spectral_axis(plain_header(hdu.header), len(hdu.shape), listed=listed)


def _objection(hdus: fits.HDUList, index: int) -> str | None:
    """Return why an HDU cannot hold spectra, if it cannot."""
    hdu = hdus[index]
    if is_table(hdu):
        names = column_names(hdu)
        if first_present(AXIS_NAMES, names) and first_present(FLUX_NAMES, names):
            return None
        return "is a table without wavelength and flux columns"
    if not _has_pixels(hdu):
        return "is empty"
    if spectral_axis_number(hdus, index) is None:
        return f"is a {len(hdu.shape)}-D image with no spectral axis"
    return None


def choose_flux(hdus: fits.HDUList, key: HduKey | None) -> int:
    """Return the number of the HDU that holds the flux."""
    if key is not None:
        index = _look_up(hdus, key)
        if objection := _objection(hdus, index):
            raise InputError(f"hdu {key!r} {objection}")
        return index
    objections = {
        index: _objection(hdus, index)
        for index, hdu in enumerate(hdus)
        if is_table(hdu) or (_has_pixels(hdu) and not _is_ancillary(hdu))
    }
    usable = [index for index, objection in objections.items() if objection is None]
    named = [index for index in usable if hdus[index].name.upper() in FLUX_NAMES] or usable
    if len(named) > 1:
        raise InputError(f"several HDUs hold spectra; set hdu to one of {_listing(hdus, named)}")
    if named:
        return named[0]
    causes = (f"HDU {index} {objection}" for index, objection in objections.items())
    raise InputError(f"it holds no spectra: {next(causes, 'no HDU has a flux')}")


def _look_up(hdus: fits.HDUList, key: HduKey) -> int:
    try:
        found = hdus[int(key) if isinstance(key, str) and key.isdecimal() else key]
        return int(hdus.index(found))
    except (KeyError, IndexError, TypeError, ValueError):
        everything = _listing(hdus, range(len(hdus)))
        raise InputError(f"there is no hdu {key!r}; it has {everything}") from None


def _listing(hdus: fits.HDUList, indices: Iterable[int]) -> str:
    return ", ".join(f"{index} ({hdus[index].name or 'unnamed'})" for index in indices)
