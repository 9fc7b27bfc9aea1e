import warnings
from concurrent.futures import ThreadPoolExecutor

import astropy.units as u
import numpy as np
import pytest
from astropy import nddata
from astropy.io import fits
from astropy.wcs import WCS
from io_helpers import SKY, axis_keys, everything, rows
from numpy.testing import assert_allclose, assert_array_equal
from specutils import Spectrum, Spectrum1D

from ifuml.errors import InputError
from ifuml.instruments import Muse
from ifuml.io import read

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "COPY_IF_NEEDED")  # spectral-cube 0.7 under astropy 8
    from spectral_cube import DaskSpectralCube, SpectralCube

CUBE = np.random.default_rng(4).normal(5, 1, (20, 4, 6)).astype("f4")
WAVE = (6500 + 1.25 * np.arange(20)) * u.AA
FLUX = CUBE[:, 0, 0] * u.Jy


def cube_wcs(**changes):
    sky = {key.replace("CD", "PC"): value for key, value in SKY.items()}
    return WCS(sky | axis_keys(**changes))


@pytest.mark.parametrize("shape", [(), (3,), (4, 6), (2, 3, 4)])
@pytest.mark.parametrize("position", [0, 1, 3])
def test_spectra_of_any_shape(shape, position):
    index = min(position, len(shape))
    values = np.random.default_rng(5).random((*shape, 20))
    stored = np.moveaxis(values, -1, index).copy()
    spectrum = Spectrum(
        flux=stored * u.Jy,
        spectral_axis=WAVE,
        spectral_axis_index=index,
        mask=stored > 0.9,
        uncertainty=nddata.StdDevUncertainty(2 * stored),
    )
    data = read(spectrum)
    assert (data.shape, data.unit, data.medium, data.instrument) == (shape, u.Jy, "vacuum", None)
    region = (slice(1, None),) * len(shape)
    block, part = data.block(region, slice(2, 9)), values[region][..., 2:9].reshape(-1, 7)
    assert_array_equal(block.flux, np.where(part > 0.9, np.nan, part))
    assert_array_equal(block.sigma, 2 * part)
    assert_array_equal(spectrum.data, stored)


@pytest.mark.parametrize("index", [0, 2])
def test_whole_rows_are_views(index):
    stored = np.moveaxis(CUBE, 0, index).copy()
    spectrum = Spectrum(flux=stored * u.Jy, spectral_axis=WAVE, spectral_axis_index=index)
    block = read(spectrum).block((slice(1, 3), slice(None)), slice(2, 9))
    assert np.shares_memory(block.flux, spectrum.data)
    assert block.flux.dtype == np.float32


def test_spectrum1d_and_foreign_byte_order():
    with pytest.warns(Warning, match="deprecated"):
        spectrum = Spectrum1D(flux=FLUX.astype(">f4"), spectral_axis=WAVE)
    flux = everything(read(spectrum)).flux
    assert flux.dtype.isnative
    assert_array_equal(flux[0], FLUX.value)


@pytest.mark.parametrize(
    ("kind", "power"),
    [(nddata.StdDevUncertainty, 1), (nddata.VarianceUncertainty, 2), (nddata.InverseVariance, -2)],
)
def test_uncertainties_are_converted_without_underflow(kind, power):
    small = u.Unit(1e-25 * u.Jy)
    uncertainty = kind(np.full(20, 3.0**power, "f4"), unit=small**power)
    data = read(Spectrum(flux=FLUX, spectral_axis=WAVE, uncertainty=uncertainty))
    assert_allclose(everything(data).sigma, 3e-25, rtol=1e-6)


@pytest.mark.parametrize("unit", ["nm", "GHz", "cm-1", "eV"])
def test_any_spectral_unit(unit):
    data = read(Spectrum(flux=FLUX, spectral_axis=WAVE.to(unit, u.spectral())))
    assert type(data.spectral_axis) is u.Quantity
    assert u.allclose(data.spectral_axis.to(u.AA, u.spectral()), WAVE, rtol=1e-12)


