"""Simulated spectra and cubes."""

from ._galaxy_pair import GalaxyPair, simulate_galaxy_pair

__all__ = ["GalaxyPair", "simulate_galaxy_pair"]
