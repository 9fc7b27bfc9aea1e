"""Instruments: the shape and width that a spectrograph gives to a line."""

from ._base import Instrument
from ._grating import Grating
from ._muse import Muse
from ._sitelle import FILTERS, Sitelle

__all__ = ["FILTERS", "Grating", "Instrument", "Muse", "Sitelle"]
