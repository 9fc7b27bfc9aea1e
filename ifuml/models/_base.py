"""What every model needs in order to work with astropy's units and fitters."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

import astropy.units as u
import numpy as np
from astropy.modeling import Fittable1DModel, Parameter

from .._typing import FloatArray

Value: TypeAlias = float | FloatArray | u.Quantity
Units: TypeAlias = dict[str, u.UnitBase]

WIDTH_BOUNDS = (float(np.finfo(np.float32).tiny), None)
_NEARLY_ZERO = 1e-6


def off_zero(width: FloatArray, scale: FloatArray | float) -> FloatArray:
    """Return where to take derivatives by a Gaussian's `width`, given the instrument's `scale`.

    The shapes are even in it, so at zero there is no slope, and a fit that touched the bound
    would stay there.
    """
    least = _NEARLY_ZERO * np.abs(scale)
    return np.where(np.abs(width) < least, least, width)


def value_of(parameter: Parameter) -> Value:
    """Return a parameter's value, with its unit if it has one."""
    return with_unit(parameter.value, parameter.unit)


def unit_of(value: Value) -> u.UnitBase | None:
    """Return the unit of a Quantity, or None for plain numbers."""
    return getattr(value, "unit", None)


def with_unit(values: FloatArray, unit: u.UnitBase | None) -> Value:
    """Attach a unit, if there is one, without copying."""
    return values if unit is None else values << unit


def plain(value: Value) -> FloatArray:
    """Return the numbers of a value, in whichever unit it has."""
    return np.asarray(getattr(value, "value", value), dtype=float)


def in_common_unit(**values: Value) -> tuple[list[FloatArray], u.UnitBase | None]:
    """Return plain numbers in the unit of the first value, and that unit.

    No equivalency applies, even one enabled globally: it would convert a width like a position.
    """
    units = [unit_of(value) for value in values.values()]
    common = units[0]
    if all(unit is None for unit in units):
        return [plain(value) for value in values.values()], None
    if common is not None and all(unit and common.is_equivalent(unit, None) for unit in units):
        return [u.Quantity(value).to_value(common) for value in values.values()], common
    listed = (f"{name} in {unit or 'no unit'}" for name, unit in zip(values, units, strict=True))
    raise u.UnitsError(f"these need units of one kind, or none at all: {', '.join(listed)}")


class Constrained:
    """Decorate ``fit_deriv`` to heed constraints that astropy's fitters leave out of a Jacobian.

    Either omission stops a fit short of the minimum, without a warning. While a parameter is tied
    the method reads as None, so fitters take differences, also of a compound model that holds this
    one. And it clips parameters to their bounds, as the Levenberg-Marquardt fitters do for values.
    """

    def __init__(self, method: Callable[..., list[FloatArray]]) -> None:
        self._method = method
        self.__doc__ = method.__doc__

    def __get__(self, model: "Fittable1DModel | None", owner: type | None = None) -> Any:
        method = self._method.__get__(model, owner)
        if model is None:
            return method
        if model.has_tied:
            return None

        @wraps(method)
        def within_bounds(x: FloatArray, *values: FloatArray) -> Any:
            return method(x, *map(_clip, values, model.bounds.values()))

        return within_bounds


def _clip(value: FloatArray, bounds: tuple[float | None, float | None]) -> FloatArray:
    return value if bounds == (None, None) else np.clip(value, *bounds)


class SpectralModel(Fittable1DModel):  # type: ignore[misc]
    """A model with an axis of its own, to which any spectral coordinate is converted."""

    # Otherwise astropy takes the return annotation of `evaluate` for a unit.
    return_units = None

    @property
    def axis_unit(self) -> u.UnitBase | None:
        """The unit of the coordinate in which lines are symmetric."""
        raise NotImplementedError

    @property
    def input_units(self) -> Units | None:
        """The unit to which the input is converted, by the input's name."""
        return None if self.axis_unit is None else {self.inputs[0]: self.axis_unit}

    @property
    def input_units_equivalencies(self) -> dict[str, u.Equivalency]:
        """The equivalency of wavelength, wavenumber and frequency, by the input's name."""
        return {self.inputs[0]: u.spectral()}

    def _validate_input_units(self, inputs: list[Value], *args: Any, **kwargs: Any) -> list[Value]:
        # astropy would copy an input that is already in the right unit.
        if self.axis_unit is not None and unit_of(inputs[0]) == self.axis_unit:
            return list(inputs)
        return list(super()._validate_input_units(inputs, *args, **kwargs))

    def _wrong_axis(self, data_unit: u.UnitBase) -> u.UnitsError:
        """Return the error for a fit whose axis astropy has not converted for this model."""
        return u.UnitsError(
            f"{type(self).__name__} needs an axis in {self.axis_unit}, but the fit's is in "
            f"{str(data_unit) or 'no unit'}. Convert the axis; a compound model does so only "
            "for its first term"
        )
