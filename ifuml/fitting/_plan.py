"""The fit of blocks of spectra over one velocity range."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._typing import FloatArray, IndexArray
from .._units import KM_S, spectral_values_in
from ..doppler import (
    SPEED_OF_LIGHT,
    rapidity_of_redshift,
    rapidity_of_velocity,
    stretch,
    velocity_of_rapidity,
    velocity_per_rapidity,
)
from ..errors import InputError
from ..io import Block
from ..lines import Line, tie_groups, with_others
from ._band import Band
from ._density import density_coordinate
from ._flags import Flag
from ._noise import FREQUENCY, NoiseModel, choose_noise_model
from ._peaks import CLEAR_SNR, strongest_peak
from ._settings import Settings

_CONTINUUM_TERMS = 3
_LEAST_MARGIN = 2500.0  # km/s of continuum beyond the velocity range, on each side of a line
_LEAST_MARGIN_CHANNELS = 25
# Where one line, as Hα does, leads the others twofold, their ratios to it have this steep a tail.
_DOMINANT_SHAPE = 5


class Plan:
    """The lines, channels and noise model with which spectra are fitted.

    Parameters
    ----------
    band : `Band`
    settings : `Settings`
    rapidity_range : tuple of float
        The prior's range in km/s, counted from redshift zero.

    Attributes
    ----------
    lines : tuple of `~ifuml.lines.Line`
    windows : list of slice
        The runs of the band's channels that are fitted, each with a continuum of its own.
    noise : `NoiseModel`
        White, until `learn_noise` is called.
    is_in_doubt : bool
        Whether the emission may be other lines, far outside the range.
    """

    def __init__(self, band: Band, settings: Settings, rapidity_range: tuple[float, float]) -> None:
        self.band, self.settings, self.rapidity_range = band, settings, rapidity_range
        self.noise, self.is_in_doubt = NoiseModel(), False
        self._centre = float(np.mean(rapidity_range))
        margin = max(_LEAST_MARGIN, 2.5 * settings.broadening_range[1])
        self._reach = rapidity_range[1] - self._centre + margin  # of a line's window, in km/s
        self.lines = self._lines_to_fit()
        position = band.line_positions(self.lines, self._centre)
        self._nearest = np.minimum(np.searchsorted(band.position, position), band.position.size - 1)
        self._width = band.instrument.line_width(np.clip(position, *band.position[[0, -1]]))
        channel_width = band.channel_width[self._nearest]
        shape = _kernels.sampled_shape(band.instrument.line_shape, self._width, channel_width)
        self._line_set = _kernels.LineSet(shape, band.direction, position, channel_width)
        self._density_unit = density_coordinate(band.data.unit)
        self.flux_unit = band.data.unit * self._density_unit
        self.windows = self._find_windows()
        self._setup = self._make_setup()

    def _in_band(self, lines: tuple[Line, ...]) -> NDArray[np.bool_]:
        """Tell which lines are in the band for some velocity in the range."""
        ends = self.band.line_positions(lines, self.rapidity_range)
        low, high = self.band.position[[0, -1]]
        return np.asarray((ends.max(axis=0) >= low) & (ends.min(axis=0) <= high))

    def _lines_to_fit(self) -> tuple[Line, ...]:
        """Return the lines that were asked for, and any others that lie in their windows."""
        lines, asked = self.settings.lines, self.settings.asked_for
        is_asked = np.array([asked is None or line.name in asked for line in lines])
        in_band = self._in_band(lines)
        if not np.any(is_asked & in_band):
            names = ", ".join(asked or (line.name for line in lines))
            raise InputError(
                f"{self.band.name}: none of the lines {names} falls in "
                f"{self.band.wavelength_span()} near redshift {stretch(self._centre) - 1:.4f}; "
                "give the redshift or a velocity range, or other lines"
            )
        kept = is_asked & in_band
        position = self.band.line_positions(lines, self._centre)
        is_near = (
            np.abs(self.band.rapidity_between(position, position[:, None])) < 1.2 * self._reach
        )
        for _ in lines:  # each line that is added widens the windows
            kept = kept | (in_band & is_near[kept].any(axis=0))
        if asked is not None:
            kept |= is_asked
        return with_others([line for line, keep in zip(lines, kept, strict=True) if keep], ())

    def _find_windows(self) -> list[slice]:
        lines = self._line_set
        factor = stretch(self._reach)
        least = np.maximum(_LEAST_MARGIN_CHANNELS * lines.channel_width, 10 * self._width)
        low = np.minimum(lines.position / factor, lines.position - least)
        high = np.maximum(lines.position * factor, lines.position + least)
        position = self.band.position[:, None]
        chosen = ((position >= low) & (position <= high))[:, self._in_band(self.lines)].any(axis=1)
        edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
        return [slice(int(start), int(stop)) for start, stop in edges.reshape(-1, 2)]

    def _area_per_flux(self, rapidity: FloatArray | float) -> FloatArray:
        """Return each line's integral over the axis per unit of flux, at rapidities from centre."""
        position = self._line_set.position
        density_position = spectral_values_in(
            position * self.band.instrument.axis_unit, self._density_unit
        )
        density_direction = 1 if self._density_unit.is_equivalent("m") else -1
        change = stretch(np.multiply(rapidity, self.band.direction - density_direction))
        return np.asarray(position / density_position * change[..., None])

    def _make_setup(self) -> _kernels.FitSetup:
        free, group, ratio = tie_groups(self.lines)
        strength = np.array([line.strength for line in free])
        expected = strength[group] * ratio
        in_band = expected * self._in_band(self.lines)
        reference = int(np.argmax(in_band))
        dominates = np.count_nonzero(in_band > 0.5 * in_band[reference]) == 1
        area_per_flux = self._area_per_flux(0)
        channel: IndexArray = np.r_[tuple(self.windows)]
        half_range = self.rapidity_range[1] - self._centre
        return _kernels.FitSetup(
            channel=channel,
            position=self.band.position[channel],
            window_end=np.cumsum([window.stop - window.start for window in self.windows]),
            continuum_terms=_CONTINUUM_TERMS,
            lines=self._line_set,
            width=self._width,
            group=np.array(group),
            ratio=np.array(ratio),
            area_per_flux=area_per_flux / area_per_flux[reference],
            absorbs=np.array([line.absorbed for line in self.lines]),
            reference_line=reference,
            strength=strength / expected[reference],
            reference_shape=_DOMINANT_SHAPE if dominates else 1,
            median_snr=self.settings.priors.median_snr,
            rapidity=(-half_range, half_range),
            broadening=self.settings.broadening_range,
            median_broadening=float(self.settings.priors.median_broadening.to_value(KM_S)),
            whitening=self.noise.whitening,
            independent_share=self.noise.independent_share,
            rescale_sigma=self.settings.rescale_sigma,
            extra_odds=self.settings.priors.extra_odds,
            components=self.settings.components,
            choose_count=self.settings.choose_count,
        )

    def _widths(self, block: Block) -> FloatArray:
        scale = block.width_scale
        if scale is None:
            return self._width[None]
        return np.asarray(self._width * (scale if scale.shape[1] == 1 else scale[:, self._nearest]))

    def learn_noise(self, sample: Block) -> None:
        """Set `noise` from the line-free residuals of some typical spectra."""
        trial = replace(self._setup, components=2, choose_count=True, rescale_sigma=True)
        found = _kernels.fit(trial, sample.flux, sample.sigma, self._widths(sample), residuals=True)
        lines, residual = self._line_set, found["residual"] / found["noise"][:, None]
        if sample.sigma is not None:
            for pulls, errors in zip(residual, sample.sigma[:, trial.channel], strict=True):
                if (used := np.isfinite(pulls)).any():  # the noise is that of a typical channel
                    pulls[used] *= np.median(errors[used]) / errors[used]
        centre = lines.position * stretch(lines.direction * found["rapidity"])[..., None]
        sigma = np.hypot(centre * found["broadening"][..., None] / SPEED_OF_LIGHT, self._width)
        first, last = np.searchsorted(trial.position, [centre - 3 * sigma, centre + 3 * sigma])
        for row, component, line in np.argwhere(last > first):
            residual[row, first[row, component, line] : last[row, component, line]] = np.nan
        residual[:, trial.window_end[:-1]] = np.nan
        power = self.band.instrument.noise_spectrum(FREQUENCY, float(lines.channel_width.mean()))
        self.use_noise(choose_noise_model(residual, _CONTINUUM_TERMS * len(self.windows), power))

    def use_noise(self, noise: NoiseModel) -> None:
        """Set `noise`."""
        self.noise = noise
        self._setup = self._make_setup()

    def velocity(self, rapidity: FloatArray) -> FloatArray:
        """Turn the core's rapidities into velocities relative to the redshift."""
        zero = rapidity_of_redshift(self.settings.redshift)
        return velocity_of_rapidity(rapidity + (self._centre - zero))

    def line_fluxes(self, rapidity: FloatArray, by_group: FloatArray) -> FloatArray:
        """Turn the core's fluxes into those of `lines`, in `flux_unit`."""
        setup = self._setup
        per_area = setup.ratio * setup.area_per_flux / self._area_per_flux(rapidity)
        return np.asarray(by_group[..., setup.group] * per_area)

    def fit(self, block: Block, components: int | None = None) -> dict[str, NDArray[Any]]:
        """Fit a block, and return plain arrays named as in `~ifuml.FitResult`.

        Spectra are their first axis. Fluxes have `lines` as their last. `components` replaces the
        count of the settings.
        """
        setup = self._setup
        if components is not None:
            setup = replace(setup, components=components, choose_count=False)
        found = _kernels.fit(setup, block.flux, block.sigma, self._widths(block))
        rapidity, rapidity_error = found.pop("rapidity"), found.pop("rapidity_error")
        found["velocity"] = self.velocity(rapidity)
        found["velocity_error"] = rapidity_error * velocity_per_rapidity(found["velocity"])
        ends = self.velocity(np.array(setup.rapidity))
        found["velocity_range"] = np.broadcast_to(ends, (len(rapidity), 2))
        found["n_components"] = found.pop("count")
        # A clear peak in a spectrum of no emission lies outside the range.
        empty = np.flatnonzero(found["n_components"] == 0)
        snr, _ = strongest_peak(block.rows(empty))
        found["flags"][empty[snr > CLEAR_SNR]] |= Flag.UNFITTED_EMISSION
        if self.is_in_doubt:
            found["component_flags"][np.isfinite(rapidity)] |= Flag.AMBIGUOUS_LINE
            found["flags"][found["n_components"] > 0] |= Flag.AMBIGUOUS_LINE
        for name in ("flux", "flux_error"):
            found[name] = self.line_fluxes(rapidity, found[name])
        return found

    def residual(self, block: Block) -> FloatArray:
        """Return what the fit leaves of a block's one spectrum, with NaN in channels not fitted."""
        found = _kernels.fit(self._setup, block.flux, block.sigma, self._widths(block), True)
        residual = np.full(self.band.position.size, np.nan)
        residual[self._setup.channel] = found["residual"][0]
        return residual

    def posterior(self, block: Block, components: int) -> _kernels.Posterior:
        """Return the core's likelihood and priors for a block's one spectrum."""
        setup = replace(self._setup, components=max(components, self.settings.components))
        return _kernels.Posterior(setup, components, block.flux, block.sigma, self._widths(block))

    def synthesize(
        self, block: Block, velocity: FloatArray, broadening: FloatArray, flux: FloatArray
    ) -> FloatArray:
        """Return each component of a block's one spectrum, over the band, without continuum.

        `flux` has the shape (components, lines).
        """
        zero = rapidity_of_redshift(self.settings.redshift)
        rapidity = rapidity_of_velocity(velocity) + (zero - self._centre)
        area = np.nan_to_num(flux) * self._area_per_flux(rapidity)
        return _kernels.synthesize(
            self._line_set,
            self.band.position,
            rapidity[:, None],
            broadening[:, None],
            area,
            self._widths(block),
        )
