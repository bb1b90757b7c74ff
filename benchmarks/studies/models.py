"""Backtests the default risk model beside its rivals on real markets: `python -m benchmarks.studies.models`.

RISK_TEST_DATA names the folder of market data. The tables are printed as Markdown.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.real_data import required_folder
from benchmarks.studies import model_forecasts
from benchmarks.studies.model_backtests import backtests, event_days
from benchmarks.studies.model_books import clock, markets
from benchmarks.studies.model_forecasts import START
from risk.factors.forecast import THROUGH_THE_CYCLE

RIVALS = {
    "historical": model_forecasts.historical,
    "EWMA normal": model_forecasts.ewma_normal,
    "GARCH-t": model_forecasts.garch_t,
}
SQUARE_ROOT = "default, one day x √10"
NO_CALENDAR = "default without the calendar"


def scores(pnl: pd.Series, forecasts: np.ndarray, eventful: np.ndarray) -> dict:
    """How forecasts of the four measures fared against the P&L that followed them."""
    var99, var95, var975, es975 = forecasts
    loss = -pnl.to_numpy()
    hit, days = loss > var99, len(loss)
    counts = np.array([hit.sum(), days - hit.sum()])
    years = pd.Series(hit).groupby(pnl.index.year).agg(["mean", "size"]).query("size >= 200")["mean"] * 100
    return {
        "days": days,
        "99%": 100 * hit.mean(),
        "event days": 100 * hit[eventful].mean(),
        "other days": 100 * hit[~eventful].mean(),
        "95%": 100 * (loss > var95).mean(),
        "Kupiec": 100.0 * (2 * special.xlogy(counts, counts / (days * np.array([0.01, 0.99]))).sum() < 3.841),
        "red": 100 * (np.convolve(hit, np.ones(250), "valid") >= 10).mean(),
        "loss": ((0.01 - hit) * (var99 - loss)).mean(),
        "Z2": 1
        - np.divide(loss, es975, out=np.zeros(days), where=(loss > var975) & (es975 > 0)).mean() / 0.025,
        "change": 100 * np.abs(np.log(var99[21:] / var99[:-21])).mean() if (var99 > 0).all() else np.nan,
        "worst rate": years.max(),
        "worst year": years.idxmax(),
        "2022": years.get(2022, np.nan),
    }


def book_rows(pnl: pd.Series, clock: str) -> Iterator[dict]:
    """The scores of every model on one book, long and short, at one day and at ten."""
    values, marks = pnl.to_numpy(), model_forecasts.event_marks(pnl, clock)
    daily = {"default": model_forecasts.default(values, marks=marks)}
    daily |= {name: f(values) for name, f in RIVALS.items()}
    steady = {"through the cycle": model_forecasts.default(values, 1, THROUGH_THE_CYCLE)}
    steady[NO_CALENDAR] = model_forecasts.default(values)
    ten = {
        "default": model_forecasts.default(values, 10, marks=marks),
        NO_CALENDAR: model_forecasts.default(values, 10),
    }
    ten |= {SQUARE_ROOT if name == "default" else name: f * np.sqrt(10) for name, f in daily.items()}
    for horizon, models in ((1, daily | steady), (10, ten)):
        outcomes = pnl.rolling(horizon).sum().iloc[START + horizon :]
        for model, sides in models.items():
            for side, sign, forecasts in zip(("long", "short"), (1, -1), sides, strict=True):
                yield {"horizon": horizon, "model": model, "side": side} | scores(
                    sign * outcomes, forecasts[:, :-horizon], marks[START + horizon :].any(axis=1)
                )


def measure(folder: Path, seed: int) -> pd.DataFrame:
    """One row for each market, book, side, horizon and model. `loss` is relative to GARCH-t's."""
    rows = pd.DataFrame(
        {"market": market, "held out": held_out, "family": family, "book": book} | row
        for market, held_out, books in markets(folder, seed)
        for (family, book), pnl in books.items()
        for row in book_rows(pnl, clock(market, book))
    )
    keys = [rows[key] for key in ("market", "family", "book", "side", "horizon")]
    rows["loss"] /= rows["loss"].where(rows["model"] == "GARCH-t").groupby(keys).transform("max")
    return rows


def tables(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The published tables."""
    one, ten = rows[rows["horizon"] == 1], rows[rows["horizon"] == 10]
    own, own_ten = one[one["model"] == "default"], ten[ten["model"] == "default"]
    columns = ["99%", "Kupiec", "red", "loss", "95%", "Z2", "change"]
    for title, held_out in (("five main markets", False), ("held-out markets", True)):
        yield (
            f"One day, {title}",
            one[one["held out"] == held_out].groupby("model", sort=False)[columns].mean(),
        )
    yield "One day, the default by market", own.groupby("market", sort=False)[columns].mean()
    calendar = rows[rows["model"].isin(["default", NO_CALENDAR])]
    calendar = calendar.assign(calendar=np.where(calendar["model"] == "default", "with", "without"))
    means = {
        horizon: part.groupby(["market", "calendar"], sort=False)[["event days", "other days", "loss"]].mean()
        for horizon, part in calendar.groupby("horizon")
    }
    yield "With and without the calendar", means[1].assign(**{"ten-day loss": means[10]["loss"]})
    one = one[one["model"] != NO_CALENDAR]
    yield "One day, 99% breaches", one.pivot_table("99%", "market", "model", sort=False)
    yield "Ten days, the default's 99% breaches", own_ten.pivot_table("99%", "market", "family", sort=False)
    cells = ten.groupby(["model", "market", "family"], sort=False)["99%"].mean().groupby("model", sort=False)
    ranges = cells.agg(lowest="min", highest="max", within=lambda rates: 100 * rates.between(0.5, 1.6).mean())
    yield "Ten days, all markets", ten.groupby("model", sort=False)[["99%", "loss"]].mean().join(ranges)
    worst = own.loc[own.groupby(["market", "side"], sort=False)["worst rate"].idxmax()]
    yield (
        "The default's worst year",
        worst.set_index(["market", "side"])[["book", "worst year", "worst rate"]],
    )
    bills = one[(one["market"] == "Treasury") & (one["family"] == "bills")]
    yield "Treasury bills in 2022", bills.pivot_table("2022", ["book", "side"], "model", sort=False)
    yield (
        "Books that fail Kupiec",
        own[own["Kupiec"] == 0].set_index(["market", "book", "side"])[["days", "99%"]],
    )


def markdown(table: pd.DataFrame) -> str:
    """A table with two decimals, and three for relative loss."""
    flat = table.reset_index()
    cells = [
        [
            f"{v:.{3 if c.endswith('loss') else 2}f}".replace("nan", "") if isinstance(v, float) else str(v)
            for c, v in row.items()
        ]
        for row in flat.to_dict("records")
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in [list(flat), ["---"] * flat.shape[1], *cells])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027, help="picks the random books")
    options = parser.parse_args()
    folder = required_folder()
    for title, table in tables(measure(folder, options.seed)):
        print(f"\n### {title}\n\n{markdown(table)}")
    print(f"\n### Full backtests\n\n{markdown(backtests(folder))}")
    print(f"\n### Treasuries on event days\n\n{markdown(event_days(folder))}")


if __name__ == "__main__":
    main()
