"""Velocities, errors and counts on spectra of known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulated import KM_S, SN3, as_spectrum, sn3_sample, velocity_bound

import ifuml
from ifuml import Flag


@pytest.fixture(scope="module")
def singles():
    return sn3_sample(2000, seed=10)


def test_velocities_reach_the_cramer_rao_bound(singles, instruction_set):
    result = ifuml.fit(singles.spectrum, SN3, components=1)
    miss = result.velocity[:, 0].value - singles.velocity[:, 0]
    found = np.abs(miss) < 30
    assert found.mean() > 0.995
    assert np.std((miss / velocity_bound(singles))[found]) == pytest.approx(1, abs=0.1)
    assert np.median(result.noise.value / singles.noise) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("correlated", "model"), [(False, "white"), (True, "interferometer")])
def test_errors_cover_the_truth(correlated, model):
    sample = sn3_sample(1500, broadening=(30, 100), correlated=correlated, seed=11)
    result = ifuml.fit(sample.spectrum, SN3, components=1)
    assert result.settings["noise_model"] == model
    for value, error, truth in [
        (result.velocity, result.velocity_error, sample.velocity),
        (result.broadening, result.broadening_error, sample.broadening),
        (result.flux["Halpha"], result.flux_error["Halpha"], sample.fluxes["Halpha"]),
    ]:
        assert np.mean(abs(value.value - truth) < error.value) == pytest.approx(0.683, abs=0.035)


def test_singles_are_counted_as_one(singles):
    result = ifuml.fit(singles.spectrum, SN3)
    assert np.mean(result.n_components == 1) > 0.985
    assert np.isnan(result.velocity[result.n_components < 2, 1]).all()
    assert_allclose(result.probability.sum(axis=-1), 1)
    assert np.all(result.probability.argmax(axis=-1) == result.n_components)


def test_noise_is_counted_as_none():
    noise = as_spectrum(np.random.default_rng(12).normal(5, 1, (1500, SN3.steps)))
    assert np.mean(ifuml.fit(noise, SN3).n_components == 0) > 0.995
    forced = ifuml.fit(noise, SN3, components=1)
    assert np.all(forced.n_components == 1)
    assert np.mean(forced.flags & Flag.NOT_SIGNIFICANT > 0) > 0.995


@pytest.mark.parametrize("count", [2, 3])
def test_separate_components_are_found_brightest_first(count, instruction_set):
    sample = sn3_sample(300, components=count, snr=(30, 60), weaker=(0.3, 1), seed=13)
    result = ifuml.fit(sample.spectrum, SN3, max_components=3)
    truth = np.sort(sample.velocity)
    apart = np.diff(truth).min(axis=1) > 80
    right = apart & (result.n_components == count)
    assert right.sum() > 0.97 * apart.sum()
    miss = np.sort(result.velocity[right, :count].value) - truth[right]
    assert np.mean(np.abs(miss) < 10) > 0.99
    assert np.all(np.diff(result.total_flux[right]) <= 0)


def test_a_blend_is_resolved_at_high_signal():
    sample = sn3_sample(100, components=2, snr=(200, 200), velocity=(-35, 35), seed=14)
    result = ifuml.fit(sample.spectrum, SN3)
    assert np.mean(result.n_components[np.ptp(sample.velocity, axis=1) > 40] == 2) > 0.9


def test_ranges_bound_the_fit_and_are_flagged():
    sample = sn3_sample(20, velocity=(210, 215), broadening=(60, 70), snr=(50, 50), seed=15)
    ranges = {"velocity_range": (-200, 200) * KM_S, "broadening_range": (5 * KM_S, 40 * KM_S)}
    result = ifuml.fit(sample.spectrum, SN3, components=1, **ranges)
    assert_allclose(result.velocity.value, 200)
    assert_allclose(result.broadening.value, 40)
    assert_allclose(result.velocity_range[0].value, [-200, 200])
    for flag in (Flag.VELOCITY_AT_LIMIT, Flag.BROADENING_AT_LIMIT, Flag.POOR_FIT):
        assert np.all(result.flags & flag)


def test_upper_limits_on_broadening_hold():
    sample = sn3_sample(1000, broadening=(2, 20), snr=(8, 12), seed=17)
    limit = ifuml.fit(sample.spectrum, SN3, components=1).broadening_limit.value
    assert np.isfinite(limit).mean() > 0.7
    assert np.mean(limit < sample.broadening) < 0.03


def test_errors_of_lines_that_run_together():
    sample = sn3_sample(300, broadening=(800, 800), snr=(10, 10), nii=(0.3, 0.3), seed=18)
    result = ifuml.fit(sample.spectrum, SN3, components=1)
    miss = np.abs(result.flux["Halpha"].value - sample.fluxes["Halpha"])
    assert np.mean(miss < result.flux_error["Halpha"].value) == pytest.approx(0.68, abs=0.1)


def test_emission_that_is_left_over_is_flagged():
    sample = sn3_sample(100, components=2, snr=(30, 30), seed=19)
    apart = np.ptp(sample.velocity, axis=1) > 200
    assert np.all(
        ifuml.fit(sample.spectrum, SN3, components=1).flags[apart] & Flag.UNFITTED_EMISSION
    )
    assert not np.any(ifuml.fit(sample.spectrum, SN3).flags & Flag.UNFITTED_EMISSION)
    elsewhere = ifuml.fit(sample.spectrum, SN3, velocity_range=(3000, 3500) * KM_S)
    assert np.mean(elsewhere.flags & Flag.UNFITTED_EMISSION > 0) > 0.95


def test_a_fixed_velocity_does_not_split_a_line_into_twins():
    sample = sn3_sample(200, velocity=(0, 0), snr=(30, 30), seed=20)
    result = ifuml.fit(sample.spectrum, SN3, velocity_range=(0, 0) * KM_S)
    assert np.mean(result.n_components == 1) > 0.9


def test_a_forced_count_keeps_the_systemic_redshift():
    sample = sn3_sample(5, velocity=(3000, 3000), snr=(30, 30), seed=21)
    result = ifuml.fit(sample.spectrum, SN3, components=3)
    assert result.systemic_redshift == pytest.approx(0.010057, abs=1e-5)


def test_only_unresolved_lines_are_flagged_so():
    for broadening, share in [((0.1, 0.1), 0.977), ((40, 40), 0)]:
        sample = sn3_sample(300, broadening=broadening, snr=(20, 20), seed=16)
        result = ifuml.fit(sample.spectrum, SN3, components=1)
        assert np.mean(result.flags & Flag.UNRESOLVED > 0) == pytest.approx(share, abs=0.03)
        assert np.all(result.broadening_error > 0)
        assert np.all(
            np.isfinite(result.broadening_limit) == (result.component_flags & Flag.UNRESOLVED > 0)
        )
        assert all(np.all(flux >= 0) for flux in result.flux.values())
