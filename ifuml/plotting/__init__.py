"""Pictures of results."""

from ._overview import plot_overview
from ._save import save_figure
from ._spaxel import plot_spaxel

__all__ = ["plot_overview", "plot_spaxel", "save_figure"]
