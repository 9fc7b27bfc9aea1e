import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st
from io_helpers import everything, refused, write
from numpy.testing import assert_allclose, assert_array_equal
from sitelle_mocks import FITS_LAYOUTS, HDF5_LAYOUTS, LAYOUTS, SitelleMock

from ifuml.errors import ReadError
from ifuml.io import read

SHAPE = (7, 11)
FLAM = u.erg / u.s / u.cm**2 / u.AA
HALPHA = 1e8 / 6562.819


def random_flux(mock, shape=SHAPE):
    return np.random.default_rng(1).normal(2e-18, 3e-18, (*shape, mock.steps))


def q_ramp(shape=SHAPE):
    y, x = np.meshgrid(*((np.arange(size) + 0.5) / size for size in shape), indexing="ij")
    return 1.022 + 0.03 * y + 0.006 * x


def cube_of(data):
    return everything(data).flux.reshape(*data.shape, -1)


@pytest.fixture
def written(ifu_data, tmp_path):
    """Write a cube of noise, and return its mock, its flux and its path."""

    def build(layout, q=None, mask=None, **changes):
        mock = SitelleMock(ifu_data, layout, **changes)
        flux = random_flux(mock)
        return mock, flux, mock.write(tmp_path / "cube", flux, q, mask)

    return build


@pytest.fixture(scope="module", params=LAYOUTS)
def opened(request, ifu_data, tmp_path_factory):
    mock = SitelleMock(ifu_data, request.param)
    flux = random_flux(mock)
    data = read(mock.write(tmp_path_factory.mktemp("sitelle") / "cube", flux))
    if mock.layout in ("level3", *FITS_LAYOUTS):
        flux[..., np.isnan(mock.header["flambda"])] = np.nan
    return mock, flux, data


def test_every_layout_gives_the_true_flux(opened):
    _, flux, data = opened
    assert (data.shape, data.unit, data.medium, data.frame) == (SHAPE, FLAM, "air", "observed")
    assert not data.has_sigma
    assert cube_of(data).dtype == np.float32
    assert_allclose(cube_of(data), flux, rtol=1e-6)


def test_axis_and_line_width_are_those_that_orb_stored(opened, ifu_data):
    mock, _, data = opened
    axis = data.spectral_axis.to_value("cm-1")
    if mock.layout.startswith("level1"):
        assert_allclose(axis, 14099.1060729 + 5.50746330974 * np.arange(320), rtol=1e-10)
        assert data.target == "NGC6946"
    else:
        real = json.loads((ifu_data / "sitelle" / "m31_level3_attrs.json").read_text())
        assert_allclose(axis, real["base_axis"], rtol=1e-12)
        assert_allclose(data.instrument.sinc_width.value * 1.20671, real["line_fwhm"], rtol=1e-5)
        assert_allclose(data.instrument.resolution, real["resolution"], rtol=1e-5)
    assert data.instrument.filter == "SN3"
    assert_allclose(data.instrument.sinc_width.value, mock.sinc_width())


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
def test_wcs_matches_astropy_on_the_original_header(opened):
    mock, _, data = opened
    cards = [(k, v) for k, v in mock.header.items() if k.isupper()]
    original = WCS(fits.Header(cards), naxis=2)
    pixels = [[0, 0], [2047, 10], [300, 2063]]
    assert_allclose(
        data.wcs.all_pix2world(pixels, 0), original.all_pix2world(pixels, 0), rtol=0, atol=1e-10
    )
    assert (data.wcs.sip is not None) == mock.layout.startswith("level1")
    assert data.wcs.array_shape == SHAPE


@given(y=st.slices(SHAPE[0]), x=st.slices(SHAPE[1]), start=st.integers(0, 800))
def test_any_block_is_that_part_of_the_cube(opened, y, x, start):
    mock, flux, data = opened
    region = slice(y.start, y.stop), slice(x.start, x.stop)
    channels = slice(start % mock.steps, start % mock.steps + 30)
    expected = flux[(*region, channels)]
    found = data.block(region, channels).flux
    assert_allclose(found, expected.reshape(-1, expected.shape[2]), rtol=1e-6)


def test_pickled_copies_and_threads_read_the_same(opened):
    _, flux, data = opened
    copy = pickle.loads(pickle.dumps(data))
    with ThreadPoolExecutor(4) as pool:
        rows = pool.map(lambda y: copy.block((slice(y, y + 1), slice(None))).flux, range(SHAPE[0]))
        assert_allclose(np.stack(list(rows)), flux, rtol=1e-6)


