"""How well each extrapolation does on published curves.

Run it with `python -m benchmarks.studies.extrapolation`. RISK_TEST_DATA names the folder of the data.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

import risk
from benchmarks.real_data import required_folder

COUNTRIES = (
    *("Euro", "Czechia", "Denmark", "Hungary", "Iceland", "Norway", "Poland", "Romania", "Sweden"),
    *("Switzerland", "United Kingdom", "Australia", "Canada", "China", "Colombia", "Hong Kong", "Japan"),
    *("Taiwan", "United States"),
)
HISTORIES = {
    "Treasuries": ("fed_h15_treasury_1962_2024.csv", "20Y", "30Y"),
    "JGBs": ("japan_mof_jgbcme_all.csv", "30Y", "40Y"),
}


def cut(curve: risk.CurveHistory, last: str, extrapolation: str) -> risk.CurveHistory:
    """The curve up to a tenor."""
    return replace(
        curve, yields=curve.yields.loc[:, :last], extrapolation=risk.Extrapolation.of(extrapolation)
    )


def against_eiopa() -> pd.DataFrame:
    """The largest gap out to 150 years in bp, from the published rates up to the last liquid point."""
    rows, workbook = {}, next(required_folder().rglob("EIOPA_RFR_*_Term_Structures.xlsx"))
    for country in COUNTRIES:
        whole = risk.read_curves(workbook, series=country)
        choice = re.findall(r"smith-wilson .*\d", whole.notes[0])[0]
        liquid = cut(whole, f"{risk.Extrapolation.of(choice).llp:g}Y", choice)
        ours, theirs = (each.zero_rates(whole.tenors, compounding="annual") for each in (liquid, whole))
        rows[country] = choice, ours.attrs["alpha"], 100 * (ours - theirs).abs().max()
    return pd.DataFrame.from_dict(rows, "index", columns=["choice", "alpha", "gap"])


def against_long_quotes() -> pd.DataFrame:
    """The RMS error in bp of a long zero rate and of its weekly change, when its quote is withheld."""
    rows = {}
    for name, (file, last, wanted) in HISTORIES.items():
        curve = risk.read_curves(next(required_folder().rglob(file))).between("2008-01-01")
        days = curve.yields[[last, wanted]].dropna().index[::5]
        true = np.array([curve.zero_rates([wanted], day).iloc[0] for day in days])
        for method in ("flat-forward", "flat-zero"):
            short = cut(curve, last, method)
            errors = 100 * (np.array([short.zero_rates([wanted], day).iloc[0] for day in days]) - true)
            rows[f"{name}, {wanted} from {last}", method] = [
                np.sqrt(np.mean(x**2)) for x in (errors, np.diff(errors))
            ]
    return pd.DataFrame(rows, ["level", "weekly change"]).T


if __name__ == "__main__":
    print(against_eiopa().round(4).to_string(), against_long_quotes().round(1), sep="\n\n")
