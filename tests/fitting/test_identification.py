"""Which line is which, and at what redshift."""

import astropy.units as u
import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from simulated import KM_S, SN3, as_spectrum, grating_spectrum, sn3_sample

import ifuml
from ifuml import Flag, Line, Priors
from ifuml.errors import InputError
from ifuml.instruments import FILTERS, Muse, Sitelle

MUSE_AXIS = np.arange(4750, 9350, 1.25)
GALAXY = {"OII3726": 0.5, "OII3729": 0.7, "Hbeta": 0.3, "OIII5007": 0.6, "Halpha": 1}
GALAXY |= {"NII6583": 0.3, "SII6716": 0.2, "SII6731": 0.15}


def velocity_of(redshift):
    squared = (1 + np.asarray(redshift)) ** 2
    return reference.C * (squared - 1) / (squared + 1)


def sitelle_spectra(fluxes, velocity, snr, instrument=SN3, size=30):
    axis, width = instrument.spectral_axis.value, instrument.sinc_width.value
    lines = reference.sitelle_lines(axis, width, velocity, 20, fluxes)
    noise = np.random.default_rng(20).normal(size=(size, axis.size)) * lines.max() / snr
    return as_spectrum(lines + noise, instrument)


def muse_spectra(redshifts):
    lines = reference.grating_lines(MUSE_AXIS, 2.6, velocity_of(redshifts), 70, GALAXY)
    noise = np.random.default_rng(21).normal(0, 0.004, lines.shape)
    return grating_spectrum(0.1 + lines + noise, MUSE_AXIS)


def test_a_lone_halpha_is_not_taken_for_nii():
    sample = sn3_sample(1500, nii=(1e-5, 1e-4), velocity=(-900, 900), seed=22)
    result = ifuml.fit(sample.spectrum, SN3, components=1)
    wrong = np.abs(result.velocity[:, 0].value - sample.velocity[:, 0]) > 30
    assert wrong.mean() < 0.005


@pytest.mark.parametrize("halpha", [0.5, 0.1, 0])
def test_strong_data_override_the_ratio_prior(halpha):
    spectra = sitelle_spectra({"Halpha": halpha, "NII6583": 1}, -300, snr=40)
    result = ifuml.fit(spectra, SN3, components=1)
    assert_allclose(result.velocity[:, 0].value, -300, atol=5)
    assert_allclose(result.flux["NII6583"][:, 0].value, 1, atol=0.15)
    assert_allclose(result.flux["NII6583"] / result.flux["NII6548"], 2.948)
    assert not np.any(result.flags & Flag.AMBIGUOUS_LINE)


def test_the_ratio_prior_decides_a_lone_line_and_an_even_one_is_flagged():
    spectra = sitelle_spectra({"SII6716": 1}, 0, snr=20)
    keywords = {"lines": ["SII6716", "SII6731"], "velocity_range": (-900, 900) * KM_S}

    def fit(**ratios):
        return ifuml.fit(spectra, SN3, priors=Priors(line_ratios=ratios), components=1, **keywords)

    for ratios, velocity in [({"SII6731": 0.01}, 0), ({"SII6716": 0.01}, -641)]:
        result = fit(**ratios)
        assert np.median(result.velocity.value) == pytest.approx(velocity, abs=3)
        assert np.mean(result.flags & Flag.AMBIGUOUS_LINE > 0) < 0.2
    assert np.mean(fit(SII6716=1, SII6731=1).flags & Flag.AMBIGUOUS_LINE > 0) > 0.9


@pytest.mark.parametrize("velocity", [-1500, 900, 2750, 7000, 11000])
@pytest.mark.parametrize("nii", [0, 0.4, 1.5])
def test_the_velocity_range_comes_from_the_data(velocity, nii):
    spectra = sitelle_spectra({"Halpha": 1, "NII6583": nii}, velocity, snr=15)
    for data in (spectra, as_spectrum(spectra.data[0])):
        result = ifuml.fit(data, SN3)
        assert_allclose(result.velocity[..., 0].value, velocity, atol=10)
        assert velocity_of(result.systemic_redshift) == pytest.approx(velocity, abs=10)


@pytest.mark.parametrize("separation", [224, 640, 940])
def test_two_bare_halpha_lines_are_no_doublet_at_another_redshift(separation):
    pair = sum(sitelle_spectra({"Halpha": 1}, v, snr=40).data for v in (2000, 2000 + separation))
    result = ifuml.fit(as_spectrum(pair[0]), SN3)
    assert 1950 < result.velocity[0].value < 2050 + separation


@pytest.mark.parametrize("redshift", [0.0, 0.04, 0.25, 0.6, 0.82])
def test_redshifts_across_muse(redshift):
    result = ifuml.fit(muse_spectra(redshift), Muse())
    assert result.systemic_redshift == pytest.approx(redshift, abs=3e-5)
    assert_allclose(result.flux["OIII5007"][0].value, 0.6, rtol=0.1)
    at_rest = result.relative_to(redshift)
    assert abs(at_rest.velocity[0]) < 4 * at_rest.velocity_error[0] + 1 * KM_S


