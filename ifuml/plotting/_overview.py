"""An overview of a result's maps."""

from dataclasses import dataclass
from typing import Any

import astropy.units as u
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .._typing import FloatArray
from ..errors import InputError
from ..results import FitResult
from ._style import COLOURS, new_figure

_BLANK = "#d9d9d9"


@dataclass(frozen=True)
class _Panel:
    title: str
    values: FloatArray
    label: str
    colours: str | Colormap
    norm: Normalize
    ticks: range | None = None


def _limits(values: FloatArray) -> tuple[float, float]:
    """Return a range that holds nearly all values."""
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [1, 99.5]) if known.size else (1, 1)
    return low, max(high, low + 0.1 * abs(low))


def _count_panels(result: FitResult) -> list[_Panel]:
    most = result.velocity.shape[-1]
    counts = np.where(result.n_components < 0, np.nan, result.n_components)
    palette = ListedColormap(["white", *COLOURS[:most]])
    bins = BoundaryNorm(np.arange(most + 2) - 0.5, most + 1)
    least = min(most, 2)
    chance = result.probability[..., least:].sum(axis=-1)
    title = ("Chance of emission", "Chance of more than one")[least - 1]
    return [
        _Panel("Components", counts, "", palette, bins, range(most + 1)),
        _Panel(title, chance, "", "cividis", Normalize(0, 1)),
        _Panel("Continuum", result.continuum.value, f"{result.continuum.unit:latex_inline}",
               "gray", Normalize(*_limits(result.continuum.value))),
    ]  # fmt: skip


def _component_panels(result: FitResult) -> list[_Panel]:
    line = max(result.flux, key=lambda name: float(np.nansum(result.flux[name].value)))
    flux, velocity, broadening = result.flux[line], result.velocity.value, result.broadening.value
    flux_norm = LogNorm(*_limits(flux.value[flux.value > 0]))
    broadening_norm = Normalize(0, max(_limits(broadening)[1], 1))
    known = np.abs(velocity[np.isfinite(velocity)])
    fastest = max(float(np.percentile(known, 95)), 1) if known.size else 1
    flux_label = f"{flux.unit:latex_inline}" if result.noise.unit != u.one else "data units × Å"
    quantities = [
        (f"{line} flux", flux.value, flux_label, "viridis", flux_norm),
        ("Velocity", velocity, "km/s", "Spectral_r", Normalize(-fastest, fastest)),
        ("Broadening", broadening, "km/s", "plasma", broadening_norm),
    ]
    return [
        _Panel(f"{title}, component {component}", values[..., component], label, colours, norm)
        for component in range(max(int(result.n_components.max()), 1))
        for title, values, label, colours, norm in quantities
    ]


def _draw_map(figure: Figure, axes: Any, panel: _Panel) -> None:
    axes.set_facecolor(_BLANK)
    image = axes.imshow(
        panel.values, origin="lower", cmap=panel.colours, norm=panel.norm, interpolation="nearest"
    )
    bar = figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.05, 1)), ticks=panel.ticks)
    bar.set_label(panel.label)
    axes.set(xlabel="x", ylabel="y")


def _draw_list(axes: Axes, panel: _Panel) -> None:
    axes.plot(np.atleast_1d(panel.values), "o", color=COLOURS[0], markersize=4)
    axes.set(xlabel="row", ylabel=panel.label, xlim=(-0.5, panel.values.size - 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def plot_overview(result: FitResult) -> Figure:
    """Draw the count of components, and each one's flux, velocity and broadening.

    A cube gives maps, in which velocities are relative to the systemic redshift. A list of spectra
    gives values against row, relative to the result's own redshift.

    Parameters
    ----------
    result : `~ifuml.FitResult`

    Returns
    -------
    `~matplotlib.figure.Figure`
    """
    if len(result.shape) > 2:
        raise InputError(f"results of the shape {result.shape} cannot be drawn as maps")
    is_cube = len(result.shape) == 2
    shown = result.relative_to(result.systemic_redshift) if is_cube else result
    panels = _count_panels(shown) + _component_panels(shown)
    rows = len(panels) // 3
    aspect = np.clip(result.shape[0] / result.shape[1], 0.3, 1.4) if is_cube else 0.7
    note = f"velocities relative to z = {shown.redshift:.5f}, {shown.frame} frame"
    title = ": ".join(filter(None, [result.settings["target"], note]))
    figure = new_figure(13.5, rows * (3.1 * aspect + 0.8) + 0.4, title)
    for axes, panel in zip(figure.subplots(rows, 3).flat, panels, strict=True):
        axes.set_title(panel.title)
        if is_cube:
            _draw_map(figure, axes, panel)
        else:
            _draw_list(axes, panel)
    return figure
