import astropy.units as u
import calibration as cases
import matplotlib.pyplot as plt
import numpy as np
import pytest
from simulated import KM_S, SN3

import ifuml
from ifuml.errors import InputError
from ifuml.instruments import Grating, Muse, Sitelle


def test_the_chance_is_that_of_independently_simulated_pairs():
    (chance,) = ifuml.detection_chance(SN3, 75 * KM_S, 1, 10, trials=400).chance.ravel()
    rng = np.random.default_rng(90)
    velocity = rng.uniform(-100, 100, 400)
    pairs = cases.lines(velocity, 20, 10) + cases.lines(velocity + 75, 20, 10)
    counts = cases.fit_map(pairs + cases.noise("SITELLE", rng, 400)).n_components
    assert chance == pytest.approx(np.mean(counts == 2), abs=0.08)
    assert 0.02 < chance < 0.9


@pytest.mark.parametrize(
    "instrument",
    [Sitelle("SN2", 3000), Muse(), Grating(fwhm=1 * u.AA), Grating(1500, medium="air")],
)
def test_the_chance_rises_with_separation_ratio_and_signal(instrument):
    found = ifuml.detection_chance(instrument, [0, 400] * KM_S, [0.03, 1], [20, 500], trials=30)
    assert found.chance[..., 0].max() < 0.15
    assert found.chance[0, 0, 1] < 0.15
    assert min(found.chance[0, 1, 1], found.chance[1, 0, 1]) > 0.9
    figure = found.plot()
    assert figure.axes[1].lines[0].get_ydata().tolist() == found.chance[1, 0].tolist()
    plt.close(figure)


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="separation"):
        ifuml.detection_chance(SN3, [10, 20])
    with pytest.raises(InputError, match="give a redshift"):
        ifuml.detection_chance(Sitelle("C4", 3000), 50 * KM_S)