@pytest.mark.parametrize("convention", ["optical", "radio", "relativistic"])
def test_velocity_axes(convention):
    rest = 6400 * u.AA
    velocity = WAVE.to("km/s", getattr(u, f"doppler_{convention}")(rest))
    options = {"rest_value": rest, "velocity_convention": convention}
    spectrum = Spectrum(flux=FLUX, spectral_axis=velocity, **options)
    cube = SpectralCube(CUBE * u.Jy, cube_wcs(CTYPE="WAVE")).with_spectral_unit("km/s", **options)
    for source in (spectrum, cube):
        assert u.allclose(read(source).spectral_axis.to(u.AA, u.spectral()), WAVE, rtol=1e-9)


def test_air_survives_the_slicing_of_a_spectrum():
    spectrum = Spectrum(flux=CUBE * u.Jy, wcs=cube_wcs())
    for source in (spectrum, spectrum[:, 1:, 2:], spectrum[:, 1, 2]):
        data = read(source)
        assert data.medium == "air"
        assert u.allclose(data.spectral_axis, WAVE, rtol=1e-12)
    assert read(spectrum[:, 1:, 2:]).wcs is None


@pytest.mark.parametrize("move", [None, "last"])
def test_wcs_follows_the_order_of_the_array(move):
    wcs = cube_wcs()
    data = read(Spectrum(flux=CUBE * u.Jy, wcs=wcs, move_spectral_axis=move))
    y, x = 1, 5
    index = (x, y) if move else (y, x)
    assert_array_equal(data.block(tuple(slice(k, k + 1) for k in index)).flux[0], CUBE[:, y, x])
    expected = wcs.celestial.pixel_to_world(x, y)
    assert data.wcs.array_index_to_world(*index).separation(expected) < 1e-6 * u.arcsec
    assert data.wcs.array_shape == data.shape


def test_a_wcs_that_does_not_match_its_array_is_dropped():
    assert read(Spectrum(flux=CUBE * u.Jy, wcs=cube_wcs(), move_spectral_axis=1)).wcs is None


def test_instruments_from_the_meta(ifu_data):
    muse = read(Spectrum(flux=FLUX, spectral_axis=WAVE, meta={"header": {"INSTRUME": "MUSE"}}))
    assert isinstance(muse.instrument, Muse)
    assert (muse.medium, muse.frame) == ("air", "barycentric")
    path = ifu_data / "sitelle" / "m31_sn3_sky_regions.fits"
    whole, meta = read(path), {"header": fits.getheader(path)}
    part = read(Spectrum(flux=FLUX, spectral_axis=whole.spectral_axis[500:520], meta=meta))
    assert (repr(part.instrument), part.medium) == (repr(whole.instrument), "air")


@pytest.mark.parametrize("kind", [SpectralCube, DaskSpectralCube])
def test_masked_and_cropped_cubes(kind):
    wcs = cube_wcs()
    cube = kind(CUBE * u.Jy, wcs).with_mask(CUBE > 4).with_fill_value(0)
    data = read(cube[2:, 1:, 2:])
    assert (data.shape, data.unit, data.medium) == ((3, 4), u.Jy, "air")
    assert u.allclose(data.spectral_axis, WAVE[2:], rtol=1e-12)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda y: data.block((slice(y, y + 1), slice(None))).flux, range(3)))
    assert_array_equal(np.vstack(found), rows(np.where(CUBE > 4, CUBE, np.nan)[2:, 1:, 2:]))
    expected = wcs.celestial.pixel_to_world_values(2, 1)
    assert_allclose(data.wcs.pixel_to_world_values(0, 0), expected, rtol=1e-12)


def test_dask_chunks_and_no_unit():
    data = read(DaskSpectralCube(CUBE, cube_wcs(CTYPE="WAVE")).rechunk((20, 2, 3)))
    assert (data.chunks, data.unit, data.medium) == ((2, 3), u.one, "vacuum")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"spectral_axis": None}, "must be a wavelength"),
        ({"spectral_axis": np.arange(20) * u.AA}, "positive"),
        ({"spectral_axis": np.arange(20) * u.km / u.s}, "rest value"),
        ({"flux": FLUX * 1j}, "real numbers"),
        ({"flux": FLUX.value * u.ABmag}, "linear unit"),
        ({"uncertainty": nddata.UnknownUncertainty(np.ones(20))}, "UnknownUncertainty"),
    ],
)
def test_unusable_spectra(options, cause):
    spectrum = Spectrum(**{"flux": FLUX, "spectral_axis": WAVE} | options)
    with pytest.raises(InputError, match=cause):
        read(spectrum)
