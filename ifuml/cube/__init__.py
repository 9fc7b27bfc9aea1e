"""Work on whole cubes and lists of spectra: tiles, threads, and what all spectra share."""

from ._fit import fit

__all__ = ["fit"]
