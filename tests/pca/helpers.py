import numpy as np
import pandas as pd


def separated(rows, columns, seed=0, factors=5, noise=0.1):
    """A table whose first components have well-separated variances."""
    generator = np.random.default_rng(seed)
    directions = np.linalg.qr(generator.standard_normal((columns, factors))).Q
    scores = generator.standard_normal((rows, factors)) * 20 * 0.6 ** np.arange(factors)
    values = scores @ directions.T + noise * generator.standard_normal((rows, columns))
    dates = pd.bdate_range("2015-01-01", periods=rows)
    return pd.DataFrame(values + generator.normal(size=columns), dates, [f"x{i}" for i in range(columns)])


def like(found, wanted):
    """`found` with each column's sign turned to that of `wanted`."""
    found, wanted = np.asarray(found), np.asarray(wanted)
    return found * np.sign((found * wanted).sum(axis=0))


def degrees(first, second):
    """The angle between each pair of unit columns."""
    return np.degrees(np.arccos(np.abs((np.asarray(first) * np.asarray(second)).sum(axis=0)).clip(0, 1)))
