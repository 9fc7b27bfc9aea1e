"""Line shapes as `astropy.modeling` models."""

from ._emission_lines import EmissionLines
from ._single_line import Sinc, SincGauss

__all__ = ["EmissionLines", "Sinc", "SincGauss"]
