"""FX rates, as the value of one unit of a currency in the reporting currency."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.market.risk_factors import FX, RiskFactor
from risk.market.snapshot import Snapshot


def fx_rate(currency: str, snapshot: Snapshot) -> float:
    """The rate of one currency, or NaN if the snapshot has none."""
    if currency == snapshot.currency:
        return 1.0
    return snapshot.levels.get(RiskFactor(FX, currency).label, np.nan)


def fx_rates_of(currencies: pd.Series, snapshot: Snapshot) -> Floats:
    """The rate for each cell of a column of currencies, or NaN."""
    rates = {code: fx_rate(code, snapshot) for code in currencies.dropna().unique()}
    return currencies.map(rates).to_numpy(float, na_value=np.nan)
