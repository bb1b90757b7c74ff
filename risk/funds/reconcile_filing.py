"""A filing's DV01 and CS01 beside ours, in the buckets of Item B.3 of Form N-PORT."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.dates.days import NO_DAY
from risk.market.risk_factors import FX, RATES, SPREAD, RiskFactor
from risk.market.tenors import parse_tenor
from risk.pricing import BookPricer, Filing

TOTAL = "Total"
_GRADES = ("investment grade", "high yield")
# A difference in a currency's DV01 is large if it is over both these shares: of that DV01, and of the fund's.
_OF_OWN, _OF_FUND = 0.15, 0.1
_OF_CS01 = 0.3  # a difference in CS01 is large if it is over this share of the filing's gross CS01


def in_buckets(years: Floats, tenors: pd.Index) -> Floats:
    """Maturity x bucket: each is split linearly between two buckets, or beyond the ends goes to one."""
    points = [parse_tenor(tenor).years for tenor in tenors]
    return np.column_stack([np.interp(years, points, unit) for unit in np.eye(len(points))])


def compare_filing(pricer: BookPricer, filing: Filing) -> tuple[pd.DataFrame, list[str]]:
    """The filing's DV01 and CS01 beside ours, and notes on how the filing was read.

    The table is by measure, group and tenor, with the columns "published", "ours", "difference" and "large".
    """
    label = RiskFactor(FX, filing.currency).label
    rate = 1.0 if filing.currency == pricer.snapshot.currency else pricer.snapshot.levels.get(label, np.nan)
    parts, notes = {}, []
    for measure, filed, compute in (("DV01", filing.dv01, _dv01), ("CS01", filing.cs01, _cs01)):
        filed = filed[filed.abs().sum(axis=1) > 0] * rate
        if filed.empty:
            continue
        ours = compute(pricer, filed.columns)
        if (filed * ours).sum().sum() < 0:
            filed = -filed
            notes.append(
                f"The filing's {measure} is taken to be the gain per +1 bp, so its sign is reversed."
            )
        if measure == "DV01" and len(lacking := filed.index.difference(ours.index)):
            notes.append(f"Nothing is priced on a curve of {', '.join(lacking)}.")
        parts[measure] = _side_by_side(filed, ours)
    if "DV01" in parts:
        totals = parts["DV01"].xs(TOTAL, level="tenor", drop_level=False)
        sizes = totals["published"].abs()
        large = totals["difference"].abs() > np.maximum(_OF_OWN * sizes, _OF_FUND * _gross(parts["DV01"]))
        parts["DV01"].loc[large.index, "large"] = large
    if "CS01" in parts:
        parts["CS01"] = _with_both_grades(parts["CS01"], pricer)
        notes.append("A filing gives no ratings, so our grades are those that the bonds' spreads suggest.")
    if not parts:
        return no_buckets(), notes
    return pd.concat(parts, names=["measure"]), notes


def no_buckets() -> pd.DataFrame:
    """An empty table with the same columns, for a book that is not a filing."""
    index = pd.MultiIndex.from_tuples([], names=["measure", "group", "tenor"])
    table = pd.DataFrame(index=index, columns=["published", "ours", "difference"], dtype=float)
    return table.assign(large=False)


def _gross(table: pd.DataFrame) -> float:
    """The sum of the filed buckets without their signs. A hedged fund's net figure would be no scale."""
    return float(table["published"].drop(TOTAL, level="tenor").abs().sum())


def _dv01(pricer: BookPricer, tenors: pd.Index) -> pd.DataFrame:
    """Currency x bucket, from the key rates of all the curves of each currency."""
    delta, found = pricer.delta(), dict[str, Floats]()
    for placed in pricer.curves:
        years = np.array([parse_tenor(tenor).years for tenor in placed.curve.tenors])
        currency, dv01 = placed.curve.currency, -delta[placed.rows] @ in_buckets(years, tenors)
        found[currency] = found.get(currency, 0) + dv01
    return pd.DataFrame(found, tenors).T


def _cs01(pricer: BookPricer, tenors: pd.Index) -> pd.DataFrame:
    """Grade x bucket, by each position's final maturity, or else its spread duration."""
    held, cs01 = pricer.positions, pricer.loss_per_unit(SPREAD.name)
    duration = np.abs(1e4 * cs01 / np.where(pricer.values == 0, np.inf, pricer.values))
    years = np.where(held.maturity == NO_DAY, duration, (held.maturity - pricer.snapshot.day) / 365.25)
    shares, high_yield = in_buckets(years, tenors), held.grade == "HY"
    return pd.DataFrame([(cs01 * rows) @ shares for rows in (~high_yield, high_yield)], list(_GRADES), tenors)


def _side_by_side(filed: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """The groups with the most risk come first, each with its total after its buckets."""
    sizes = filed.abs().add(ours.abs(), fill_value=0).sum(axis=1)
    groups = sizes[sizes >= 0.5].sort_values(ascending=False).index
    sides = {}
    for name, side in (("published", filed), ("ours", ours)):
        side = side.reindex(groups, fill_value=0.0)
        sides[name] = side.assign(**{TOTAL: side.sum(axis=1)}).stack()
    table = pd.DataFrame(sides).rename_axis(["group", "tenor"])
    return table.assign(difference=table["ours"] - table["published"], large=False)


def _with_both_grades(table: pd.DataFrame, pricer: BookPricer) -> pd.DataFrame:
    """Add a row for the two grades together, which is the only CS01 that can be called large.

    Filers differ on whether governments, agencies and pools have spread risk. So the filed figure is judged
    against the range from our CS01 without agencies and pools, to our CS01 plus the DV01 of governments.
    """
    total = table.xs(TOTAL, level="tenor").drop(columns="large").sum()
    classes = pricer.positions.credit_class
    least = total["ours"] - pricer.loss_per_unit(SPREAD.name)[np.isin(classes, ("agency", "mortgage"))].sum()
    most = total["ours"] + pricer.loss_per_unit(RATES.name)[classes == "government"].sum()
    readings = (least, total["ours"], most)
    gap = max(min(readings) - total["published"], total["published"] - max(readings))
    index = pd.MultiIndex.from_tuples([("both grades", TOTAL)], names=table.index.names)
    return pd.concat([table, pd.DataFrame([total], index).assign(large=bool(gap > _OF_CS01 * _gross(table)))])