def test_level3_check_value(written):
    _, _, path = written("level3", flambda=7.359e-17, step_nb=469, exposure_time=38)
    with h5py.File(path, "r+") as root:
        root["data"][...] = 1
    assert_allclose(cube_of(read(path)), 4.13e-21, rtol=1e-3)


def test_complex_level2_with_flambda_is_level3(written):
    _, flux, path = written("level3", level3=None, level2=True, flux_calibration=False)
    assert_allclose(cube_of(read(path))[..., :800], flux[..., :800], rtol=1e-6)


def test_calibrated_values_are_not_calibrated_twice(written):
    _, flux, path = written("level2.5", flambda2=None, flux_calibration=False)
    assert_allclose(cube_of(read(path)), flux, rtol=1e-6)


@pytest.mark.parametrize("flambda", [None, 1.0, np.nan, [4e-16, 4e-16]])
def test_counts_without_a_calibration_stay_counts(written, flambda):
    mock, flux, path = written("level3")
    with h5py.File(path, "r+") as root:
        del root.attrs["flambda"]
        if flambda is not None:
            root.attrs["flambda"] = flambda
    data = read(path)
    assert data.unit == u.count
    assert_allclose(cube_of(data), mock.counts(flux), rtol=1e-6)


def test_level1_counts_do_not_get_flambda(ifu_data, tmp_path):
    mock = SitelleMock(ifu_data, "level1")
    counts = random_flux(mock) * 1e22
    data = read(mock.write(tmp_path / "cube", counts))
    assert data.unit == u.count
    assert_allclose(cube_of(data), counts, rtol=1e-6)


def test_magnitude_is_judged_away_from_a_blank_centre(ifu_data, tmp_path):
    mock = SitelleMock(ifu_data, "level2.5", flambda2=None)
    flux = random_flux(mock, (20, 24))
    flux[8:, 8:] = np.nan
    assert_allclose(cube_of(read(mock.write(tmp_path / "cube", flux))), flux, rtol=1e-6)


def test_orb_export_with_a_single_flambda(written):
    _, flux, path = written("orb_fits", flambda=4e-16)
    assert_allclose(cube_of(read(path)), flux, rtol=1e-6)


def test_orb_export_of_level_2p5_is_left_alone(written):
    _, flux, path = written("orb_fits")
    with fits.open(path, "update") as hdus:
        hdus[0].data[...] = np.moveaxis(flux, 2, 0)
    assert_allclose(cube_of(read(path)), flux, rtol=1e-6)


def test_export_cropped_in_channels_keeps_its_line_width(written, tmp_path):
    mock, flux, path = written("fork_fits")
    values, header = fits.getdata(path, header=True)
    header["CRPIX3"] -= 300
    fits.writeto(tmp_path / "cut.fits", values[300:600], header)
    data = read(tmp_path / "cut.fits")
    assert_allclose(data.spectral_axis.value, mock.axis[300:600], rtol=1e-11)
    assert_allclose(data.instrument.sinc_width.value, mock.sinc_width())
    assert_allclose(cube_of(data), flux[..., 300:600], rtol=1e-6)


@pytest.mark.parametrize(("axis", "unit"), [(3, "m"), (1, "cm-1")])
def test_level1_exports_are_in_wavenumbers_whatever_they_say(ifu_data, tmp_path, axis, unit):
    mock = SitelleMock(ifu_data, "level1")
    scan = ("STEP", "ORDER", "STEPNB", "ZPDINDEX", "AXISCORR", "FILTER", "FLAMBDA", "BUNIT")
    keys = {key: mock.header[key] for key in scan}
    keys |= {f"{key}{axis}": mock.header[f"{key}3"] for key in ("CRVAL", "CDELT", "CRPIX")}
    keys |= {f"CUNIT{axis}": unit, f"CTYPE{axis}": "WAVE-SIP" if axis == 3 else "WAVE"}
    flux = random_flux(mock, (2, 3) if axis == 3 else ())
    data = read(write(tmp_path / "old.fits", primary=np.moveaxis(flux, -1, 0), keys=keys))
    assert_allclose(data.spectral_axis.to_value("cm-1"), mock.axis, rtol=1e-10)
    assert (data.unit, data.medium) == (FLAM, "air")
    assert_array_equal(cube_of(data), flux)


def test_odd_orders_start_one_channel_up(written):
    _, _, path = written("level2", order=15.0, step=5304.168, filter_name=np.bytes_("SN4"))
    data = read(path)
    span = 1e7 * 1.0374712062298759 / (2 * 5304.168)
    assert_allclose(data.spectral_axis.value[[0, -1]], [15 * span + span / 840, 16 * span])
    assert data.instrument.filter == "SN4"


