"""The result of a fit, and the files and tables that hold it."""

from ._provenance import describe_fit
from ._result import FitResult
from ._spaxel import SpaxelModel

__all__ = ["FitResult", "SpaxelModel", "describe_fit"]
