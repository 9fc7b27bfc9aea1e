"""Gathering the fits of tiles into one result."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._typing import IndexArray
from .._units import KM_S
from ..fitting import Plan
from ..results import FitResult, describe_fit


class Collector:
    """Arrays for every spectrum, into which threads put the fits of their own tiles."""

    def __init__(self, plans: list[Plan]) -> None:
        self._plans = plans
        settings = plans[0].settings
        fitted = {line.name for plan in plans for line in plan.lines}
        self._names = settings.asked_for or [
            line.name for line in settings.lines if line.name in fitted
        ]
        total, count = math.prod(plans[0].band.data.shape), settings.components
        self._arrays: dict[str, NDArray[Any]] = {
            "n_components": np.empty(total, dtype=np.int16),
            "flags": np.empty(total, dtype=np.int32),
            "component_flags": np.empty((total, count), dtype=np.int32),
            "log_evidence": np.empty((total, count + 1)),
            "velocity_range": np.empty((total, 2)),
            "noise": np.empty(total),
            "continuum": np.empty(total),
        }
        for name in (
            "velocity",
            "velocity_error",
            "broadening",
            "broadening_error",
            "broadening_limit",
        ):
            self._arrays[name] = np.empty((total, count))
        self._fluxes = {
            name: {line: np.full((total, count), np.nan) for line in self._names}
            for name in ("flux", "flux_error")
        }

    def add(self, plan: Plan, indices: IndexArray, found: dict[str, NDArray[Any]]) -> None:
        """Store what `plan` found for the spectra at `indices` of the flattened data."""
        for name, array in self._arrays.items():
            array[indices] = found[name]
        for name, by_line in self._fluxes.items():
            for number, line in enumerate(plan.lines):
                if line.name in by_line:
                    by_line[line.name][indices] = found[name][..., number]

    def result(self) -> FitResult:
        """Give the arrays their shapes and units."""
        plan = self._plans[0]
        data = plan.band.data

        def shaped(array: NDArray[Any]) -> NDArray[Any]:
            return array.reshape(data.shape + array.shape[1:])

        fields: dict[str, Any] = {name: shaped(array) for name, array in self._arrays.items()}
        for name in fields:
            if name.startswith(("velocity", "broadening")):
                fields[name] = fields[name] << KM_S
            elif name in ("noise", "continuum"):
                fields[name] = fields[name] << data.unit
        for name, by_line in self._fluxes.items():
            fields[name] = {line: shaped(flux) << plan.flux_unit for line, flux in by_line.items()}
        return FitResult(
            **fields,
            redshift=plan.settings.redshift,
            frame=data.frame,
            wcs=data.wcs,
            settings=describe_fit(self._plans),
            data=data,
        )
