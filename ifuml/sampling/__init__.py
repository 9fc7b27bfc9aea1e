"""Posterior samples and evidence from dynesty and emcee, on the fitter's own likelihood."""

from ._gaussian_test import GaussianTest, best_bayes_factor_cut, gaussian_test
from ._posterior import Posterior
from ._samples import Samples

__all__ = ["GaussianTest", "Posterior", "Samples", "best_bayes_factor_cut", "gaussian_test"]
