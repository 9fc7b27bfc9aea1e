"""Saving pictures."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from .._output import atomic_output
from .._typing import FilePath
from ..errors import InputError


def save_figure(figure: Figure, path: FilePath, *, overwrite: bool = False) -> None:
    """Write a figure whole or not at all, in the format of the path's suffix, and close it."""
    try:
        formats = figure.canvas.get_supported_filetypes()
        if Path(path).suffix[1:].lower() not in formats:
            raise InputError(f"{path}: a picture's name must end in one of {', '.join(formats)}")
        with atomic_output(path, overwrite) as scratch:
            figure.savefig(scratch, dpi=120)
    finally:
        plt.close(figure)
