"""Fits the prepayment model and the default mortgage rate: `python -m benchmarks.studies.fit_prepayment`.

RISK_TEST_DATA names the folder of market data. The fitted constants are printed beside the shipped ones,
which stay as they are, and then the shipped ones are checked against what the fit did not see.

The prepayment model is fitted to the logarithm of the agencies' aggregate CPR up to 2024 alone.
Aggregate speeds say almost nothing about burnout, so its two parameters are set and not fitted.
"""

import argparse
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks.real_data import required_folder
from benchmarks.studies import mortgage_data as data
from benchmarks.studies.models import markdown
from risk.core.bundled import profile
from risk.pricing.engines.mortgages.prepayment import fitted_parameters

LAST_FITTED_YEAR = "2024"
# A narrower S-curve would fit as well, but one pool's borrowers are not that alike.
SEARCH = pd.DataFrame(
    {
        "turnover": (8, 4, 16),
        "locked_in": (0.5, 0.2, 1),
        "lock_in_width": (3, 1, 6),
        "refinancing": (60, 20, 150),
        "threshold": (0, -1, 0.75),
        "refinancing_width": (2, 1.25, 4),
        "government_turnover": (1.2, 0.8, 2),
        "government_refinancing": (1.2, 0.7, 2),
        "government_incentive": (0.25, -0.3, 0.8),
        **{f"season {k}": (0, -0.4, 0.4) for k in range(4)},
    },
    ["start", "least", "most"],
).T


def as_parameters(values):
    """The profile's entries for a point of the search. The season is two harmonics of the year."""
    angle = 2 * np.pi * np.arange(12) / 12
    season = 1 + values[-4:] @ np.array([np.cos(angle), np.sin(angle), np.cos(2 * angle), np.sin(2 * angle)])
    return dict(zip(SEARCH.index[:-4], values[:-4].tolist(), strict=True), season=season.tolist())


@contextmanager
def using(parameters):
    """Have the library use other parameters for a while."""
    with mock.patch.dict(profile("mortgages")["prepayment"], parameters):
        fitted_parameters.cache_clear()
        try:
            yield
        finally:
            fitted_parameters.cache_clear()


def log_errors(folder):
    """Month x kind of loan."""
    table = np.log(data.aggregate_cpr(folder))
    return table.xs("model", axis=1, level=1) - table.xs("reported", axis=1, level=1)


def fit_prepayment(folder):
    """Least squares, from the starting values."""

    def errors(values):
        with using(as_parameters(values)):
            return log_errors(folder)[:LAST_FITTED_YEAR].to_numpy().ravel()

    start, least, most = SEARCH.to_numpy().T
    return as_parameters(
        least_squares(errors, start, bounds=(least, most), x_scale=most - least, ftol=1e-4).x
    )


def fit_mortgage_rate(folder):
    """Regress the weekly rate since 2010, less the 10-year zero rate, on slope and past volatility."""
    market, rows = data.market(folder, None), []
    ten = next(iter(market.curves.values())).yields["10Y"].dropna()
    for day, rate in data.mortgage_rates(folder).iloc[:, 0]["2010":].items():
        curve = next(iter(market.snapshot(day - pd.Timedelta(days=2)).curves.values()))
        short, long = curve.zero_rates(np.array([2.0, 10.0]))
        year = ten[day - pd.Timedelta(days=372) : day - pd.Timedelta(days=7)]
        rows.append((rate - long, 1, short - long, np.sqrt((year.diff() ** 2).sum())))
    table = np.array(rows)
    weights = np.linalg.lstsq(table[:, 1:], table[:, 0], rcond=None)[0]
    figures = [*weights, table[:, 3].mean(), np.std(table[:, 0] - table[:, 1:] @ weights)]
    return pd.Series(figures, ["margin", "2-year weight", "per_volatility", "usual_volatility", "error"])


def show(title, table):
    """Print a table under a heading."""
    flat = table.set_axis([", ".join(map(str, x)) if isinstance(x, tuple) else x for x in table.index])
    print(f"{title}\n\n{markdown(flat.round(2).rename(columns=str))}\n")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", action="store_true", help="only check the shipped constants")
    options = parser.parse_args(arguments)
    folder = required_folder()
    if not options.checks:
        for name, value in fit_prepayment(folder).items():
            shipped = profile("mortgages")["prepayment"][name]
            print(f"{name} = {np.round(value, 2).tolist()}  # shipped: {shipped}")
        show("\nThe default mortgage rate", fit_mortgage_rate(folder).to_frame("fitted"))
    speeds, errors = data.aggregate_cpr(folder), log_errors(folder)
    show("Aggregate CPR", speeds.groupby(speeds.index.year).mean().T)
    held_out = errors.index.year > int(LAST_FITTED_YEAR)
    show("Its root mean square log error, by whether held out", (errors**2).groupby(held_out).mean() ** 0.5)
    for published in (True, False):
        print(f"## {'With' if published else 'Without'} published mortgage rates\n")
        show("TBAs on 2023-03-31", data.tba_measures(folder, published))
        show("Duration of a 3% pool by age", data.seasoned_durations(folder, published))
        show("The Fed's run-off, in percent", data.fed_runoff(folder, published))
    show("Duration of all loans, and MBB's", data.mbb_durations(folder))


if __name__ == "__main__":
    main()
