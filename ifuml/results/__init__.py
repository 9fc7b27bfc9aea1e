"""The result of a fit, and the files and tables that hold it."""

from ._provenance import describe_fit
from ._result import FitResult
from ._spaxel import SpaxelModel
from ._summary import component_text

__all__ = ["FitResult", "SpaxelModel", "component_text", "describe_fit"]
