"""Run each page's examples in an empty folder, with no windows."""

import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    yield
    plt.close("all")
