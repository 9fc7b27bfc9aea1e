"""Seeded spectra whose Bayes factors are near one, for comparing the fast evidence with dynesty."""

from pathlib import Path

import astropy.units as u
import numpy as np
import reference
from astropy.table import Table
from scipy.ndimage import correlate1d
from simulated import KM_S, SN3, as_spectrum, grating_spectrum

import ifuml
from ifuml.instruments import Grating

# The counts that each kind of spectrum compares.
KINDS = {
    "noise": (0, 1),
    "faint line": (0, 1),
    "single": (1, 2),
    "blend": (1, 2),
    "faint second": (1, 2),
    "third": (2, 3),
    "grating": (1, 2),
}
WAVELENGTH = np.arange(6450, 6840, 0.9)


def _components(kind, rng):
    """Rows of velocity, broadening and peak signal-to-noise."""

    def log_uniform(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    velocity, broadening, snr = rng.uniform(-500, 500), log_uniform(5, 100), log_uniform(6, 40)
    width, side = np.hypot(broadening, 27), rng.choice([-1, 1])
    faint = log_uniform(5, 100)
    faint = [
        velocity + side * rng.uniform(60, 500),
        faint,
        rng.uniform(2, 5) / np.hypot(1, faint / 27) ** 0.5,
    ]
    if kind == "blend":
        apart = side * width * rng.uniform(0.7, 1.7) * (20 / snr) ** 0.35
        second = [velocity + apart, broadening * log_uniform(0.6, 1.6), snr * rng.uniform(0.3, 1)]
        return [[velocity, broadening, snr], second]
    if kind == "third":
        pair = [[velocity, broadening, snr], [velocity - side * 300, log_uniform(5, 60), 15]]
        return pair + [faint] * rng.integers(2)
    return {
        "noise": [[0, 10, 0]],
        "faint line": [faint],
        "single": [[velocity, broadening, snr]],
        "faint second": [[velocity, broadening, snr], faint],
    }[kind]


def _grating_spectrum(rng, velocity, broadening, snr, ratios, correlated):
    """Brighter lines with their own photon noise, so that weights vary across them."""
    halpha = 4 * snr * np.hypot(broadening, 39) * 0.055
    fluxes = {name: halpha * ratio for name, ratio in ratios.items()}
    lines = reference.grating_lines(WAVELENGTH, 2, 1.3 * velocity, broadening, fluxes).sum(axis=0)
    noise, sigma = rng.normal(size=lines.size), np.sqrt(1 + lines / 6)
    return lines + sigma * (correlate1d(noise, np.sqrt([0.9, 0.1])) if correlated else noise), sigma


def _sitelle_spectrum(rng, velocity, broadening, snr, ratios, correlated):
    axis, width = SN3.spectral_axis.value, SN3.sinc_width.value
    halpha = snr * reference.sincgauss_area(15237 * broadening / reference.C, width) * 0.4307
    fluxes = {name: halpha * ratio for name, ratio in ratios.items()}
    if correlated:
        noise = reference.sitelle_noise(rng, axis.shape, SN3.zpd_index)
    else:
        noise = rng.normal(size=axis.size)
    return reference.sitelle_lines(axis, width, velocity, broadening, fluxes).sum(axis=0) + noise


def fitted_cases(kind, seeds, correlated):
    """Fit a spectrum for each seed. Rows of plain noise follow them, to settle the noise model."""
    rows = []
    for seed in [*seeds, *range(10_000, 10_040)]:
        rng = np.random.default_rng([seed, list(KINDS).index(kind), correlated])
        scene = ("blend", "faint second", "single")[seed % 3] if kind == "grating" else kind
        truth = np.array(_components(scene if seed < 10_000 else "noise", rng), dtype=float).T
        nii = np.exp(rng.uniform(np.log(0.03), 0, truth.shape[1]))
        ratios = {"Halpha": 1, "NII6583": nii, "SII6716": 0.3 * nii, "SII6731": 0.22 * nii}
        if kind == "grating":
            truth[2, 1:] /= 3 if scene == "faint second" else 1
        make = _grating_spectrum if kind == "grating" else _sitelle_spectrum
        rows.append(make(rng, *truth, ratios, correlated))
    rows = np.array(rows)
    if kind == "grating":
        data = (
            grating_spectrum(rows[:, 0], WAVELENGTH, rows[:, 1]),
            Grating(fwhm=2 * u.AA, medium="air"),
        )
    else:
        data = as_spectrum(rows), SN3
    return ifuml.fit(
        *data,
        max_components=KINDS[kind][1],
        velocity_range=(-1000, 1000) * KM_S,
        correlated_noise=correlated,
    )


def compare_with_dynesty():
    """Return the stored dynesty runs, with the fast ln B of each in the column `fast`."""
    table = Table.read(Path(__file__).parent / "data" / "dynesty.csv").group_by(
        ["kind", "correlated"]
    )
    table["fast"] = np.nan
    for (kind, correlated), rows in zip(table.groups.keys, table.groups, strict=True):
        evidence = fitted_cases(kind, rows["seed"], bool(correlated)).log_evidence[: len(rows)]
        rows["fast"][:] = np.diff(evidence[:, KINDS[kind]])[:, 0]
    return table
