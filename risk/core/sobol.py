"""Scrambled Sobol points, as whole numbers.

This module repeats what `scipy.stats.qmc.Sobol` does, for one reason: `risk var` would otherwise have to
import `scipy.stats` when it starts. That import takes about a quarter of the command's time, and of a worker
process's start. The tests compare these points with SciPy's.
"""

from functools import cache

import numpy as np

from risk.core.arrays import Ints
from risk.core.bundled import profile

BITS = 30
MOST_AXES = 64
_PLACES = (1 << np.arange(BITS)).astype(np.uint32)


@cache
def _directions() -> Ints:
    """Axis x bit: the direction numbers, by Sobol's recurrence on each axis's polynomial."""
    table = [[1] * BITS]
    for polynomial, *numbers in profile("sobol")["axes"]:
        degree = len(numbers)
        while len(numbers) < BITS:
            number = numbers[-degree]
            for back in range(1, degree + 1):
                number ^= (polynomial >> (degree - back) & 1) * numbers[-back] << back
            numbers.append(number)
        table.append(numbers)
    return np.array(table, dtype=np.uint32) * _PLACES[::-1]


def sobol_points(axes: int, count: int, random: np.random.Generator | None) -> Ints:
    """Axis x point: the first points of the sequence, as multiples of 2^-BITS.

    With a generator, each axis's digits are mixed by a random lower-triangular matrix and then flipped at
    random (Matoušek, 1998). Each point is then uniform, and together they are as even as before.
    """
    directions, points = _directions()[:axes, : (count - 1).bit_length()], np.zeros((axes, count), np.uint32)
    if random is not None:
        points[:, 0] = random.integers(2, size=(axes, BITS), dtype=np.uint32) @ _PLACES
        rows = random.integers(2, size=(axes, BITS, BITS), dtype=np.uint32) @ _PLACES[::-1]
        rows = rows & -_PLACES[::-1] | _PLACES[::-1]
        directions = (np.bitwise_count(directions[:, :, None] & rows[:, None]) & 1) @ _PLACES[::-1]
    # In Gray code order, each half is the mirror image of the one before, with one more direction.
    for bit, direction in enumerate(directions.T):
        half = points[:, 2**bit : 2 ** (bit + 1)]
        np.bitwise_xor(points[:, 2**bit - 1 :: -1][:, : half.shape[1]], direction[:, None], out=half)
    return points
