"""FITS cubes, row-stacked spectra and single spectra that are stored as images."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from numpy.typing import NDArray

from ..errors import InputError
from ._arrays import ArrayData, Arrays, Noise, NoiseKind, Spectra
from ._axis import axis_type, checked_axis, header_axis, listed_axis, medium_of_axis
from ._fits_file import FitsFile, FitsImage
from ._fits_layout import (
    AXIS_NAMES,
    MASK_NAMES,
    NOISE_NAMES,
    RESOLUTION_NAME,
    companion,
    spectral_axis_number,
)
from ._header import Header, number, plain_header, text
from ._surveys import instrument_name, recognise, tabulated_grating
from ._unit_names import flux_unit
from ._wcs import spatial_wcs

# What ESO's HDUCLAS3 and astropy's UTYPE say of an uncertainty outranks its name.
_STATED_KINDS = {
    "MSE": NoiseKind.VARIANCE,
    "RMSE": NoiseKind.SIGMA,
    "INVMSE": NoiseKind.INVERSE_VARIANCE,
    "INVRMSE": NoiseKind.INVERSE_SIGMA,
    "StdDevUncertainty": NoiseKind.SIGMA,
    "VarianceUncertainty": NoiseKind.VARIANCE,
    "InverseVariance": NoiseKind.INVERSE_VARIANCE,
}
_LAYOUTS = ("spectrum", "row-stacked spectra", "cube")


class ImageSpectra:
    """The flux image of an open FITS file, and the extensions that go with it."""

    def __init__(self, source: FitsFile, hdus: fits.HDUList, index: int) -> None:
        self._source, self._hdus, self._index = source, hdus, index
        self.path = source.file.path
        self.header = plain_header(hdus[index].header)
        self.extensions = [hdu.name.upper() for hdu in hdus]
        self._shape = shape = hdus[index].shape
        self.axis = spectral_axis_number(hdus, index) or 1
        axes = list(range(len(shape), 0, -1))  # FITS numbers, in numpy order
        spare = [axis for axis in axes if shape[-axis] == 1 and axis != self.axis]
        spare = spare[: max(len(shape) - 3, 0)]
        self._axes = [axis for axis in axes if axis not in spare]
        if len(self._axes) > 3:
            raise InputError(f"its flux has {len(self._axes)} axes; a cube has 3")
        self._squeezed = tuple(len(shape) - axis for axis in spare)
        self._spectral_index = self._axes.index(self.axis)
        self._image = FitsImage(source, hdus, index, self._squeezed)
        self.flux = Spectra(self._image, self._spectral_index)

    @property
    def layout(self) -> str:
        """The arrangement of the spectra, in words."""
        return _LAYOUTS[len(self.flux.shape)]

    @property
    def chunks(self) -> tuple[int, ...] | None:
        """A compressed tile, or else one whole row of a cube."""
        if self._image.tile is not None and self.flux.shape:
            return tuple(np.delete(self._image.tile, self._spectral_index).tolist())
        return (1, self.flux.shape[1]) if len(self.flux.shape) == 2 else None

    @property
    def wcs(self) -> WCS | None:
        """The WCS of a cube's spatial axes."""
        if len(self.flux.shape) != 2:
            return None
        y, x = (axis for axis in self._axes if axis != self.axis)
        return spatial_wcs(self.header, (x, y), self.flux.shape)

    def _find(self, names: Iterable[str], pointer: str = "") -> tuple[int, str, Header] | None:
        """Find an extension by the name in the flux's key `pointer`, or else by a usual name."""
        if pointer and text(self.header, pointer):
            names = [text(self.header, pointer).upper(), *names]
        found = companion(self._hdus, self._index, names)
        return found and (*found, plain_header(self._hdus[found[0]].header))

    def _load(self, index: int) -> NDArray[Any]:
        return FitsImage(self._source, self._hdus, index).load()

    def _like_flux(self, index: int) -> Spectra:
        hdu = self._hdus[index]
        if hdu.shape != self._shape:
            raise InputError(f"{hdu.name} has shape {hdu.shape}, but the flux has {self._shape}")
        image = FitsImage(self._source, self._hdus, index, self._squeezed)
        return Spectra(image, self._spectral_index)

    def listed_axis(self) -> tuple[u.Quantity, str] | None:
        """Return the axis and its CTYPE, if an extension lists it."""
        found = self._find(AXIS_NAMES)
        if found is None:
            return None
        index, name, header = found
        ctype = "AWAV" if name == "AWAV" else axis_type(self.header, self.axis)
        return listed_axis(self._load(index), name, text(header, "BUNIT")), ctype

    def noise(self, unit: u.UnitBase, instrument: str) -> Noise | None:
        """Return the uncertainty of a flux in `unit`."""
        found = self._find(NOISE_NAMES, "ERRDATA")
        if found is None:
            return None
        index, name, header = found
        stated = _STATED_KINDS.get(text(header, "HDUCLAS3") or text(header, "UTYPE"))
        kind = stated or NOISE_NAMES.get(name)
        if kind is None:
            raise InputError(f"it does not say whether {name} is a variance or a sigma")
        if instrument == "KCWI" and name == "UNCERT":  # a variance or a sigma, by pipeline version
            return None
        # MUSE's STAT always goes with DATA, whatever its BUNIT says.
        label = "" if instrument == "MUSE" else text(header, "BUNIT")
        return Noise.labelled(self._like_flux(index), kind, label, unit)

    def mask(self) -> Spectra | None:
        """Return the mask, which a cube may give once for all channels."""
        found = self._find(MASK_NAMES, "QUALDATA")
        if found is None:
            return None
        if len(self.flux.shape) == 2 and self._hdus[found[0]].shape == self.flux.shape:
            return Spectra(_RepeatedMap(self._load(found[0]) != 0, self.flux.channels))
        return self._like_flux(found[0])

    def resolution(self) -> NDArray[Any] | None:
        """Return the resolving power, for all spectra or for each, if a list of them has it."""
        found = self._find([RESOLUTION_NAME])
        if found is None:
            return None
        shape = self._hdus[found[0]].shape
        rows = (*self.flux.shape, self.flux.channels)
        return self._load(found[0]) if len(shape) < 3 and shape in (rows, rows[-1:]) else None


