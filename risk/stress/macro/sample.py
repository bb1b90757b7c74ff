"""An invented economy, so that macro stress can be tried with no files. None of it is data."""

import numpy as np
import pandas as pd

_QUARTERS, _LAST = 160, "2026Q4"
# Each series' last value, its response to growth, inflation and noise, and how it is built from its steps:
# around a "level", as their running "sum", or as an "index" that compounds them.
_SERIES = {
    "Real GDP growth": (2.3, 2.2, -0.3, 0.9, "level"),
    "Real disposable income growth": (2.4, 1.6, -0.8, 1.5, "level"),
    "Unemployment rate": (4.3, -0.22, 0.02, 0.1, "sum"),
    "CPI inflation rate": (2.6, 0.3, 1.3, 0.5, "level"),
    "Wage growth": (3.5, 0.5, 0.8, 0.5, "level"),
    "House price index": (300.0, 0.012, 0.004, 0.008, "index"),
    "Market volatility index": (18.0, -0.08, 0.03, 0.1, "index"),
    "3-month Treasury rate": (3.7, 0.2, 0.22, 0.15, "sum"),
    "5-year Treasury yield": (4.05, 0.18, 0.2, 0.12, "sum"),
    "10-year Treasury yield": (4.5, 0.14, 0.18, 0.12, "sum"),
    "BBB corporate yield": (5.8, -0.02, 0.2, 0.14, "sum"),
    "Stock market index": (1000.0, 0.04, -0.02, 0.04, "index"),
}
_GROWTH = (-1.5, -2.5, -2.0, -1.0, -0.5, 0.5, 1.0, 1.5, 1.5)
_INFLATION = (3.0, 4.0, 4.0, 3.0, 1.5, 0.0, -1.5, -2.5, -2.5)


def sample_macro() -> tuple[pd.DataFrame, pd.DataFrame]:
    """A simulated quarterly history up to the sample's date, and a stagflation scenario that follows it.

    Returns
    -------
    history : DataFrame
        160 quarters x series.
    scenario : DataFrame
        The next nine quarters.
    """
    random = np.random.default_rng(7)
    count = _QUARTERS + len(_GROWTH)
    causes = np.vstack([random.standard_normal((_QUARTERS, 2)), np.transpose([_GROWTH, _INFLATION])])
    columns = {}
    for name, (last, growth, inflation, noise, kind) in _SERIES.items():
        steps = causes @ [growth, inflation]
        steps[:_QUARTERS] += noise * random.standard_normal(_QUARTERS)
        steps[:_QUARTERS] -= steps[:_QUARTERS].mean()
        path = np.cumsum(steps)
        columns[name] = {"level": last + steps, "sum": last + path, "index": last * np.exp(path)}[kind]
    periods = pd.period_range(end=pd.Period(_LAST) + len(_GROWTH), periods=count)
    table = pd.DataFrame(columns, periods.end_time.normalize().rename("date")).round(2)
    history, scenario = table.iloc[:_QUARTERS], table.iloc[_QUARTERS:]
    history.attrs = {"source": "simulated sample", "simulated": True}
    scenario.attrs = {**history.attrs, "scenario": "Stagflation"}
    return history, scenario
