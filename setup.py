"""Build the C++ core and its two bindings. The project's metadata is in pyproject.toml."""

from pathlib import Path

import numpy as np
import pybind11
from Cython.Build import cythonize
from setuptools import Extension, setup

# Instruction sets are switched on inside the source, so every file takes the same flags. None of
# these changes how NaN and infinity behave.
FLAGS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fvisibility=hidden"]


def files(folder: str, pattern: str) -> list[str]:
    """List the matching files below a folder."""
    return sorted(path.as_posix() for path in Path(folder).rglob(pattern))


def binding(name: str, source: str, include: str) -> Extension:
    """Describe an extension module that links to the core."""
    return Extension(
        f"ifuml._kernels.{name}",
        [f"ifuml/_kernels/{source}"],
        include_dirs=["cextern", include],
        depends=files("cextern", "*.?pp") + files("ifuml", "*.hpp"),
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        extra_compile_args=FLAGS,
        language="c++",
    )


core = {
    "sources": files("cextern", "*.cpp"),
    "obj_deps": {"": files("cextern", "*.hpp")},
    "cflags": FLAGS,
}
batched = binding("_batched", "_batched.cpp", pybind11.get_include())
ufuncs = binding("_ufuncs", "_ufuncs.pyx", np.get_include())

setup(
    libraries=[("ifuml_core", core)],
    ext_modules=[batched, *cythonize(ufuncs, build_dir="build/cython", language_level=3)],
)
