import pickle
from functools import cache

import mpmath
import numpy as np
import pytest
import reference
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ifuml import _kernels as kernels

pytestmark = pytest.mark.usefixtures("instruction_set")

SIGMAS = [0, 1e-12, 1e-6, 1e-3, 0.03, 0.1, 0.3, 0.45, 0.7, 1, 1.4, 2, 2.5, 2.53, 4, 12, 300]


def exact_sincgauss(offset, sigma, width=1):
    if sigma == 0:
        return mpmath.sinc(mpmath.pi * offset / width)
    a = mpmath.pi * sigma / (mpmath.sqrt(2) * width)
    b = offset / (mpmath.sqrt(2) * sigma)
    return mpmath.exp(-(b**2)) * mpmath.erf(a + 1j * b).real / mpmath.erf(a)


@cache
def exact_profile(sigma):
    """Offsets on both sides of each change of formula, and the profile there."""
    edges = np.outer([28 / np.pi, 100 / np.pi], [0.999, 1.001]).ravel()
    offsets = np.sort([0, 1e-9, *edges, *np.geomspace(0.05, 3000, 40), *np.linspace(-12, 12, 31)])
    with mpmath.workdps(70):
        values = [float(exact_sincgauss(mpmath.mpf(x), mpmath.mpf(sigma))) for x in offsets]
    return offsets, np.array(values)


@pytest.mark.parametrize("sigma", SIGMAS)
def test_sincgauss_is_exact_from_sinc_to_gaussian(sigma):
    offsets, expected = exact_profile(sigma)
    assert_allclose(kernels.sincgauss(offsets, 1, 0, sigma, 1), expected, rtol=0, atol=2e-13)
    # Alone in its vector, each offset gets the shortest formula that is allowed for it.
    alone = [kernels.sincgauss(offset, 1, 0, sigma, 1) for offset in offsets]
    assert_allclose(alone, expected, rtol=0, atol=2e-13)


def test_sincgauss_matches_faddeeva_on_a_dense_grid():
    offsets = np.linspace(-150, 150, 4001)
    sigmas = np.geomspace(0.01, 30, 60)[:, None]
    values = kernels.sincgauss(offsets + 15237, 3, 15237, sigmas, 2.5)
    expected = 3 * reference.sincgauss((offsets + 15237) - 15237, sigmas, 2.5)
    assert_allclose(values, expected, rtol=0, atol=1e-12)


def test_sinc_and_gaussian():
    x = np.linspace(-80, 80, 1003)
    assert_allclose(kernels.sinc(x, 2, 1, 1.7), 2 * np.sinc((x - 1) / 1.7), rtol=0, atol=1e-13)
    assert_allclose(kernels.gaussian(x, 2, 1, 3), 2 * np.exp(-((x - 1) ** 2) / 18), rtol=1e-12)


@cache
def exact_derivatives(sigma):
    offsets = np.array([0, 0.4, -2.2, 9.1, 12.5, -14, 33, 47, 400.3])

    def model(x, amplitude, mean, stddev, width):
        return amplitude * exact_sincgauss(x - mean, stddev, width)

    orders = np.eye(5, dtype=int)[1:].tolist()
    with mpmath.workdps(40):
        table = [[mpmath.diff(model, (x, 2, 0.1, sigma, 1.3), n) for x in offsets] for n in orders]
    return offsets, np.array(table, dtype=float)


@pytest.mark.parametrize("sigma", [0.01, 0.4, 1.3, 2.6, 5])
def test_sincgauss_derivatives(sigma):
    offsets, expected = exact_derivatives(sigma)
    alone = [kernels.sincgauss_derivatives(x, 2, 0.1, sigma, 1.3) for x in offsets]
    assert_allclose(np.transpose(alone), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["sinc", "gaussian"])
def test_derivatives_of_the_simple_shapes(name):
    shape, x, parameters = getattr(kernels, name), np.linspace(-40, 40, 77), np.array([2, 0.3, 1.7])
    derivatives = getattr(kernels, f"{name}_derivatives")(x, *parameters)
    for step, derivative in zip(1e-6 * np.eye(3), derivatives, strict=True):
        numerical = (shape(x, *(parameters + step)) - shape(x, *(parameters - step))) / 2e-6
        assert_allclose(derivative, numerical, atol=1e-7)


widths = st.floats(0, 1e300, allow_subnormal=False)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(x=st.floats(allow_nan=False), sigma=widths, width=widths)
def test_sincgauss_is_never_nan(x, sigma, width):
    values = kernels.sincgauss([x, 0], 1, 0, sigma, width)
    assert -0.22 < values[0] < 1 + 1e-12
    assert values[1] == pytest.approx(1, abs=1e-12)


def test_nan_stays_in_its_own_element():
    values = kernels.sincgauss([0, np.nan, 0.5, np.inf], 1, 0, 0.4, 1)
    assert_allclose(values, [1, np.nan, 0.703444, 0], atol=1e-6)
    assert np.isnan(kernels.sincgauss(1, 1, 0, [np.nan, 1], [1, np.nan])).all()


def test_ufuncs_broadcast_stride_cast_and_pickle():
    rng = np.random.default_rng(0)
    x, sigma = rng.uniform(-30, 30, (2, 1400)), rng.uniform(0.1, 3, 700)
    out = np.zeros(2100)
    kernels.sincgauss(x[0, ::-2], 1, 0, sigma, 1, out=out[::3])
    assert_allclose(out[::3], reference.sincgauss(x[0, ::-2], sigma, 1), atol=1e-12)
    assert_allclose(kernels.sinc(x[1, ::2], 1, 0, 1), np.sinc(x[1, ::2]), atol=1e-13)
    assert_array_equal(out[1::3], 0)
    assert_allclose(kernels.sinc(np.arange(3, dtype=">i2"), 1, 0, 2), [1, 2 / np.pi, 0], atol=1e-14)
    assert pickle.loads(pickle.dumps(kernels.sincgauss)) is kernels.sincgauss