def test_the_array_outranks_step_nb(written):
    mock, _, path = written("level2", step_nb=500)
    with h5py.File(path, "r+") as root:
        root.attrs["step_nb"] = 840
    assert_allclose(read(path).spectral_axis.value, mock.axis)


@pytest.mark.parametrize(("apodization", "shape"), [("None", "sinc"), (1.5, "gaussian")])
def test_apodization(written, apodization, shape):
    assert read(written("level1", APODIZ=apodization)[2]).instrument.line_shape == shape


def test_no_zpd_index_leaves_the_instrument_unknown(written):
    assert read(written("level1", ZPDINDEX=None)[2]).instrument is None


@pytest.mark.parametrize("layout", HDF5_LAYOUTS)
@pytest.mark.parametrize("map_shape", [SHAPE, (3, 4)])
def test_each_pixel_has_its_own_line_width(written, layout, map_shape):
    mock, _, path = written(layout, q=q_ramp(map_shape))
    data = read(path)
    region = slice(1, 6), slice(3, 11)
    widths = data.block(region, slice(9)).width_scale * data.instrument.sinc_width.value
    assert_allclose(widths, mock.sinc_width(q_ramp()[region]).reshape(-1, 1))


@pytest.mark.parametrize("map_shape", [SHAPE, (5, 6)])
def test_bad_calibration_values_do_not_spread(written, map_shape):
    q = q_ramp(map_shape)
    q[0, 0], q[2, 3], q[4, 1] = np.nan, 0, 1e9
    mock, _, path = written("level2", q=q)
    assert_allclose(everything(read(path)).width_scale.ravel(), q_ramp().ravel() / mock.q, 0.01)


def test_padding_becomes_nan(ifu_data, tmp_path):
    mock = SitelleMock(ifu_data, "level2")
    flux = random_flux(mock)
    flux[3, 3, :4] = flux[3, 3, 400] = 0
    found = cube_of(read(mock.write(tmp_path / "cube", flux, q_ramp())))
    own = mock.pixel_axis(q_ramp())
    beyond = np.maximum(own[..., :1] - mock.axis, mock.axis - own[..., -1:])
    assert (beyond > 100).any()
    assert np.isnan(found[beyond > 1.1]).all()
    assert np.isnan(found[3, 3, :4]).all()
    assert found[3, 3, 400] == 0
    assert np.isfinite(found[(beyond < 0) & (flux != 0)]).all()


def test_mask_multiplies_and_zero_is_missing(written):
    mask = np.ones(SHAPE)
    mask[1, 9], mask[5, 2] = 0, 0.5
    _, flux, path = written("level2", mask=mask)
    flux[1, 9], flux[5, 2] = np.nan, flux[5, 2] / 2
    assert_allclose(cube_of(read(path)), flux, rtol=1e-6)


@pytest.mark.parametrize(
    ("layout", "changes"), [("level1", {"WAVCALIB": False}), ("level2", {"axis_corr": None})]
)
def test_pixels_on_their_own_axes_come_out_on_one(ifu_data, tmp_path, layout, changes):
    mock = SitelleMock(ifu_data, layout, **changes)
    q = q_ramp()

    def line(axis):
        return 1e-16 * (0.1 + np.sinc((axis - HALPHA) / mock.sinc_width(q)[..., None]))

    stored_q = q.copy()
    stored_q[6, 10] = np.nan
    data = read(mock.write(tmp_path / "cube", line(mock.pixel_axis(q)), stored_q))
    axis = data.spectral_axis.value
    expected = line(axis)
    expected[6, 10] = np.nan
    band = slice(*np.searchsorted(axis, data.instrument.band))
    block = data.block((slice(None), slice(None)), band)
    assert_allclose(block.flux, expected[..., band].reshape(77, -1), rtol=0, atol=1e-19)
    assert np.isfinite(block.width_scale).all()
    widths = block.width_scale.ravel() * data.instrument.sinc_width.value
    assert_allclose(widths[:-1], mock.sinc_width(q).ravel()[:-1])
    assert np.isnan(cube_of(data)[0, 0, axis > mock.pixel_axis(q[0, 0])[-1]]).all()


def test_chunks_are_the_stored_ones_in_numpy_order(written):
    _, _, path = written("level3")
    with h5py.File(path) as root:
        assert read(path).chunks == root["data"].chunks[1::-1]


