"""Real spectra and cubes, held to their published values and to independent check fits."""

import astropy.units as u
import numpy as np
import pytest
import reference
from astropy.io import fits
from astropy.wcs import WCS
from numpy.testing import assert_allclose
from simulated import KM_S
from sitelle_mocks import HDF5_LAYOUTS, LAYOUTS, SitelleMock

import ifuml
from ifuml import Flag

M57 = "sitelle/m57_spectrum0.hdf5"
MANGA = "spectra/MaNGA_multicomp_test_spectra.fits.gz"

# From ORB's documentation, in 1e-17 erg/s/cm².
M57_FLUXES = {
    "Halpha": (6.92, 0.25),
    "NII6583": (9.78, 0.25),
    "NII6548": (3.16, 0.25),
    "SII6716": (0.28, 0.26),
    "SII6731": (0.97, 0.27),
}


def roughness(velocity):
    """The typical velocity step between neighbours, over the spread of the whole map."""
    return np.nanmedian(np.abs(np.diff(velocity))) / np.nanstd(velocity)


@pytest.mark.parametrize(("correlated_noise", "tolerance"), [(False, 0.1), (True, 0.7)])
def test_m57_as_one_component(ifu_data, instruction_set, correlated_noise, tolerance):
    result = ifuml.fit(ifu_data / M57, components=1, correlated_noise=correlated_noise)
    assert result.velocity[0].value == pytest.approx(67.3, abs=tolerance)
    assert result.broadening[0].value == pytest.approx(19, abs=1)
    assert result.noise.value == pytest.approx(1.8e-18, rel=0.2)
    assert result.flags == 0


def test_m57_with_a_sinc_profile_has_orbs_fluxes(ifu_data):
    result = ifuml.fit(ifu_data / M57, components=1, broadening_range=(0, 0) * KM_S)
    for line, (flux, error) in M57_FLUXES.items():
        assert result.flux[line][0].to_value("1e-17 erg / (s cm2)") == pytest.approx(
            flux, abs=error
        )


def test_muse_cube(ifu_data):
    result = ifuml.fit(ifu_data / "cubes/muse_abell478.fits", components=1)
    assert 0.0856 < result.systemic_redshift < 0.0864
    result = result.relative_to(0.086)
    assert result.velocity[14, 24, 0].value == pytest.approx(-78, abs=3)
    assert np.hypot(result.broadening[14, 24, 0].value, 45) == pytest.approx(160, abs=3)
    for line, flux in [("Halpha", 3280), ("NII6583", 3290)]:
        found = result.flux[line][14, 24, 0].to_value("1e-20 erg / (s cm2)")
        assert found == pytest.approx(flux, rel=0.02)
    detected = result.flags & Flag.NOT_SIGNIFICANT == 0
    assert detected.mean() > 0.7
    assert roughness(np.where(detected, result.velocity[..., 0].value, np.nan)) < 0.2


def test_sami_cube(ifu_data):
    result = ifuml.fit(ifu_data / "cubes/sami_gama485885.fits")
    assert np.count_nonzero(result.n_components == -1) == 221
    assert result.n_components[14, 14] == 1
    assert result.velocity[14, 14, 0].value == pytest.approx(-14, abs=1)
    assert np.hypot(result.broadening[14, 14, 0].value, 31.2) == pytest.approx(48, abs=1.5)
    ratio = result.flux["NII6583"][14, 14, 0] / result.flux["Halpha"][14, 14, 0]
    assert ratio.value == pytest.approx(0.28, abs=0.01)
    velocity = result.velocity[..., 0].value
    assert_allclose(np.nanpercentile(velocity, [2, 98]), [-85, 90], atol=15)
    assert roughness(velocity) < 0.15


def test_manga_spectra_need_two_components(ifu_data):
    result = ifuml.fit(ifu_data / MANGA)
    assert result.n_components.tolist() == [2, 2, 2]
    redshift = fits.getdata(ifu_data / MANGA, "Z")
    double_peaked, winged = (result.relative_to(redshift[row]).velocity[row] for row in (0, 1))
    assert_allclose(np.sort(double_peaked.value), [-95, 162], atol=8)
    assert_allclose(np.sort(winged.value), [-214, 24], atol=20)
    assert result.broadening[2].value.max() == pytest.approx(912, rel=0.1)


def test_califa_spectra(ifu_data):
    result = ifuml.fit(ifu_data / "spectra/NGC2691.COMB.RSS.fits")
    assert_allclose(reference.stretch(result.velocity[:2, 0].value) - 1, 0.0134, atol=3e-4)
    assert result.n_components[2] == 0


def test_sitelle_sky_spectra_can_be_fitted(ifu_data):
    path = ifu_data / "sitelle/m31_sn3_sky_regions.fits"
    sky = [6498.74, 6533.05, 6553.63, 6577.29, 6604.14, 6829.51, 6834.24]
    lines = [ifuml.Line(f"Sky{number}", at * u.AA) for number, at in enumerate(sky)]
    result = ifuml.fit(path, lines=lines, components=1, velocity_range=(0, 150) * KM_S)
    published = fits.getdata(path, "ORCS_FIT")["VSKY"]
    assert np.median(np.abs(result.velocity[:, 0].value - published)) < 3


@pytest.mark.parametrize("layout", LAYOUTS)
def test_oblong_sitelle_cubes(ifu_data, tmp_path, layout):
    mock = SitelleMock(ifu_data, layout)
    y, x = np.indices((7, 12))
    q = 1.022 + 0.003 * x + 0.001 * y if layout in HDF5_LAYOUTS else None
    velocity, halpha = 30.0 * x - 55 * y, 1e-16 * (1 + y + 0.1 * x)
    fluxes = {"Halpha": halpha, "NII6583": 0.4 * halpha}
    flux = reference.sitelle_lines(mock.axis, mock.sinc_width(q), velocity, 15, fluxes)
    flux += np.random.default_rng(40).normal(1e-17, 2e-21, flux.shape)
    path = mock.write(tmp_path / "cube", flux, q=q)

    result = ifuml.fit(path, components=1, output=tmp_path / "maps.fits")

    assert_allclose(result.velocity[..., 0].value, velocity, atol=0.05)
    assert_allclose(result.broadening[..., 0].value, 15, atol=0.3)
    assert_allclose(result.flux["Halpha"][..., 0].to_value("erg / (s cm2)"), halpha, rtol=1e-3)
    written = WCS(fits.getheader(tmp_path / "maps.fits", "VELOCITY_0"))
    assert_allclose(written.all_pix2world(11, 3, 0), ifuml.read(path).wcs.all_pix2world(11, 3, 0))
    assert_allclose(result.spaxel_model(3, 11).residual[50:-50].value, 0, atol=2e-20)
