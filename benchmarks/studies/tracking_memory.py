"""Which memory of the past best forecasts the next year's tracking error, on real curves.

Run with the folder of real data in RISK_TEST_DATA: python -m benchmarks.studies.tracking_memory
"""

import numpy as np
import pandas as pd

import risk
from benchmarks.real_data import required_folder
from risk.factors.covariance import CURRENT, ForecastModel
from risk.factors.forecast import THROUGH_THE_CYCLE

_YEAR, _MONTH = 252, 21
_FILES = {
    "US": "ust_par_1990_2026_joined.csv",
    "Euro area": "ecb_aaa_spot_2004_2024.csv",
    "UK": "boe_spot_2000_2024.csv",
}
_BETS = {"duration": (0, 0, 1), "slope": (-1, 0, 1), "butterfly": (-0.5, 1, -0.5)}  # on 2Y, 5Y and 10Y
_MEMORIES = {
    "VaR's, looking one day ahead": (CURRENT, 1),
    "VaR's, looking a year ahead": (CURRENT, _YEAR),
    "Half-life of one year": (ForecastModel((0.5 ** (1 / _YEAR),), (1.0,), (1.0,)), _YEAR),
    "Through the cycle": (THROUGH_THE_CYCLE, _YEAR),
}


def _ratios(moves: np.ndarray, model: ForecastModel, ahead: int) -> np.ndarray:
    """At each month's end after three years: the next year's variance over its forecast."""
    days = np.arange(3 * _YEAR, len(moves) - _YEAR, _MONTH)
    realised = np.array([np.mean(moves[day + 1 : day + 1 + _YEAR] ** 2) for day in days])
    return realised / model.variances(moves**2, ahead)[days]


def main() -> None:
    folder, bets = required_folder() / "curves", []
    for name in _FILES.values():
        changes = 100 * risk.read_curves(folder / name).yields[["2Y", "5Y", "10Y"]].dropna().diff().dropna()
        bets += [changes.to_numpy() @ np.array(bet) for bet in _BETS.values()]
    rows = {}
    for title, (model, ahead) in _MEMORIES.items():
        ratios = np.concatenate([_ratios(moves, model, ahead) for moves in bets])
        rows[title] = {
            "forecasts": len(ratios),
            "QLIKE": np.mean(ratios - np.log(ratios) - 1),
            "median error (%)": 100 * np.median(np.abs(np.sqrt(ratios) - 1)),
            "realised / forecast": np.median(np.sqrt(ratios)),
        }
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
