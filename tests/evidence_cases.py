"""Seeded spectra whose Bayes factors are near one, for comparing the fast evidence with dynesty."""

from pathlib import Path

import numpy as np
import reference
from astropy.table import Table
from simulated import KM_S, SN3, as_spectrum

import ifuml

# The counts that each kind of spectrum compares.
KINDS = {
    "noise": (0, 1),
    "faint line": (0, 1),
    "single": (1, 2),
    "blend": (1, 2),
    "faint second": (1, 2),
    "third": (2, 3),
}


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


def fitted_cases(kind, seeds, correlated):
    """Fit a spectrum for each seed. Rows of plain noise follow them, to settle the noise model."""
    axis, width, rows = SN3.spectral_axis.value, SN3.sinc_width.value, []
    for seed in [*seeds, *range(10_000, 10_040)]:
        rng = np.random.default_rng([seed, list(KINDS).index(kind), correlated])
        velocity, broadening, snr = np.transpose(
            _components(kind if seed < 10_000 else "noise", rng)
        )
        halpha = snr * reference.sincgauss_area(15237 * broadening / reference.C, width) * 0.4307
        nii = np.exp(rng.uniform(np.log(0.03), 0, snr.size))
        ratios = {"Halpha": 1, "NII6583": nii, "SII6716": 0.3 * nii, "SII6731": 0.22 * nii}
        fluxes = {name: halpha * ratio for name, ratio in ratios.items()}
        if correlated:
            noise = reference.sitelle_noise(rng, axis.shape, SN3.zpd_index)
        else:
            noise = rng.normal(size=axis.size)
        rows.append(
            reference.sitelle_lines(axis, width, velocity, broadening, fluxes).sum(0) + noise
        )
    return ifuml.fit(
        as_spectrum(np.array(rows)),
        SN3,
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
