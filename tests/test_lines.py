import astropy.units as u
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from specutils.utils.wcs_utils import vac_to_air

from ifuml.errors import InputError
from ifuml.lines import (
    LINES,
    STRONG_LINES,
    Line,
    air_to_vacuum,
    resolve_lines,
    tie_groups,
    vacuum_to_air,
)

ORB_AIR_WAVELENGTHS = {
    "Halpha": 6562.819,
    "NII6548": 6548.05,
    "NII6583": 6583.45,
    "SII6716": 6716.440,
    "SII6731": 6730.816,
    "Hbeta": 4861.333,
    "OIII4959": 4958.911,
    "OIII5007": 5006.843,
    "OII3726": 3726.032,
    "OII3729": 3728.815,
    "OI6300": 6300.304,
    "HeI6678": 6678.152,
}


@pytest.mark.parametrize(("name", "air"), ORB_AIR_WAVELENGTHS.items())
def test_rest_wavelengths(name, air):
    assert LINES[name].rest_wavelength("air") == air
    vacuum = LINES[name].rest_wavelength("vacuum") * u.AA
    assert_allclose(vac_to_air(vacuum, method="Morton2000").to_value(u.AA), air, atol=1e-5, rtol=0)


@given(st.floats(2100, 25_000))
def test_air_and_vacuum_agree_with_specutils(vacuum):
    expected = vac_to_air(vacuum * u.AA, method="Morton2000").to_value(u.AA)
    assert_allclose(vacuum_to_air(vacuum), expected, rtol=1e-12)
    assert_allclose(air_to_vacuum(expected), vacuum, rtol=1e-10)


def test_far_ultraviolet_wavelengths_stay_in_vacuum():
    assert Line("Lya", 121.567 * u.nm, medium="vacuum").rest_wavelength("air") == pytest.approx(
        1215.67
    )


def test_strong_lines_tie_their_doublets_by_flux():
    free, group, ratio = tie_groups(resolve_lines(STRONG_LINES))
    ties = {
        line.name: (free[index].name, round(1 / share, 3))
        for line, index, share in zip(STRONG_LINES, group, ratio, strict=True)
        if line not in free
    }
    assert ties == {"NII6548": ("NII6583", 2.948), "OIII4959": ("OIII5007", 2.98)}
    assert {line.name for line in STRONG_LINES} == set(reference.AIR)


def test_names_in_any_case_mix_with_own_lines():
    argon = Line("ArIII7136", 7135.79 * u.AA)
    assert resolve_lines([" halpha", argon]) == (LINES["Halpha"], argon)


def test_half_of_a_built_in_doublet_is_free():
    (line,) = resolve_lines("NII6548")
    assert line.tied_to is None
    assert_allclose(line.strength, LINES["NII6583"].strength / 2.948)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: resolve_lines("Hzeta"), "unknown line"),
        (lambda: resolve_lines([]), "give 1 to"),
        (lambda: resolve_lines(["Halpha", "HALPHA"]), "twice"),
        (lambda: resolve_lines(Line("A", 1 * u.um, tied_to="B")), "not among the lines"),
        (lambda: resolve_lines(Line("A", 1 * u.um, tied_to="A")), "itself tied"),
        (lambda: Line("[NII]", 6583 * u.AA), "name"),
        (lambda: Line("A", 6583), "needs a unit"),
        (lambda: Line("A", -1 * u.AA), "positive"),
        (lambda: Line("A", 1 * u.um, strength=np.nan), "strength"),
        (lambda: Line("A", 1 * u.um, medium="water"), "medium"),
    ],
)
def test_wrong_lines(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
