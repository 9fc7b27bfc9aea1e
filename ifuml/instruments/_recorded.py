"""An instrument as plain numbers, for storing with results."""

from typing import Any

import astropy.units as u
import numpy as np

from .._typing import FloatArray
from ._base import Instrument

_NODES = 128


def record(instrument: Instrument, low: float, high: float) -> dict[str, Any]:
    """Tabulate any instrument between two positions on its axis, in types that JSON holds."""
    position = np.linspace(low, high, _NODES)
    return {
        "description": repr(instrument),
        "axis_unit": str(instrument.axis_unit),
        "line_shape": instrument.line_shape,
        "medium": instrument.medium,
        "doppler_in_air": instrument.doppler_in_air,
        "position": position.tolist(),
        "width": instrument.line_width(position).tolist(),
    }


class RecordedInstrument(Instrument):
    """The instrument that `record` tabulated."""

    def __init__(self, recorded: dict[str, Any]) -> None:
        self._recorded = recorded
        self.axis_unit = u.Unit(recorded["axis_unit"])
        self.line_shape = recorded["line_shape"]
        self.medium = recorded["medium"]
        self.doppler_in_air = recorded["doppler_in_air"]

    @property
    def band(self) -> tuple[float, float]:
        """The ends of the table."""
        return self._recorded["position"][0], self._recorded["position"][-1]

    def line_width(self, position: FloatArray) -> FloatArray:
        """Interpolate the table."""
        return np.asarray(np.interp(position, self._recorded["position"], self._recorded["width"]))

    def __repr__(self) -> str:
        return str(self._recorded["description"])
