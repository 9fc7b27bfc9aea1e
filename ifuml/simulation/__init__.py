"""Simulated spectra and cubes."""

from ._galaxy_pair import GalaxyPair, simulate_galaxy_pair
from ._spectra import instrument_noise, line_spectra

__all__ = ["GalaxyPair", "instrument_noise", "line_spectra", "simulate_galaxy_pair"]
