"""Import this first: it keeps libraries to one thread, and finds the tests' simulations."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DYNESTY_TABLE = ROOT / "tests" / "data" / "dynesty.csv"

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(ROOT / "tests"))