def test_m57(ifu_data):
    path = ifu_data / "sitelle" / "m57_spectrum0.hdf5"
    data = read(path)
    block = everything(data)
    with h5py.File(path) as root:
        axis, stored, fwhm = root["axis"][()], root["data"][()].real, root.attrs["line_fwhm"]
    assert (data.shape, data.unit, data.target, block.sigma) == ((), FLAM, "M57", None)
    assert_array_equal(data.spectral_axis.value, axis)
    assert_array_equal(block.flux[0, axis < 15860], stored[axis < 15860])
    assert np.isnan(block.flux[0, axis > 15865]).all()
    assert_allclose(data.instrument.sinc_width.value * 1.20671, fwhm, rtol=1e-5)


def test_single_spectrum_in_counts_with_its_own_width(ifu_data, tmp_path):
    original = ifu_data / "sitelle" / "m57_spectrum0.hdf5"
    path = shutil.copyfile(original, tmp_path / "spectrum.hdf5")
    with h5py.File(path, "r+") as root:
        root["vector"] = root.pop("data")[()] * 593 * 15 / root.attrs["flambda"]
        root["mask"] = np.arange(593) != 250
        root.attrs.update(level3=True, calib_coeff_orig=1.01 * root.attrs["calib_coeff"])
    block, expected = everything(read(path)), everything(read(original)).flux
    expected[0, 250] = np.nan
    assert_allclose(block.flux[0, 100:], expected[0, 100:])
    assert_allclose(block.width_scale, [[1.01]])


def test_m31_sky_regions(ifu_data):
    path = ifu_data / "sitelle" / "m31_sn3_sky_regions.fits"
    data, stored = read(path), fits.getdata(path)
    assert (data.shape, data.unit, data.medium) == ((67,), FLAM, "air")
    assert_allclose(data.instrument.resolution, 4733.5, atol=0.05)
    assert_allclose(data.spectral_axis.value[0], 14100.6583433979)
    assert_array_equal(everything(data).flux, np.where(stored == 0, np.nan, stored))


@pytest.mark.parametrize(
    ("layout", "changes", "cause"),
    [
        ("level3", {"wavetype": "WAVELENGTH"}, "wavenumber axis"),
        ("level3", {"filter_name": "V"}, "unknown SITELLE filter"),
        ("level3", {"instrument": "spiomm"}, "without SITELLE's"),
        ("level3", {"axis_corr": 3.0}, "axis_corr must be"),
        ("level3", {"zpd_index": "early"}, "zpd_index must be"),
        ("level1", {"AXISCORR": None, "WAVTYPE": None, "WAVCALIB": None}, "interferograms"),
        ("fork_fits", {"wavenumber_calibration": False}, "own axis"),
        ("fork_fits", {"filter_name": "SN1"}, "outside the filter"),
    ],
)
def test_unusable_parameters(written, layout, changes, cause):
    refused(written(layout, **changes)[2], cause)


@pytest.mark.parametrize(
    ("layout", "changes", "lost", "cause"),
    [
        ("level1", {}, "quad004", "quad004/data is missing"),
        ("level1_frames", {}, "frame00319", "frame00319/data is missing"),
        ("level2", {}, "data", "neither a cube nor a spectrum"),
        ("level2", {"axis_corr": None}, "calib_map", "no usable calib_map"),
    ],
)
def test_missing_datasets(written, layout, changes, lost, cause):
    path = written(layout, **changes)[2]
    with h5py.File(path, "r+") as root:
        del root[lost]
    refused(path, cause)


@pytest.mark.parametrize("layout", ["level1", "level3", "orb_fits"])
def test_truncation_before_and_after_opening(written, layout):
    path = written(layout)[2]
    data = read(path)
    path.write_bytes(path.read_bytes()[:-5000])
    refused(path, "truncated")
    with pytest.raises(ReadError, match="cube: it has changed"):
        everything(data)


@pytest.mark.parametrize("side", [2048, 10**6])
def test_full_size_cubes_open_lazily_and_absurd_ones_not_at_all(written, side):
    path = written("level3")[2]
    with h5py.File(path, "r+") as root:
        del root["data"], root["calib_map"]
        root.create_dataset("data", (side, side + 16, 840), "c8", chunks=(32, 33, 14))
    if side > 2048:
        refused(path, "100,000,000 spectra")
    else:
        data = read(path)
        assert data.shape == (2064, 2048)
        assert data.block((slice(2060, None), slice(5)), slice(300, 310)).flux.shape == (20, 10)