@pytest.mark.parametrize("size", [4, 80])
def test_each_spectrum_of_a_list_has_its_own_redshift(size):
    redshifts = np.random.default_rng(23).uniform(0, 0.7, size)
    result = ifuml.fit(muse_spectra(redshifts), Muse(), components=1)
    assert_allclose(result.velocity[:, 0].value, velocity_of(redshifts), atol=15)
    assert np.isnan(result.flux["Halpha"][redshifts > 0.45]).all()


def test_a_cosmic_ray_does_not_set_the_redshift():
    values = muse_spectra(0.1).data.copy()
    values[1200] += 30
    result = ifuml.fit(grating_spectrum(values, MUSE_AXIS), Muse())
    assert result.systemic_redshift == pytest.approx(0.1, abs=3e-5)


def test_the_range_spans_faint_emission_far_from_the_bright():
    velocity = np.linspace(4200, 5800, 200).reshape(10, 20)
    fluxes = {"Halpha": np.where(velocity > 5600, 5.0, 1.0), "NII6583": 0.3}
    axis, width = SN3.spectral_axis.value, SN3.sinc_width.value
    values = reference.sitelle_lines(axis, width, velocity, 20, fluxes)
    values += np.random.default_rng(26).normal(0, 0.04, values.shape)
    result = ifuml.fit(as_spectrum(values), SN3, components=1)
    assert_allclose(result.velocity[..., 0].value, velocity, atol=10)


def test_a_small_source_in_an_empty_cube_is_found():
    values = np.random.default_rng(24).normal(size=(30, 40, SN3.steps))
    source = sitelle_spectra({"Halpha": 1, "NII6583": 0.3}, 5000, snr=1e6, size=1).data[0]
    values[21, 7:9] += 15 * source / source.max()
    result = ifuml.fit(as_spectrum(values), SN3, max_components=1)
    assert_allclose(result.velocity[21, 7:9, 0].value, 5000, atol=10)


@pytest.mark.parametrize("name", FILTERS)
def test_every_filter(name):
    instrument = Sitelle(name, resolution=4000)
    redshift = {"C1": 0.15, "C2": 0.2, "C3": 0.07, "C4": 0.232}.get(name, 0.001)
    spectra = sitelle_spectra(GALAXY, velocity_of(redshift), snr=200, instrument=instrument, size=3)
    result = ifuml.fit(spectra, instrument, redshift=redshift, components=1)
    assert_allclose(result.velocity.value, 0, atol=3)
    for line in set(result.flux) & set(GALAXY):
        assert_allclose(result.flux[line].value, GALAXY[line], atol=0.03)


def test_lines_that_the_user_defines(monkeypatch):
    monkeypatch.setitem(reference.AIR, "Mine", 6650.0)
    monkeypatch.setitem(reference.AIR, "Twin", 6690.0)
    spectra = sitelle_spectra({"Mine": 2, "Twin": 1}, 1500, snr=50)
    lines = [Line("Mine", 665 * u.nm), Line("Twin", 6690 * u.AA, tied_to="Mine", ratio=0.5)]
    result = ifuml.fit(spectra, SN3, lines=[*lines, "Hbeta"], components=1)
    assert_allclose(result.velocity.value, 1500, atol=3)
    assert_allclose(result.flux["Twin"].value, 1, atol=0.06)
    assert np.isnan(result.flux["Hbeta"]).all()
    assert np.all(result.flags & Flag.LINE_NOT_COVERED)


def test_neighbours_that_were_not_asked_for_are_not_mistaken_for_the_line():
    spectra = sitelle_spectra({"Halpha": 1, "NII6583": 1.5}, 100, snr=40)
    result = ifuml.fit(spectra, SN3, lines=["Halpha"])
    assert list(result.flux) == ["Halpha"]
    assert np.mean(result.n_components == 1) > 0.9
    assert_allclose(result.velocity[:, 0].value, 100, atol=5)
    with pytest.raises(InputError, match="none of the lines Hbeta"):
        ifuml.fit(spectra, SN3, lines=["Hbeta"])


def test_a_lone_line_far_from_the_redshift_is_flagged():
    sn2 = Sitelle("SN2", resolution=3000)
    spectra = sitelle_spectra({"Hbeta": 1}, velocity_of(0.035), snr=20, instrument=sn2)
    assert np.all(ifuml.fit(spectra, sn2).flags & Flag.AMBIGUOUS_LINE)
    told = ifuml.fit(spectra, sn2, redshift=0.035)
    assert np.mean(told.flags & Flag.AMBIGUOUS_LINE > 0) < 0.1
    assert_allclose(told.velocity[:, 0].value, 0, atol=10)
    assert not ifuml.fit(muse_spectra(0.14), Muse()).flags & Flag.AMBIGUOUS_LINE


def test_no_line_in_the_band_is_an_error_that_says_what_to_do():
    noise = np.random.default_rng(25).normal(size=300)
    with pytest.raises(InputError, match="give the redshift"):
        ifuml.fit(grating_spectrum(noise, np.linspace(7500, 7900, 300)), Muse())
