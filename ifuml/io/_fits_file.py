"""Checked FITS files, and lazy access to their images."""

import gzip
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from ..errors import InputError
from ._arrays import as_floats
from ._files import InputFile
from ._header import number, plain_header

FITS_SIGNATURE = b"SIMPLE"
GZIP_SIGNATURE = b"\x1f\x8b"
MAX_GUNZIPPED_BYTES = 4 * 2**30

_EXTENSION_SIGNATURE = b"XTENSION"
_RECORD_BYTES = 2880
_DTYPES = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}


class FitsFile:
    """A FITS file. A gzipped one cannot be read in parts, so it is held in memory."""

    def __init__(self, file: InputFile, *, gzipped: bool) -> None:
        self.file = file
        self._content = _gunzip(file) if gzipped else None
        self._size = file.size if self._content is None else len(self._content)
        self._check_complete()

    def _stream(self) -> BinaryIO:
        return self.file.path.open("rb") if self._content is None else io.BytesIO(self._content)

    @contextmanager
    def open(self) -> Iterator[fits.HDUList]:
        """Open the HDUs, with images left unscaled."""
        with self._stream() as stream, fits.open(stream, do_not_scale_image_data=True) as hdus:
            yield hdus

    def mapped(self, offset: int, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
        """Return a read-only view of bytes of the file."""
        if self._content is None:
            return np.asarray(np.memmap(self.file.path, dtype, "r", offset, shape))
        return np.frombuffer(self._content, dtype, math.prod(shape), offset).reshape(shape)

    def _check_complete(self) -> None:
        """Refuse a file that ends inside any header or data, which astropy would half read."""
        with self._stream() as stream:
            while True:
                claimed = fits.Header.fromfile(stream).data_size_padded
                left = self._size - stream.tell()
                if not 0 <= claimed <= left:
                    raise InputError(
                        f"it is truncated: a header claims {claimed:,} bytes, and {left:,} follow"
                    )
                end = stream.seek(claimed, io.SEEK_CUR)
                following = stream.read(len(_EXTENSION_SIGNATURE))
                if not (following and _EXTENSION_SIGNATURE.startswith(following)):
                    return
                stream.seek(end)


def _gunzip(file: InputFile) -> bytes:
    with gzip.open(file.path) as stream, io.BytesIO() as content:
        content.write(stream.read(_RECORD_BYTES))
        if not content.getvalue().startswith(FITS_SIGNATURE):
            raise InputError("it is gzipped, but holds no FITS file")
        while content.write(stream.read(2**24)):
            if content.tell() > MAX_GUNZIPPED_BYTES:
                limit = MAX_GUNZIPPED_BYTES / 2**30
                raise InputError(f"it unpacks to more than {limit:g} GiB; gunzip it first")
        return content.getvalue()


class FitsImage:
    """An image HDU that is read, and scaled, only where it is sliced.

    Parameters
    ----------
    source : `FitsFile`
        The file.
    hdus : `~astropy.io.fits.HDUList`
        Its open HDUs, which are not kept.
    index : int
        The HDU's number.
    squeezed : tuple of int
        The numpy axes, each of length one, to leave out.
    """

    def __init__(
        self, source: FitsFile, hdus: fits.HDUList, index: int, squeezed: tuple[int, ...] = ()
    ) -> None:
        hdu = hdus[index]
        header = plain_header(hdu.header)
        self._source, self._index, self._squeezed = source, index, squeezed
        self._stored_shape = tuple(hdu.shape)
        self._offset = hdu.fileinfo()["datLoc"]
        self._dtype = _DTYPES[header["BITPIX"]]
        self._scale, self._zero = number(header, "BSCALE", 1), number(header, "BZERO", 0)
        self._blank = header.get("BLANK") if header["BITPIX"] > 0 else None
        self.shape = self._kept(hdu.shape)
        #: The shape of a tile, if the image is compressed.
        self.tile = self._kept(hdu.tile_shape) if isinstance(hdu, fits.CompImageHDU) else None

    def _kept(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(int(size) for axis, size in enumerate(shape) if axis not in self._squeezed)

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        parts = iter(index)
        full = tuple(
            0 if axis in self._squeezed else next(parts) for axis in range(len(self._stored_shape))
        )
        with self._source.file.reading_again():
            if self.tile is None:
                stored = self._source.mapped(self._offset, self._dtype, self._stored_shape)[full]
            else:
                with self._source.open() as hdus:
                    stored = hdus[self._index].section[full]
            return self._physical(stored.astype(stored.dtype.newbyteorder("=")))

    def _physical(self, stored: NDArray[Any]) -> NDArray[Any]:
        if (self._scale, self._zero, self._blank) == (1, 0, None):
            return stored
        # In float64, which keeps a scale near 1e-40 and the offset of unsigned integers exact.
        values: NDArray[np.float64] = stored * np.float64(self._scale) + self._zero
        if self._blank is not None:
            values[stored == self._blank] = np.nan
        return values

    def load(self) -> NDArray[np.float64]:
        """Read the whole image."""
        return as_floats(self[(slice(None),) * len(self.shape)]).astype(float)
