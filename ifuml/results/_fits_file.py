"""The FITS file of a result: a table of settings, and an image for each map."""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.table import Table
from numpy.typing import NDArray

from .._output import atomic_output, check_output
from .._typing import FilePath
from ..errors import MissingFileError, ReadError
from ..fitting import Flag

if TYPE_CHECKING:
    from ._result import FitResult

FORMAT_VERSION = 1
FORMAT_KEY = "IFUMLFMT"

# Fields with one image, fields with an image for each entry of their last axis, and fields that
# also have one for each line. Extensions are named NAME, NAME_0 and NAME_HALPHA_0.
_SINGLE = {"n_components": "NCOMP", "flags": "FLAGS", "continuum": "CONTINUUM", "noise": "NOISE"}
_STACKED = {
    "velocity": "VELOCITY",
    "velocity_error": "VELOCITYERR",
    "broadening": "BROADENING",
    "broadening_error": "BROADENINGERR",
    "broadening_limit": "BROADENINGLIMIT",
    "component_flags": "FLAGS",
    "probability": "PROBABILITY",
    "log_evidence": "LOGEVIDENCE",
    "velocity_range": "VELOCITYRANGE",
}
_BY_LINE = {"flux": "FLUX", "flux_error": "FLUXERR"}


def _stacks(result: "FitResult") -> Iterator[tuple[str, NDArray[Any]]]:
    for field, name in _STACKED.items():
        yield name, getattr(result, field)
    for field, name in _BY_LINE.items():
        for line, stack in getattr(result, field).items():
            yield f"{name}_{line.upper()}", stack


def _unit_text(unit: u.UnitBase) -> str:
    try:
        return str(unit.to_string("fits"))
    except (ValueError, u.UnitsError):  # the standard lacks some units, and most scale factors
        return str(unit.to_string("generic"))


def _image(name: str, values: NDArray[Any], common: fits.Header) -> fits.ImageHDU:
    hdu = fits.ImageHDU(np.atleast_1d(np.asarray(values)), common, name=name)
    if isinstance(values, u.Quantity):
        hdu.header["BUNIT"] = _unit_text(values.unit)
    if name == "FLAGS":
        for flag in Flag:
            hdu.header[f"BIT{flag.bit_length() - 1}"] = flag.name
    return hdu


def _printable(text: str) -> str:
    """Escape whatever a header cannot hold."""
    return text.encode("unicode_escape").decode("ascii")


def _primary(result: "FitResult") -> fits.PrimaryHDU:
    primary = fits.PrimaryHDU()
    primary.header[FORMAT_KEY] = FORMAT_VERSION, "version of the layout of this file"
    primary.header["CREATOR"] = f"ifuml {result.settings['version']}"
    primary.header["OBJECT"] = _printable(result.settings["target"])
    primary.header["REDSHIFT"] = result.redshift, "zero of the relativistic velocities"
    primary.header["ZSYSTEM"] = result.systemic_redshift, "flux-weighted median redshift"
    primary.header["FRAME"] = _printable(result.frame), "frame of rest of the velocities"
    return primary


def _settings(result: "FitResult") -> fits.BinTableHDU:
    entries = {
        **result.settings,
        "redshift": result.redshift,
        "frame": result.frame,
        "shape": result.shape,
        "lines": list(result.flux),
        "has_wcs": result.wcs is not None,
    }
    rows = [(name, json.dumps(value)) for name, value in entries.items()]
    return fits.BinTableHDU(Table(rows=rows, names=["NAME", "JSON"]), name="SETTINGS")


def write(result: "FitResult", path: FilePath, overwrite: bool) -> None:
    """Write the file."""
    source = result.settings["source"]
    check_output(path, overwrite, source=Path(source) if source else None)
    common = fits.Header() if result.wcs is None else result.wcs.to_header(relax=True)
    images = [_image(name, getattr(result, field), common) for field, name in _SINGLE.items()]
    for name, stack in _stacks(result):
        images += [_image(f"{name}_{n}", stack[..., n], common) for n in range(stack.shape[-1])]
    with atomic_output(path, overwrite) as scratch:
        # The settings come last, so a file that has them is whole.
        fits.HDUList([_primary(result), *images, _settings(result)]).writeto(scratch)


def _restore(hdus: fits.HDUList) -> dict[str, Any]:
    settings = {name: json.loads(text) for name, text in hdus["SETTINGS"].data}
    shape = tuple(settings.pop("shape"))
    names = {hdu.name for hdu in hdus}

    def image(name: str) -> NDArray[Any]:
        hdu = hdus[name]
        values = hdu.data.astype(hdu.data.dtype.newbyteorder("=")).reshape(shape)
        unit = hdu.header.get("BUNIT")
        return values if unit is None else values << u.Unit(unit)  # type: ignore[no-any-return]

    def stack(name: str) -> NDArray[Any]:
        more = (f"{name}_{n}" for n in range(1, 4) if f"{name}_{n}" in names)
        return np.stack([image(plane) for plane in (f"{name}_0", *more)], axis=-1)

    fields: dict[str, Any] = {field: image(name) for field, name in _SINGLE.items()}
    fields |= {field: stack(name) for field, name in _STACKED.items() if field != "probability"}
    lines = settings.pop("lines")
    for field, name in _BY_LINE.items():
        fields[field] = {line: stack(f"{name}_{line.upper()}") for line in lines}
    fields["wcs"] = _wcs(hdus["NCOMP"].header) if settings.pop("has_wcs") else None
    fields |= {name: settings.pop(name) for name in ("redshift", "frame")}
    return {**fields, "settings": settings}


def _wcs(header: fits.Header) -> Any:
    from astropy.wcs import WCS

    return WCS(header, fix=False)


def read(path: FilePath) -> dict[str, Any]:
    """Return the fields of the result in a file."""
    file = Path(path).expanduser()
    if not file.exists():
        raise MissingFileError(f"{file}: no such file")
    try:
        with warnings.catch_warnings(action="ignore"), fits.open(file, memmap=False) as hdus:
            version = hdus[0].header.get(FORMAT_KEY)
            if version == FORMAT_VERSION:
                return _restore(hdus)
    except (OSError, EOFError, KeyError, TypeError, ValueError) as error:
        raise ReadError(f"{file}: not a whole file of ifuml results ({error})") from None
    if version is None:
        raise ReadError(f"{file}: not a file of ifuml results; `ifuml fit` makes one")
    raise ReadError(f"{file}: written in format {version}, which needs a newer ifuml")
