"""The term premium and Diebold-Li on real curves: `python -m benchmarks.studies.term_structure`.

It needs the folder of real market data that RISK_TEST_DATA names.
"""

import pandas as pd

import risk
from benchmarks.real_data import required_folder

TREASURIES = ("fed_gsw_zero_yields_1961_2023", "fed_h15_treasury_1962_2024", "ust_par_1990_2026_joined")
OTHERS = ("ecb_aaa_spot_2004_2024", "boe_spot_2000_2024", "japan_mof_jgbcme_all")


def beside(ours: pd.Series, theirs: pd.Series) -> dict[str, float]:
    both = pd.concat([series.resample("ME").last() for series in (ours, theirs)], axis=1, join="inner")
    gap = 100 * (both.iloc[:, 0] - both.iloc[:, 1])
    return {
        "correlation": both.diff().corr().iloc[0, 1],
        "mean gap": gap.mean(),
        "rms": (gap**2).mean() ** 0.5,
    }


if __name__ == "__main__":
    folder = required_folder()
    path = folder / "term_structure/ACMTermPremium_monthly.csv"
    published = pd.read_csv(path, index_col=0, parse_dates=True, date_format="%d-%b-%Y")["ACMTP10"]
    curves = {name: risk.read_curves(folder / f"curves/{name}.csv") for name in (*TREASURIES, *OTHERS)}
    rows = {name: beside(risk.term_premium(curves[name]).premium["10Y"], published) for name in TREASURIES}
    print(pd.DataFrame(rows).T.round(3))
    print(
        pd.DataFrame({name: risk.diebold_li(c).summary()["ratio"] for name, c in curves.items()}).T.round(2)
    )
