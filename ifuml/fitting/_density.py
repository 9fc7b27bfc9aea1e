"""What a spectrum's values are a density in."""

import astropy.units as u

from .._units import WAVENUMBER
from ..errors import InputError

_SMALL_LENGTHS = (u.AA, u.nm, u.um)


def density_coordinate(unit: u.UnitBase) -> u.UnitBase:
    """Return the spectral unit over which values in `unit` integrate to a flux.

    Units that name none, such as counts, are taken to be per Å.
    """
    if not isinstance(unit, u.UnitBase):
        raise InputError(f"fluxes must be in a linear unit; got {unit}")
    for base, power in zip(unit.bases, unit.powers, strict=True):
        if power == -1 and (base in _SMALL_LENGTHS or base == u.Hz):
            return base
    si = unit.decompose()
    powers = dict(zip(si.bases, si.powers, strict=True))
    mass, length, time = (powers.get(base, 0) for base in (u.kg, u.m, u.s))
    if (mass, time) == (1, -2):  # such as janskys
        return u.Hz
    if (mass, length, time) == (1, 1, -3):  # erg / (s cm² cm⁻¹)
        return WAVENUMBER
    return u.AA
