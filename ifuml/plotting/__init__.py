"""Pictures of results."""

from ._corner import plot_corner
from ._detection import plot_detection_chance
from ._overview import plot_overview
from ._save import save_figure
from ._spaxel import plot_spaxel

__all__ = ["plot_corner", "plot_detection_chance", "plot_overview", "plot_spaxel", "save_figure"]
