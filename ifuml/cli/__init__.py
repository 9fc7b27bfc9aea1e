"""The command line. Heavy libraries are imported only by the command that runs."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from ..errors import IfumlError
from . import _demo, _fit, _info, _plot

__all__ = ["main"]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ifuml", description="Find the line-of-sight components of emission lines."
    )
    parser.add_argument("--version", action="version", version=f"ifuml {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in {"demo": _demo, "fit": _fit, "info": _info, "plot": _plot}.items():
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments; by default, the program's own.
    """
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (IfumlError, OSError) as error:
        print(f"ifuml: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ifuml: interrupted", file=sys.stderr)
        return 130
    return 0
