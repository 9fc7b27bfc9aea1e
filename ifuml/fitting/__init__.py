"""Fitting of plain blocks of spectra."""

from ._band import Band
from ._flags import Flag
from ._identify import find_centre, identify
from ._peaks import strongest_peak
from ._plan import CONTINUUM_TERMS, Plan
from ._priors import Priors
from ._settings import HALF_RANGE, Settings, checked_redshift

__all__ = [
    "CONTINUUM_TERMS",
    "HALF_RANGE",
    "Band",
    "Flag",
    "Plan",
    "Priors",
    "Settings",
    "checked_redshift",
    "find_centre",
    "identify",
    "strongest_peak",
]
