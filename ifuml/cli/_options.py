"""Options that several commands share."""

import argparse
from pathlib import Path


def add_input(parser: argparse.ArgumentParser, help: str) -> None:
    """Add the input file, and the choice of its HDU."""
    parser.add_argument("input", metavar="INPUT", help=help)
    parser.add_argument(
        "--hdu",
        type=lambda text: int(text) if text.isdecimal() else text,
        help="the name or number of the FITS HDU with the flux, where several could hold it",
    )


def add_output(parser: argparse.ArgumentParser, default: str) -> None:
    """Add the output file, and the permission to replace it."""
    parser.add_argument("-o", "--output", metavar="FILE", help=f"default: {default}, here")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def stem_of(path: str) -> str:
    """Return a file's name without its folder and its suffixes of format and compression."""
    return Path(Path(path).name.removesuffix(".gz").removesuffix(".fz")).stem
