"""Scores one-year paths against what then happened: `python -m benchmarks.studies.paths DATA_FOLDER`.

On each date the model sees only earlier data. The priors were chosen on the `TUNED` histories, and the
`HELD_OUT` ones were scored afterwards. A note's loss is taken as its yield's change in bp, without carry. The
square-root rule is a Student t(5) at the one-day forecast volatility, times the root of the horizon.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import risk
from benchmarks.studies import model_books
from risk.factors import forecast_covariance
from risk.factors.dynamics import DriverDynamics
from risk.var.tails import Tail

HORIZON, WARM_UP, TAIL = 250, 504, 0.01
TENORS, NOTES = ["3M", "1Y", "2Y", "5Y", "10Y", "30Y"], ["2Y", "10Y"]

# Name: its entry in `model_books`, and the first and last date.
TUNED = {
    "Treasury": ("Treasury", None, None),
    "Euro": ("ECB", None, None),
    "Gilt": ("Gilt", None, None),
    "JGB": ("JGB", "1990-01-01", None),
}
HELD_OUT = {
    "Canada": ("Canada", None, None),
    "Treasury 1962-89": ("Treasury 1977-89", None, "1989-12-31"),
    "JGB 1974-89": ("JGB", None, "1989-12-31"),
}


@dataclass(frozen=True)
class Start:
    """A starting date's model, the square-root rule's VaR by tenor, and the change that followed, in bp."""

    model: DriverDynamics
    square_root: pd.Series
    change: pd.Series


def starts(folder: Path, history: tuple, every: int) -> Iterator[Start]:
    """A history's starting dates, `every` so many rows."""
    key, first, last = history
    file, options, *_ = (model_books.TUNED | model_books.HELD_OUT)[key]
    whole = risk.Market(risk.read_curves(folder / "curves" / file, **options).between(first, last))
    levels = whole.levels().reindex(columns=TENORS)
    for day in levels.index[WARM_UP::every]:
        end = day + pd.offsets.BDay(HORIZON)
        if end > levels.index[-1]:
            return
        change = 100 * (levels.loc[:end].iloc[-1] - levels.loc[day]).dropna()
        market, tenors = whole.at(day), list(change.index)
        daily = np.sqrt(np.diag(forecast_covariance(market, tenors)))
        rule = pd.Series(daily * Tail.plain(np.sqrt(HORIZON)).var(1 - TAIL), tenors)
        yield Start(DriverDynamics.of(market, tenors, [HORIZON]), rule, change)


def score(dates: list[Start], paths: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each note's loss and both VaRs on each date and side; and volatilities and correlations by tenor."""
    notes, deviations, correlations = [], [], []
    for seed, start in enumerate(dates):
        model, tenors = start.model, list(start.change.index)
        moves = np.concatenate([model.draw(chunk)[:, -1] for chunk in model.chunks(paths, seed)])
        low, high = np.quantile(moves, [TAIL, 1 - TAIL], axis=0)
        for tenor in set(NOTES).intersection(tenors):
            column, change, rule = tenors.index(tenor), start.change[tenor], start.square_root[tenor]
            notes += [
                (tenor, "long", change, high[column], rule),
                (tenor, "short", -change, -low[column], rule),
            ]
        deviations.append(dict(zip(tenors, moves.std(axis=0), strict=True)))
        matrix = dict(zip(tenors, np.atleast_2d(np.corrcoef(moves.T)), strict=True))
        correlations.append(
            {(a, b): row[place] for a, row in matrix.items() for place, b in enumerate(tenors) if b in NOTES}
        )
    changes = pd.DataFrame([start.change for start in dates])
    simulated, actual = pd.DataFrame(correlations).mean(), changes.corr()
    moments = {"sd": pd.DataFrame(deviations).mean(), "history's sd": changes.std()}
    for note in NOTES:
        moments[f"with {note}"] = pd.Series({a: value for (a, b), value in simulated.items() if b == note})
        moments[f"history's with {note}"] = actual[note]
    table = pd.DataFrame(notes, columns=["tenor", "side", "loss", "paths", "square root"])
    return table, pd.DataFrame(moments).reindex(TENORS).dropna()


def coverage(notes: pd.DataFrame) -> pd.Series:
    """Breaches in percent and mean quantile loss in bp, of the paths and of the square-root rule."""
    figures = {"cases": len(notes)}
    for method in ("paths", "square root"):
        excess = notes["loss"] - notes[method]
        figures[f"{method}: breached"] = 100 * (excess > 0).mean()
        figures[f"{method}: loss"] = (excess * ((excess > 0) - TAIL)).mean()
    return pd.Series(figures)


def report(title: str, dates: dict[str, list[Start]], paths: int) -> None:
    """Print the tables of some histories."""
    scores = {name: score(own, paths) for name, own in dates.items()}
    notes = {name: own for name, (own, _) in scores.items()}
    pooled = pd.concat(notes.values())
    notes |= {f"All, {side} {tenor}": own for (tenor, side), own in pooled.groupby(["tenor", "side"])}
    print(f"\n## {title}")
    print(
        pd.DataFrame({name: coverage(own) for name, own in (notes | {"All": pooled}).items()})
        .T.round(2)
        .to_string()
    )
    print(pd.concat({name: moments for name, (_, moments) in scores.items()}).round(2).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=21, help="rows between starting dates")
    parser.add_argument("--paths", type=int, default=4096)
    options = parser.parse_args()
    for title, histories in (("Tuned on", TUNED), ("Held out", HELD_OUT)):
        dates = {name: list(starts(options.folder, own, options.every)) for name, own in histories.items()}
        report(title, dates, options.paths)


if __name__ == "__main__":
    main()
