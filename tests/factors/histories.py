import numpy as np
import pandas as pd

from risk import CurveHistory

TENORS = ["1M", "3M", "6M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"]
_LINE = np.linspace(-1, 1, 8)
_LONG = np.column_stack([np.ones(8), _LINE, (_LINE**2).mean() - _LINE**2])
_LONG /= np.linalg.norm(_LONG, axis=0)
TRUE_LOADINGS = np.vstack([np.outer([0.2, 0.4, 0.7], _LONG[0]), _LONG])
TRUE_LOADINGS /= np.linalg.norm(TRUE_LOADINGS, axis=0)


def made_moves(rows=800, seed=0, noise=0.3):
    """Changes in bp from a level, a line and a hump, with volatilities of 15, 5 and 2."""
    generator = np.random.default_rng(seed)
    common = generator.normal(size=(rows, 3)) * [15, 5, 2] @ TRUE_LOADINGS.T
    return pd.DataFrame(
        common + noise * generator.normal(size=common.shape), pd.bdate_range("2018", periods=rows), TENORS
    )


def history(moves, **terms):
    return CurveHistory(5 + moves.cumsum() / 100, **terms)
