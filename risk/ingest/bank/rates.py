"""How the rates of a bank's export are set: their index, margin, resets and limits."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.dates.days import NO_DAY, add_months
from risk.ingest.bank.export import Export
from risk.ingest.bank.products import Products
from risk.ingest.units import ambiguous_unit
from risk.pricing import FIXED_RATE
from risk.tables import mapped

Columns = dict[str, Floats | pd.Series]

_WIDEST_MARGIN = 20  # percent
_NO_CAP = 90  # percent: systems write 99 or 999 for none
_USUAL_RISE = 6  # points over a loan's first rate
_PERIODS_IN_DAYS = (30, 90, 180, 365)


def coupons(export: Export) -> Floats:
    """The rates in percent. If they all look like decimals, the user is asked for `unit`."""
    values, marked = export.figures("coupon")
    bare = np.abs(values[~marked & (np.abs(values) > 0)])
    if export.unit is None and len(bare) and bare.max() < 0.4 and np.median(bare) < 0.1:
        raise ambiguous_unit(export.table.place, "rates", bare.max())
    return export.percents("coupon")


def rate_columns(export: Export, products: Products, kind: Floats, coupon: Floats, maturity: Mask) -> Columns:
    """The book's columns for how each rate moves. They are empty on a fixed rate."""
    account, has_type = kind == "account", export.words("rate_type").codes >= 0
    says = {
        name: np.where(has_type, export.says("rate_type", name), products.named(name))
        for name in ("fixed", "floating")
    }
    index = export.text("index").mask(export.words("index").matching(f"^({FIXED_RATE.pattern})$"))
    index = index.mask(export.says("index", "administered"))
    index = index.mask(
        index.isna() & (kind == "loan") & products.name.str.contains("(?i)prime(?! auto)") & ~says["fixed"],
        "PRIME",
    )
    indexed = index.notna().to_numpy()

    reset, margin = export.days("next_reset"), _margins(export)
    dated = export.dates.get("next_reset", export.table.blank()).notna().to_numpy() & ~account
    ends = (reset >= maturity) & (maturity != NO_DAY)
    fixed = (dated & ends) | (says["fixed"] & ~says["floating"] & ~(indexed & dated))
    fixed = np.where(account, ~indexed, fixed)
    period = _reset_months(export, ~fixed)
    at_once = export.says("next_reset", "at_once")
    floats = ~fixed & (indexed | dated | at_once | says["floating"] | (np.abs(margin) > 0) | (period > 0))

    first, later = _hybrid_terms(products.name)
    period = np.where(np.isnan(period), later, period)
    derived = floats & ~dated & ~np.isnan(first) & (export.days("start") != NO_DAY)
    reset[derived] = add_months(export.days("start")[derived], first[derived].astype(np.int64))
    unknown = (
        floats
        & ~dated
        & ~derived
        & products.named("adjustable")
        & (~np.isnan(first) | ~indexed & np.isnan(period))
    )
    export.refuse(
        unknown, "the rate is adjustable, but nothing says when. Add a column of next reprice dates."
    )
    period[floats & np.isnan(period) & ~indexed & ~dated] = 0
    periods = mapped(
        pd.Series(period).where(floats).astype("str"), lambda x: f"{float(x):.0f}M" if float(x) else "daily"
    )
    resets = export.dates.get("next_reset", export.table.blank())
    return {
        "index": index.where(floats),
        "margin": np.where(floats, margin, np.nan),
        "next_reset": with_days(resets.where(floats & dated), derived, reset),
        "reset_frequency": periods,
        **_limits(export, floats | account, coupon),
    }


def with_days(dates: pd.Series, rows: Mask, days: Floats) -> pd.Series:
    """A column of dates or tenors, with other day numbers in some rows."""
    if not rows.any():
        return dates
    others = pd.Series(np.where(rows, days, 0).astype("datetime64[D]").astype("datetime64[s]")).where(rows)
    if dates.dtype.kind == "M" or dates.isna().all():
        return others.fillna(dates) if dates.dtype.kind == "M" else others
    return others.astype("str").where(rows, dates)


def _margins(export: Export) -> Floats:
    """The margins in bp. A column with no unit is in percent, as is usual, unless a figure is over 20."""
    values, marked = export.figures("margin")
    largest = np.nanmax(np.abs(values[~marked]), initial=0)
    in_percent = export.header_has("margin", "%|pct|percent")
    if largest > _WIDEST_MARGIN and not in_percent and not export.header_has("margin", "bps?"):
        export.note(f"{export.label('margin')} was read as in bp.")
        return np.where(marked, 100 * values, values)
    if largest and export.unit is None and not export.header_has("margin", "%|pct|percent|bps?"):
        if largest < 0.1:
            raise ambiguous_unit(export.table.place, "margins", largest)
        export.note(f"{export.label('margin')} was read as in percent.")
    return np.round(100 * export.percents("margin"), 8)


def _reset_months(export: Export, rows: Mask) -> Floats:
    """The months between resets. Bare numbers are in days if any is 30, 90, 180 or 365."""
    months = export.months("reset_frequency", rows)
    if export.has_no_unit("reset_frequency") and np.isin(months, _PERIODS_IN_DAYS).any():
        export.note(f"{export.label('reset_frequency')} was read as in days.")
        return np.rint(months / 30.4)
    return months


def _hybrid_terms(names: pd.Series) -> tuple[Floats, Floats]:
    """The months to the first reset and between later ones, from names such as "5/1 ARM" and "7/6 ARM"."""
    codes, spellings = pd.factorize(names)
    found = pd.Series(spellings, dtype="str").str.extract(r"(?i)(?<![\d/])(\d\d?) ?(?:y|yr)?/ ?(\d)(?!\d)")
    years, later = np.vstack([found.astype(float).to_numpy(), [np.nan, np.nan]])[codes].T
    return 12 * years, np.where(later == 6, 6, 12 * later)


def _limits(export: Export, rows: Mask, coupon: Floats) -> Columns:
    """The caps and floors of some rows, in percent. A lifetime cap may be a rate or a rise in the rate."""
    names = ("rate_cap", "rate_floor", "periodic_cap", "periodic_floor", "first_cap")
    limits = {name: np.where(rows, export.percents(name), np.nan) for name in names}
    for name in {*names} - {"rate_floor"}:
        limits[name][(limits[name] == 0) | (limits[name] >= _NO_CAP)] = np.nan
    cap, said = limits["rate_cap"], export.mapped_as("rate_cap")
    if said == "lifetime_rise":
        first = export.percents("original_rate")
        limits["rate_cap"] = cap + np.where(np.isnan(first), coupon, first)
        if (np.isnan(first) & (cap > 0)).any():
            export.note(f"with no original rate, {export.label('rate_cap')} counts from today's.")
    elif not said and 0 < np.nanmax(cap, initial=0) <= _USUAL_RISE:
        label = export.label("rate_cap")
        cause = f"{label} could be the highest rate, or the most that the first rate may rise."
        export.refuse(cap > 0, cause, {label: "rate_cap"}, {label: "lifetime_rise"})
    return dict(limits)
