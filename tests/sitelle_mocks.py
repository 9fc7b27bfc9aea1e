"""Mock SITELLE files in each of ORB's layouts, built on the headers of real cubes.

The formulas here are written out afresh, so that they check ifuml's.
"""

import json
import warnings
from itertools import pairwise, product

import h5py
import numpy as np
from astropy.io import fits

HDF5_LAYOUTS = ("level1", "level1_frames", "level2", "level2.5", "level3")
FITS_LAYOUTS = ("orb_fits", "fork_fits")
LAYOUTS = HDF5_LAYOUTS + FITS_LAYOUTS

# ORB works these out when it loads a cube, so files need not hold them.
_DERIVED = ("axis_min", "axis_max", "axis_step", "base_axis", "resolution", "line_fwhm")
_LEVEL1_NAMES = {
    "step": "STEP",
    "order": "ORDER",
    "step_nb": "STEPNB",
    "zpd_index": "ZPDINDEX",
    "axis_corr": "AXISCORR",
    "nm_laser": "CALIBNM",
    "exposure_time": "EXPTIME",
}


class SitelleMock:
    """One layout with its real header: NGC 6946's (320 channels) for level 1, else M31's (840).

    Keywords replace keys of `header`, and None removes one. `axis` is in cm⁻¹, and `q` is the
    1 / cos(theta) of that axis.
    """

    def __init__(self, ifu_data, layout, **changes):
        assert layout in LAYOUTS
        self.layout = layout
        self._old = layout.startswith("level1")
        name = "ngc6946_level1_header.json" if self._old else "m31_level3_attrs.json"
        real = json.loads((ifu_data / "sitelle" / name).read_text())
        self.header = {key: value for key, value in real.items() if key not in _DERIVED}
        if not self._old:
            self.header["flambda"] = np.array(real["flambda"], dtype=float)
        if layout == "level2":
            self.header["level2"] = self.header.pop("level3")
        if layout == "level2.5":
            self.header["flambda2"] = self.header["flambda"]
        self.q = changes.get(self._key("axis_corr")) or self._value("axis_corr")
        self.header = {k: v for k, v in (self.header | changes).items() if v is not None}
        self.steps = self._value("step_nb")
        self.axis = self.pixel_axis(self.q)

    def _key(self, name):
        return _LEVEL1_NAMES[name] if self._old else name

    def _value(self, name):
        return self.header[self._key(name)]

    def pixel_axis(self, q):
        """Return the wavenumbers of pixels with these q, along a new last axis."""
        order = int(self._value("order"))
        spacing = 1e7 * np.asarray(q)[..., None] / (2 * self.steps * self._value("step"))
        return spacing * (order * self.steps + order % 2 + np.arange(self.steps))

    def sinc_width(self, q=None):
        """Return the distance in cm⁻¹ from a line's peak to its first zero."""
        reach = self.steps - self._value("zpd_index")
        return 1e7 * (self.q if q is None else q) / (2 * self._value("step") * reach)

    def counts(self, flux):
        """Return the counts that a flux in erg/s/cm²/Å gives."""
        flambda = np.nan_to_num(self.header["flambda"], nan=4e-16)
        return flux * self.steps * self._value("exposure_time") / flambda

    def write(self, path, flux, q=None, mask=None):
        """Write a (y, x, channel) flux in erg/s/cm²/Å, and return the path.

        `q` is a (y, x) map of any size, by default uniform. `mask` is (y, x), and zero where
        bad. FITS exports hold neither. M31's flambda is NaN in the last three channels, which
        therefore read as NaN from level 3 and the exports.
        """
        assert flux.shape[2] == self.steps
        if self.layout in FITS_LAYOUTS:
            self._write_fits(path, flux)
            return path
        stored = flux.transpose(1, 0, 2)
        q = np.full(flux.shape[:2], self.q) if q is None else q
        with h5py.File(path, "w") as root:
            (self._write_level1 if self._old else self._write_later)(root, stored)
            root["calib_map"] = q.T * self._value("nm_laser")
            root["deep_frame"] = np.ones(stored.shape[:2], "f4")
            if mask is not None:
                root["mask"] = mask.T
        return path

    def _write_level1(self, root, stored):
        root.attrs.update(zip(("dimx", "dimy", "dimz"), stored.shape, strict=True))
        cards = [(k, str(v), "", f"<type '{type(v).__name__}'>") for k, v in self.header.items()]
        root["header"] = np.array(cards, dtype="S")
        if self.layout == "level1_frames":
            for channel in range(self.steps):
                root[f"frame{channel:05d}/data"] = stored[..., channel].astype("f4")
            return
        root.attrs["quad_nb"] = 9
        columns, rows = (pairwise([0, n // 3, n // 3 * 2, n]) for n in stored.shape[:2])
        for number, (y, x) in enumerate(product(rows, columns)):
            root[f"quad{number:03d}/data"] = stored[slice(*x), slice(*y)].astype("f4")

    def _write_later(self, root, stored):
        root.attrs.update(self.header)
        if self.layout == "level3":
            stored = self.counts(stored)
        if self.layout != "level2":
            stored = stored + 0.5j * stored[..., ::-1]
        dtype = "c8" if np.iscomplexobj(stored) else "f4"
        root.create_dataset("data", data=stored.astype(dtype), chunks=True)

    def _write_fits(self, path, flux):
        # Like ORB, leave out vectors and write truth values as numbers.
        cards = {
            key: int(value) if isinstance(value, bool) else value
            for key, value in self.header.items()
            if np.isscalar(value) and not key.startswith(("SIMPLE", "BITPIX", "NAXIS", "EXTEND"))
        }
        values = self.counts(flux) * self.header["flambda"]
        if self.layout == "fork_fits":
            values = values / (self.steps * self._value("exposure_time"))
            cards |= {"CUNIT": "ERG/S/CM2/A/PIXEL", "CTYPE3": "WAVN", "CUNIT3": "CM-1"}
            cards |= {"CRPIX3": 1, "CRVAL3": self.axis[0], "CDELT3": self.axis[1] - self.axis[0]}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fits.verify.VerifyWarning)  # long names
            header = fits.Header(list(cards.items()))
            fits.writeto(path, np.moveaxis(values, 2, 0).astype("f4"), header)
