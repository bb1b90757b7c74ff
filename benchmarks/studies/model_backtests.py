"""The part of the model benchmark that runs `risk.backtest` itself: options, new listings and event days."""

from pathlib import Path

import pandas as pd

import risk
from benchmarks.studies.model_forecasts import event_marks
from risk.market.events import EventCalendar

_METHODS = ["monte-carlo", "historical", "parametric", "delta-gamma"]
_SIDES = {"long": 1.0, "short": -1.0}


def short_options(market: risk.Market) -> dict[str, pd.DataFrame]:
    """By method, the days of a short 1M x 10Y straddle, struck afresh each day at a fixed volatility."""
    terms = {"type": "swaption", "notional": -1e8, "expiry": "1M", "maturity": "10Y", "vol": 90.0}
    book = risk.Book(pd.DataFrame([{**terms, "side": side} for side in ("pay", "receive")]))
    result = risk.backtest(book, market, start="2005-01-01", method=_METHODS)
    return {method: result.of(method=method).days for method in _METHODS}


def new_listings(market: risk.Market) -> dict[str, pd.DataFrame]:
    """By side, the days of each late-listed stock's first year, when other stocks stand in for its past."""
    days: dict[str, list[pd.DataFrame]] = {side: [] for side in _SIDES}
    for ticker in market.prices.columns[market.prices.iloc[0].isna()]:
        first = market.prices[ticker].dropna().index[:251]
        book = risk.Book(
            pd.DataFrame(
                {"type": "equity", "ticker": ticker, "quantity": _SIDES.values(), "way": list(_SIDES)}
            )
        )
        result = risk.backtest(book, market.at(first[-1]), start=first[0], by="way")
        for side in _SIDES:
            days[side].append(result.of(side).days)
    return {side: pd.concat(parts) for side, parts in days.items()}


def backtests(folder: Path) -> pd.DataFrame:
    """Days and one-day 99% breaches, in percent, of each of these books."""
    curves = risk.read_curves(folder / "curves" / "ust_par_1990_2026_joined.csv")
    prices = risk.read_prices(folder / "equities" / "us_large_caps_adj_close_2005_2023.csv")
    runs = {("short straddle", method): days for method, days in short_options(risk.Market(curves)).items()}
    for side, days in new_listings(risk.Market(curves, prices)).items():
        runs[f"new listings, {side}", "monte-carlo"] = days
    rows = [(*key, len(days), 100 * days["breach"].mean()) for key, days in runs.items()]
    return pd.DataFrame(rows, columns=["book", "method", "days", "99%"]).set_index(["book", "method"])


def treasury_days(folder: Path) -> pd.DataFrame:
    """The days since 2002 of 2Y and 10Y par notes, long and short, by the date on which each move ends."""
    market = risk.Market(risk.read_curves(folder / "curves" / "ust_par_1990_2026_joined.csv"))
    rows = [
        (f"{tenor} {side}", tenor, 1e8 * sign) for tenor in ("2Y", "10Y") for side, sign in _SIDES.items()
    ]
    book = risk.Book(pd.DataFrame(rows, columns=["note", "maturity", "notional"]).assign(type="bond"))
    result = risk.backtest(book, market, start="2002-01-01", by="note")
    return pd.concat(result.of(name).days.assign(note=name) for name, *_ in rows)


def event_days(folder: Path) -> pd.DataFrame:
    """Those notes' one-day 99% breaches, in percent, by the events of the day."""
    days = treasury_days(folder)
    dates = days.index.unique().sort_values()
    marks = pd.DataFrame(event_marks(dates.to_series(), "USD") > 0, dates, EventCalendar.of(None).kinds)
    marks = marks.assign(**{"any event": marks.any(axis=1), "no event": ~marks.any(axis=1), "all": True})
    rates = [100 * days["breach"][marks.loc[days.index, kind].to_numpy()].mean() for kind in marks]
    return pd.DataFrame({"days": marks.sum(), "99%": rates}).rename_axis("event")
