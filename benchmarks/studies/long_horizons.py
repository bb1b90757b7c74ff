"""Backtests one-year VaR of notes: `python -m benchmarks.studies.long_horizons DATA_FOLDER`.

On each starting date a par note is bought or sold, and `value_at_risk` sees only earlier data. What the note
made is its price on the curve of a year later, plus its coupons, less what it cost. The square-root rule is
the one-day VaR of the same note times the root of the horizon; it is also scored after the same carry.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import risk
from benchmarks.studies.model_books import HELD_OUT, TUNED
from risk.pricing import pricer_for

HORIZON, WARM_UP, TAIL = 261, 504, 0.01  # a calendar year of weekdays, and two years of history first
NOTES, SIDES = ["2Y", "10Y"], {"long": 1, "short": -1}
RULES = {"var": "paths", "square_root": "square root", "with_carry": "square root, after carry"}


def outcomes(folder: Path, history: tuple, every: int, paths: int) -> Iterator[dict]:
    """For each starting date, note and side: the loss and each rule's VaR, per 100 of face."""
    file, options, first, last, _ = history
    whole = risk.Market(risk.read_curves(folder / "curves" / file, **options).between(first, last))
    books = {
        (note, side): risk.Book(pd.DataFrame([{"type": "bond", "maturity": note, "notional": 100.0 * sign}]))
        for note in NOTES
        for side, sign in SIDES.items()
    }
    for seed, day in enumerate(whole.dates[WARM_UP::every]):
        if (end := day + pd.offsets.BDay(HORIZON)) > whole.dates[-1]:
            return
        market, later = whole.at(day), whole.snapshot(whole.dates[whole.dates <= end][-1])
        for (note, side), book in books.items():
            bought = pricer_for(book, market)
            found = risk.value_at_risk(book, market, horizon=HORIZON, paths=paths, seed=seed)
            rule = risk.value_at_risk(book, market, paths=512).var * np.sqrt(HORIZON)
            loss = (bought.values - bought.aged(later).values).sum()
            figures = {"var": found.var, "square_root": rule, "with_carry": max(rule - found.carry, 0)}
            yield {"date": day, "note": note, "side": side, "loss": loss, **figures}


def scores(table: pd.DataFrame) -> pd.Series:
    """Breaches in percent of dates, and the mean quantile loss in bp of face, by rule."""
    found = {("dates", ""): len(table)}
    for column, title in RULES.items():
        excess = table["loss"] - table[column]
        found["breached %", title] = 100 * (excess > 0).mean()
        found["quantile loss", title] = 100 * (excess * ((excess > 0) - TAIL)).mean()
    return pd.Series(found).sort_index(level=0, sort_remaining=False)


def main() -> None:
    """Print the scores pooled, by market, and by note and side."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=21, help="rows between starting dates")
    parser.add_argument("--paths", type=int, default=2048)
    parser.add_argument("--held-out", action="store_true", help="other histories than the usual four")
    asked = parser.parse_args()
    histories = HELD_OUT if asked.held_out else TUNED
    each = {
        name: pd.DataFrame(outcomes(asked.folder, own, asked.every, asked.paths))
        for name, own in histories.items()
    }
    table = pd.concat(each.values())
    groups = {"pooled": table, **each, **{" ".join(key): own for key, own in table.groupby(["note", "side"])}}
    print(pd.DataFrame({name: scores(own) for name, own in groups.items()}).T.round(2).to_string())


if __name__ == "__main__":
    main()
