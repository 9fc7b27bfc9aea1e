import numpy as np

sincgauss: np.ufunc
sincgauss_derivatives: np.ufunc
sinc: np.ufunc
sinc_derivatives: np.ufunc
gaussian: np.ufunc
gaussian_derivatives: np.ufunc

def use_instruction_set(name: str) -> None:
    """Switch this module's copy of the core to an instruction set."""
