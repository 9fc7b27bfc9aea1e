"""Cutting data into tiles, and working through them on threads."""

import itertools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

import numpy as np

from .._typing import IndexArray
from ..errors import InputError
from ..fitting import Band
from ..io import Block, Region, SpectralData

Outcome = TypeVar("Outcome")

_TILES_WANTED = 32
_FEWEST_SPECTRA = 128
_USUAL_VALUES = 2**19  # in a tile, where the storage has no larger chunks
_MOST_VALUES = 2**24


def count_workers(workers: int | None) -> int:
    """Return the number of threads to use: by default, one for each core at hand."""
    if workers is None:
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"workers must be a positive whole number; got {workers!r}")
    return int(workers)


def _tile_shape(data: SpectralData) -> list[int]:
    channels, total = data.spectral_axis.size, math.prod(data.shape)
    wanted = max(min(math.ceil(total / _TILES_WANTED), _USUAL_VALUES // channels), _FEWEST_SPECTRA)
    most = max(min(_MOST_VALUES // channels, total // 4), wanted)
    chunks = data.chunks or (1,) * len(data.shape)
    tile = [min(chunk, size) for chunk, size in zip(chunks, data.shape, strict=True)]
    while math.prod(tile) > most:
        first = next(axis for axis, size in enumerate(tile) if size > 1)
        tile[first] = (tile[first] + 1) // 2
    for axis in reversed(range(len(tile))):
        tile[axis] = min(tile[axis] * max(wanted // math.prod(tile), 1), data.shape[axis])
    return tile


def tiles_of(data: SpectralData) -> list[Region]:
    """Cover the data with regions that follow the chunks of their storage."""
    cuts = [
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(data.shape, _tile_shape(data), strict=True)
    ]
    return list(itertools.product(*cuts))


def flat_indices(region: Region, shape: tuple[int, ...]) -> IndexArray:
    """Return where a region's spectra lie in the flattened data."""
    indices = np.zeros(1, dtype=np.intp)
    for cut, size in zip(region, shape, strict=True):
        indices = (indices[:, None] * size + np.arange(cut.start, cut.stop)).ravel()
    return indices


def read_spectra(band: Band, indices: IndexArray) -> Block:
    """Read scattered spectra, given by where they lie in the flattened data."""
    shape = band.data.shape
    places = zip(*np.unravel_index(indices, shape), strict=True) if shape else [()]
    blocks = [band.read(tuple(slice(at, at + 1) for at in place)) for place in places]
    columns = zip(*((block.flux, block.sigma, block.width_scale) for block in blocks), strict=True)
    flux, *optional = (None if parts[0] is None else np.concatenate(parts) for parts in columns)
    assert flux is not None
    return Block(flux, *optional)


def map_tiles(
    work: Callable[[Region], Outcome], tiles: Sequence[Region], workers: int
) -> Iterator[Outcome]:
    """Yield the outcome for each tile in order. An error or interrupt drops the tiles not begun."""
    if workers == 1 or len(tiles) == 1:
        yield from map(work, tiles)
        return
    with ThreadPoolExecutor(workers) as pool:
        try:
            yield from pool.map(work, tiles)
        finally:
            pool.shutdown(cancel_futures=True)
