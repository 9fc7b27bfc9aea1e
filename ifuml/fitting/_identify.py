"""The redshift of emission, from the pattern of its peaks."""

from typing import NamedTuple

import numpy as np

from .._typing import FloatArray
from ..doppler import rapidity_of_redshift
from ..io import Block
from ..lines import LINES, Line, is_built_in, tie_groups, with_others
from ._band import Band
from ._peaks import Peaks, find_peaks
from ._settings import HALF_RANGE, Settings

_ANCHORS = 3  # each of this many peaks is tried as every line
_VISIBLE_SNR = 3.5
_DYNAMIC_RANGE = 30.0  # peaks are scaled down to this signal-to-noise, which hides side lobes
_COMPONENT_REACH = 550.0  # km/s; a peak this near a line may be another component of it
_COMPONENT_COST = 6.5  # the log odds against that
_BLUEST = -2000.0  # km/s
_BRIGHTNESS = np.geomspace(4, 500, 6)  # trial signal-to-noise ratios of the strongest line


class Identifications(NamedTuple):
    """The redshifts that each spectrum may have."""

    rapidity: FloatArray  # (spectra, candidates)
    probability: FloatArray  # likewise
    snr: FloatArray  # of each spectrum's highest peak
    zero: float  # the rapidity of the user's redshift

    def doubt(self, centre: FloatArray | float) -> FloatArray:
        """Return each spectrum's chance of lying far from a centre, under a more open prior."""
        weight = self.probability * np.hypot(1, (self.rapidity - self.zero) / HALF_RANGE)
        is_far = np.abs(self.rapidity - np.reshape(centre, (-1, 1))) > 2 * HALF_RANGE
        return np.asarray((weight * is_far).sum(axis=1) / np.maximum(weight.sum(axis=1), 1e-300))

    def weights(self, least_snr: float) -> FloatArray:
        """Return how much each spectrum counts: nothing without a peak above `least_snr`."""
        return np.asarray(np.clip((self.snr - least_snr) / 5, 0, 1))


def _pattern(settings: Settings) -> tuple[tuple[Line, ...], FloatArray, int]:
    """Return the lines to expect, their strengths, and how many of the first can be the emission.

    Lines that are not fitted still tell which line is which. But if users give only lines of their
    own, those are taken to be what the data show.
    """
    lines = with_others(settings.lines, LINES.values())
    free, group, ratio = tie_groups(lines)
    strength, own = np.array([line.strength for line in free])[group] * ratio, len(settings.lines)
    if not any(is_built_in(line) for line in settings.lines):
        strength[own:] *= 0.1 * strength[:own].max()
    return lines, strength / strength.max(), own


def _log_likelihood(
    band: Band, peaks: Peaks, positions: FloatArray, strength: FloatArray
) -> FloatArray:
    """Score candidates, whose lines lie at `positions` of shape (spectra, candidates, lines)."""
    snr = peaks.snr * np.minimum(1, _DYNAMIC_RANGE / np.maximum(peaks.snr[:, :1], 1))
    snr = np.where(snr > _VISIBLE_SNR, snr, 0)
    kept = max(int(np.count_nonzero(snr, axis=1).max()), 1)
    snr, position, width = (part[:, None, :kept] for part in (snr, peaks.position, peaks.width))

    # Axes are spectra, candidates, peaks and lines.
    distance = np.abs(
        band.rapidity_between(1, positions)[:, :, None]
        - band.rapidity_between(1, position)[..., None]
    )
    nearest = distance.min(axis=-1)
    on_line = nearest < 50 + width
    credit = np.maximum(snr**2 / 2 - np.where(on_line, 0, _COMPONENT_COST), 0)
    explained = np.where(on_line | (nearest < _COMPONENT_REACH), credit, 0).sum(axis=-1)
    seen = ((distance == nearest[..., None]) * (on_line * snr)[..., None]).max(axis=2)

    # Each line's height is exponential, about a brightness that they share.
    in_band = (positions >= band.position[0]) & (positions <= band.position[-1])
    mean = strength[:, None] * _BRIGHTNESS
    unseen = (in_band & (seen == 0)) @ np.log(-np.expm1(-_VISIBLE_SNR / mean))
    heights = unseen - (seen > 0) @ np.log(mean) - seen @ (1 / mean)
    return np.asarray(explained + np.logaddexp.reduce(heights, axis=-1))


def identify(band: Band, settings: Settings, block: Block) -> Identifications:
    """Weigh the ways in which the peaks of each spectrum can be known lines."""
    lines, strength, asked = _pattern(settings)
    peaks = find_peaks(band, block)
    zero = rapidity_of_redshift(settings.redshift)
    shift = band.rapidity_between(
        band.line_positions(lines, zero), peaks.position[:, :_ANCHORS, None]
    )
    shift = shift.reshape(len(shift), -1)
    positions = band.line_positions(lines, zero + shift)

    log_prior = -np.log1p((shift / HALF_RANGE) ** 2)
    wanted = positions[..., :asked]
    possible = ((wanted >= band.position[0] * 0.999) & (wanted <= band.position[-1] * 1.001)).any(
        -1
    )
    possible &= zero + shift > min(zero, 0) + _BLUEST
    score = np.where(possible, _log_likelihood(band, peaks, positions, strength) + log_prior, -1e9)
    weight = np.exp(score - score.max(axis=1, keepdims=True))
    probability = possible * weight / weight.sum(axis=1, keepdims=True)
    return Identifications(zero + shift, probability, peaks.snr[:, 0], zero)


def find_centre(found: Identifications, least_snr: float) -> float:
    """Return the centre of the velocity range that suits most of the spectra, as a rapidity.

    It is that of the redshift if no spectrum has a peak above `least_snr`. It is rounded, and drawn
    to the redshift, so that it seldom depends on any one spectrum.
    """
    zero = found.zero
    votes = found.probability * found.weights(least_snr)[:, None]
    if not votes.any():
        return zero
    rapidity, weight = found.rapidity[votes > 0.01 * votes.max()], votes[votes > 0.01 * votes.max()]
    closeness = np.maximum(1 - ((rapidity[:, None] - rapidity) / (1.5 * HALF_RANGE)) ** 2, 0)
    winner = rapidity[np.argmax(closeness @ weight)]

    agreeing = votes * (np.abs(found.rapidity - winner) < 2 * HALF_RANGE)
    best = np.take_along_axis(found.rapidity, agreeing.argmax(axis=1)[:, None], axis=1)[:, 0]
    support = agreeing.max(axis=1)
    offset = np.percentile(best[support > 0.2 * support.max()], [3, 97]).mean() - zero
    return zero if abs(offset) < 0.3 * HALF_RANGE else zero + 100 * round(offset / 100)
