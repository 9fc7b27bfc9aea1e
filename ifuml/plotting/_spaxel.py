"""One spectrum with its components and residuals."""

from typing import Any

import astropy.units as u
from matplotlib.figure import Figure

from ..fitting import Flag
from ..results import FitResult, component_text
from ._style import COLOURS, new_figure


def _title(result: FitResult, index: tuple[int, ...]) -> str:
    names = {1: "row", 2: "y, x ="}
    place = f"{names.get(len(index), 'spectrum')} {', '.join(map(str, index))}" if index else ""
    count = int(result.n_components[index])
    chance = f"P({count}) = {result.probability[(*index, count)]:.3f}" if count >= 0 else ""
    zero = f"velocities relative to z = {result.redshift:.5f}"
    parts = result.settings["target"], place, chance, zero, Flag(int(result.flags[index])).name
    return "   ".join(filter(None, parts))


def plot_spaxel(result: FitResult, *index: int, data: Any = None) -> Figure:
    """Draw a spectrum with its model, each component and the residuals.

    In a cube, velocities are relative to the systemic redshift, as in the overview.

    Parameters
    ----------
    result : `~ifuml.FitResult`
    *index : int
        The spectrum, in numpy order: ``y, x`` for a cube.
    data : optional
        What was fitted. By default, the file that the result names.

    Returns
    -------
    `~matplotlib.figure.Figure`
    """
    spaxel = result.spaxel_model(*index, data=data)
    shown = result.relative_to(result.systemic_redshift) if len(index) > 1 else result
    figure = new_figure(12, 5.5, _title(shown, index))
    widths = [window.stop - window.start for window in spaxel.windows]
    grid = figure.subplots(
        2, len(widths), sharex="col", sharey="row", squeeze=False,
        height_ratios=[3, 1], width_ratios=widths,
    )  # fmt: skip
    for (top, bottom), window in zip(grid.T, spaxel.windows, strict=True):
        axis = spaxel.spectral_axis[window].value
        top.step(axis, spaxel.flux[window].value, "0.55", where="mid", lw=0.9, label="data")
        top.plot(axis, spaxel.model[window].value, "k", lw=1, label="model")
        for number, component in enumerate(spaxel.components):
            values = (spaxel.continuum + component)[window].value
            label = component_text(shown, index, number)
            top.plot(axis, values, COLOURS[number], lw=1, label=label)
        bottom.axhline(0, color="k", lw=0.6)
        bottom.step(axis, spaxel.residual[window].value, "0.4", where="mid", lw=0.8)
        bottom.margins(x=0)
        top.margins(x=0)
    grid[0, 0].set_ylabel(
        f"{spaxel.flux.unit:latex_inline}" if spaxel.flux.unit != u.one else "flux"
    )
    grid[1, 0].set_ylabel("residual")
    kind = "Wavelength" if spaxel.spectral_axis.unit == u.AA else "Wavenumber"
    figure.supxlabel(f"{kind} ({spaxel.spectral_axis.unit:latex_inline})", fontsize="medium")
    grid[0, int(max(range(len(widths)), key=widths.__getitem__))].legend(fontsize="small")
    return figure
