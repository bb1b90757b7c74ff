import numpy as np
import pytest
from scipy.stats import qmc

from risk.core.sobol import BITS, MOST_AXES, sobol_points


@pytest.mark.parametrize("count", [1, 2, 1000, 8192])
def test_the_plain_sequence_is_scipys(count):
    expected = qmc.Sobol(MOST_AXES, scramble=False).random_base2(13)[:count]
    assert np.array_equal(sobol_points(MOST_AXES, count, None).T / 2**BITS, expected)


@pytest.mark.parametrize("seed", range(3))
def test_scrambled_points_are_as_even_as_plain_ones(seed):
    points = sobol_points(MOST_AXES, 1024, np.random.default_rng(seed))
    assert (np.sort(points >> BITS - 10) == np.arange(1024)).all()
    squares = 32 * (points[0] >> BITS - 5) + (points[1] >> BITS - 5)
    assert len(np.unique(squares)) == 1024


def test_each_scrambled_point_is_uniform():
    random = np.random.default_rng(0)
    points = np.array([sobol_points(3, 4, random) / 2**BITS for _ in range(2000)])
    assert points.mean(axis=0) == pytest.approx(np.full((3, 4), 1 / 2), abs=0.025)
    assert points.var(axis=0) == pytest.approx(np.full((3, 4), 1 / 12), abs=0.008)
