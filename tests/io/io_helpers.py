"""Shared steps of the readers' tests."""

import numpy as np
import pytest
from astropy.io import fits

from ifuml.errors import ReadError
from ifuml.io import read

SKY = {
    "CTYPE1": "RA---TAN",
    "CTYPE2": "DEC--TAN",
    "CRVAL1": 150.0,
    "CRVAL2": -30.0,
    "CRPIX1": 2.0,
    "CRPIX2": 3.0,
    "CD1_1": -1e-4,
    "CD1_2": 2e-5,
    "CD2_1": 3e-5,
    "CD2_2": 1e-4,
}


def axis_keys(axis=3, **changes):
    """Return the keys of a linear axis; a change names a key without its number."""
    keys = {"CTYPE": "AWAV", "CUNIT": "Angstrom", "CRVAL": 6500.0, "CRPIX": 1.0, "CDELT": 1.25}
    return {f"{key}{axis}": value for key, value in (keys | changes).items() if value is not None}


def image(values, name="DATA", keys=(), kind=fits.ImageHDU):
    return kind(values, fits.Header(list(dict(keys).items())), name=name)


def write(path, *extensions, primary=None, keys=()):
    first = fits.PrimaryHDU(primary, fits.Header(list(dict(keys).items())))
    fits.HDUList([first, *extensions]).writeto(path)
    return path


def everything(data):
    return data.block((slice(None),) * len(data.shape))


def rows(cube):
    """Return the spectra of a (channel, y, x) array in C order."""
    return np.moveaxis(cube, 0, -1).reshape(-1, len(cube))


def refused(path, cause, **options):
    """Check that reading fails with one line that names the file and the cause."""
    with pytest.raises(ReadError) as caught:
        read(path, **options)
    named, _, stated = str(caught.value).partition(": ")
    assert named.endswith(path.name)
    assert cause in stated
    assert "\n" not in stated
    return caught.value
