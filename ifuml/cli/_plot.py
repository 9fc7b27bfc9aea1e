"""``ifuml plot``."""

import argparse

from ..errors import InputError
from ._options import add_output, stem_of

HELP = "draw an overview of the maps, or one spectrum with its components and residuals"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options."""
    parser.add_argument("results", metavar="RESULTS", help="a file that `ifuml fit` wrote")
    add_output(parser, "RESULTS' name with .png")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--spaxel", nargs=2, type=int, metavar=("X", "Y"), help="of a cube, counted from 0"
    )
    which.add_argument("--row", type=int, help="of a list of spectra, counted from 0")
    parser.add_argument("--data", metavar="INPUT", help="the file that was fitted, if it has moved")


def _index(arguments: argparse.Namespace, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the chosen spectrum in numpy order."""
    if arguments.spaxel:
        x, y = arguments.spaxel
        if len(shape) != 2:
            raise InputError(f"{arguments.results}: --spaxel needs the results of a cube")
        if not (0 <= y < shape[0] and 0 <= x < shape[1]):
            raise InputError(f"x must be 0 to {shape[1] - 1} and y 0 to {shape[0] - 1}")
        return y, x
    if arguments.row is not None and len(shape) != 1:
        raise InputError(
            f"{arguments.results}: --row needs a list of spectra; a cube takes --spaxel"
        )
    return () if arguments.row is None else (arguments.row,)


def run(arguments: argparse.Namespace) -> None:
    """Draw the picture into a file."""
    import matplotlib as mpl

    from ..plotting import save_figure
    from ..results import FitResult

    mpl.use("Agg")
    result = FitResult.read(arguments.results)
    index = _index(arguments, result.shape)
    place = "".join(f"_{at}" for at in reversed(index))
    output = arguments.output or f"{stem_of(arguments.results)}{place}.png"
    save_figure(result.plot(*index, data=arguments.data), output, overwrite=arguments.overwrite)
    print(f"Wrote {output}")
