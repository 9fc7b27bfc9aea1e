"""The priors that are not plain ranges."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import astropy.units as u

from .._units import KM_S, positive_value_in
from ..errors import InputError
from ..lines import LINES, Line


@dataclass(frozen=True, kw_only=True)
class Priors:
    """What is expected of a component before its spectrum is seen.

    All these priors have heavy tails, so that strong data override them. They decide which line
    is which and how many components there are; they do not pull the values that are reported.

    Parameters
    ----------
    line_ratios : mapping of str to float
        Median fluxes relative to a typical Hα, by line name. They replace the lines' own
        `~ifuml.lines.Line` strengths.
    median_snr : float
        The median peak of the strongest line, over the noise in one channel.
    median_broadening : `~astropy.units.Quantity`
        The median broadening, before the prior is cut to ``broadening_range``.
    extra_odds : float
        The odds of two components against one, and of three against two. No emission is as likely
        as one component.

    Examples
    --------
    >>> liner = Priors(line_ratios={"NII6583": 1.5, "SII6716": 0.5, "SII6731": 0.4})
    """

    line_ratios: Mapping[str, float] = field(default_factory=dict)
    median_snr: float = 20.0
    median_broadening: u.Quantity = field(default_factory=lambda: 40 * KM_S)
    extra_odds: float = 0.75

    def __post_init__(self) -> None:
        positive_value_in(u.Quantity(self.median_snr), u.one, "median_snr")
        positive_value_in(u.Quantity(self.extra_odds), u.one, "extra_odds")
        positive_value_in(self.median_broadening, KM_S, "median_broadening")

    def applied_to(self, lines: Iterable[Line]) -> tuple[Line, ...]:
        """Return the lines with the strengths that `line_ratios` gives them."""
        by_name = {line.name.lower(): line for line in lines}
        for name, ratio in self.line_ratios.items():
            line = by_name.get(name.lower())
            if line is None and name not in LINES:
                raise InputError(f"line_ratios names {name!r}, which is not a known line")
            if line is not None and line.tied_to:
                raise InputError(f"{line.name} is tied to {line.tied_to}: give that line's ratio")
            if line is not None:
                by_name[name.lower()] = replace(line, strength=ratio)
        return tuple(by_name.values())