class _RepeatedMap:
    """A map seen as a cube that has it in every channel."""

    def __init__(self, values: NDArray[Any], channels: int) -> None:
        self._values = values
        self.shape = (*values.shape, channels)

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        return np.broadcast_to(self._values[..., None], self.shape)[index]


def read_image(image: ImageSpectra, header: Header) -> ArrayData:
    """Open spectra from a grating, or from an unknown instrument."""
    channels = image.flux.channels
    axis, ctype = image.listed_axis() or (
        header_axis(image.header, image.axis, channels),
        axis_type(image.header, image.axis),
    )
    axis = checked_axis(axis, channels)
    origin = recognise(header, axis, medium_of_axis(axis, ctype), image.extensions)
    unit = flux_unit(text(header, "BUNIT"))
    if origin.name == "MUSE" and number(header, "FSCALE", 1) != 1:
        raise InputError("its FSCALE is not 1, so its unit is unclear; put the scale in BUNIT")
    arrays = Arrays(image.flux, image.noise(unit, instrument_name(header)), image.mask())
    instrument = origin.instrument
    if (resolution := image.resolution()) is not None:
        instrument, scale = tabulated_grating(resolution, axis, origin.medium)
        if scale.ndim == 2:
            arrays = replace(arrays, width_scale=Spectra(scale))
    return ArrayData(
        arrays=arrays,
        spectral_axis=axis,
        unit=unit,
        instrument=instrument,
        medium=origin.medium,
        frame=origin.frame,
        wcs=image.wcs,
        chunks=image.chunks,
        format=f"{origin.name} FITS {image.layout}".strip(),
        path=image.path,
        target=text(header, "OBJECT"),
    )
