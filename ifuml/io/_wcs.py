"""The spatial WCS of a cube."""

import re

from astropy.io import fits
from astropy.wcs import WCS

from ._header import Header, text

_FRAME_KEYS = ("RADESYS", "EQUINOX", "EPOCH", "LONPOLE", "LATPOLE")
_AXIS_KEYS = ("CTYPE", "CUNIT", "CRPIX", "CRVAL", "CDELT", "CROTA")
_SIP_KEY = re.compile(r"(A|B|AP|BP)_(ORDER|\d+_\d+)")


def spatial_wcs(header: Header, axes: tuple[int, int], shape: tuple[int, ...]) -> WCS | None:
    """Return the WCS of the FITS axes that are x and y, from the keys of those axes alone."""
    if not all(text(header, f"CTYPE{axis}") for axis in axes):
        return None
    names = {"RADESYS": "RADECSYS"} | {key: key for key in _FRAME_KEYS if key in header}
    for new, old in enumerate(axes, start=1):
        names |= {f"{key}{new}": f"{key}{old}" for key in _AXIS_KEYS}
        parameters = (key for key in header if key.startswith(f"PV{old}_"))
        names |= {f"PV{new}_{key.partition('_')[2]}": key for key in parameters}
        for column, old_column in enumerate(axes, start=1):
            names |= {f"{key}{new}_{column}": f"{key}{old}_{old_column}" for key in ("PC", "CD")}
    if axes == (1, 2):
        names |= {key: key for key in header if _SIP_KEY.fullmatch(key)}
    wcs = WCS(fits.Header([(new, header[old]) for new, old in names.items() if old in header]))
    wcs.array_shape = shape
    return wcs
