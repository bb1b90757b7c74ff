"""The published facts on mortgages that the prepayment model is fitted to or checked against.

Each function gives the model's figure beside the fact. `folder` is the one that RISK_TEST_DATA names.
"""

from functools import cache

import numpy as np
import pandas as pd

import risk
from risk.dates.days import split, to_days
from risk.pricing.engines.mortgages import kernels
from risk.pricing.engines.mortgages.pools import Pools
from risk.pricing.engines.mortgages.prepayment import Borrowers, fitted_parameters, rate_days
from risk.pricing.engines.mortgages.rates import MortgageRate

RATE_DISPERSION = (-0.45, 0.0, 0.45)  # points about the survey rate at which a month's loans are made
GROWTH = 0.04  # of all loans outstanding, a year
TERMS = {360: 0.85, 180: 0.15}  # the shares of new loans
CALENDAR = pd.date_range("1992-01-01", "2025-11-01", freq="MS")


@cache
def mortgage_rates(folder):
    """Freddie Mac's weekly survey."""
    return pd.read_csv(folder / "mortgages/MORTGAGE30US.csv", index_col=0, parse_dates=True)


@cache
def market(folder, as_of, published=True):
    """Treasuries on a date, with or without the published mortgage rates."""
    if as_of is not None:
        return market(folder, None, published).at(as_of)
    curves = risk.read_curves(folder / "curves/ust_par_1990_2026_joined.csv")
    return risk.Market(curves, mortgage_rates=mortgage_rates(folder) if published else None)


def all_loans(folder, is_government):
    """The loans outstanding, which are not published with the speeds, as the model would have left them.

    From 1992 each month's new loans replace what was repaid, add some growth, and carry that month's mortgage
    rate. Returns each group's month in `CALENDAR` and rate, balances as term x group x month, and speeds.
    """
    months, survey = split(to_days(CALENDAR))[0], mortgage_rates(folder).iloc[:, 0]
    rates = np.interp(rate_days(months), to_days(survey.index), survey)
    made, model = np.repeat(np.arange(len(months)), len(RATE_DISPERSION)), fitted_parameters()
    wac, ones = rates[made] + np.tile(RATE_DISPERSION, len(months)), np.ones(len(made))
    end = np.full(len(made), months[-1] + 1)
    loans = Borrowers(wac, 0 * ones, ones, np.full(len(made), is_government), months[made], end)
    speeds = kernels.on_one_path(model, loans, months[0], rates, model.fast_share * ones)[0]
    age, growth = np.arange(len(months)) - made[:, None], np.log1p(wac / 1200)[:, None]
    left = (age >= 0) * np.cumprod(1 - speeds, axis=1) / (1 - speeds)
    balances = np.array(
        [
            share * left * np.expm1(-growth * np.clip(term - age, 0, term)) / np.expm1(-growth * term)
            for term, share in TERMS.items()
        ]
    )
    by_vintage = balances.sum(axis=0).reshape(len(months), -1, len(months)).mean(axis=1)
    volume = np.linalg.solve(by_vintage.T, np.exp(GROWTH / 12 * np.arange(len(months))))
    return made, wac, balances * volume[made, None], speeds


def aggregate_cpr(folder):
    """Month x (conventional, government) x (model, reported), in percent."""
    reported = pd.read_csv(folder / "mortgages/agency_cpr_monthly.csv", index_col=0, parse_dates=True)
    facts = {"conventional": reported.iloc[:, :2].mean(axis=1), "government": reported.iloc[:, 2]}
    table = {}
    for name, fact in facts.items():
        *_, balances, speeds = all_loans(folder, name == "government")
        monthly = (balances * speeds).sum(axis=(0, 1)) / balances.sum(axis=(0, 1))
        table[name, "model"] = pd.Series(100 * (1 - (1 - monthly) ** 12), CALENDAR)
        table[name, "reported"] = fact
    return pd.DataFrame(table).dropna()


def index_book(folder, month):
    """All conventional loans outstanding in a month, as pools. They stand in for a mortgage index fund."""
    made, wac, balances, _ = all_loans(folder, False)
    now, tables = CALENDAR.get_loc(month), []
    for term, face in zip(TERMS, balances[:, :, now], strict=True):
        gross, age = wac - 0.6 * (term == 180), now - made
        maturity = (np.datetime64(month, "M") + term - age).astype("datetime64[s]")
        rows = {"notional": face, "coupon": gross - 0.6, "wac": gross, "age": age, "maturity": maturity}
        tables.append(pd.DataFrame(rows)[face > 1e-4 * balances[:, :, now].sum()])
    return risk.Book(pd.concat(tables).assign(type="mbs", agency="UMBS", spread=30))


def mbb_durations(folder):
    """Period x duration: the model's effective one, and its and MBB's weekly returns on the 10-year yield."""
    funds = pd.read_csv(folder / "funds/bond_etf_adj_close_2002_2026.csv", index_col=0, parse_dates=True)
    yields = next(iter(market(folder, None).curves.values())).yields
    weekly = yields.join(funds["MBB"], how="inner").resample("W-WED").last()
    moves, weeks = 100 * weekly[yields.columns].diff(), []
    for quarter in pd.date_range("2015-01-01", "2025-10-01", freq="QS"):
        then = market(folder, None).at(quarter + pd.Timedelta(days=4))
        pricer = risk.pricing.pricer_for(index_book(folder, quarter), then)
        delta = (
            pd.Series(pricer.delta(), pricer.drivers).reindex(yields.columns).dropna() / pricer.values.sum()
        )
        own = moves[quarter : quarter + pd.offsets.QuarterEnd()]
        weeks.append(
            pd.DataFrame({"effective": -1e4 * delta.sum(), "model": own[delta.index].fillna(0) @ delta})
        )
    table = pd.concat(weeks).assign(MBB=weekly["MBB"].pct_change(), move=moves["10Y"] / -1e4)
    rows = {}
    for first, last in (("2015", "2019"), ("2020", "2021"), ("2022", "2023"), ("2024", "2025")):
        part = table[first:last]
        slopes = part.cov()["move"] / part["move"].var()
        rows[f"{first} to {last}"] = (part["effective"].mean(), slopes["model"], slopes["MBB"])
    return pd.DataFrame(rows, ["model, effective", "model, on the 10-year", "MBB, on the 10-year"]).T


def tba_book(folder):
    """The 30-year TBAs that a fund marked on 2023-03-31, by their CUSIPs alone."""
    marks = pd.read_csv(folder / "mortgages/tba_prices_2023-03-31.csv")
    rows = {"id": marks["cusip"], "program": marks["program"], "price": marks["price"]}
    return risk.Book(pd.DataFrame({**rows, "type": "mbs", "notional": 1e6}))


def fed_cohorts(folder, as_of):
    """The Fed's cohorts of 2026, in their shares of face then, with their ages on another date."""
    cohorts = pd.read_csv(folder / "mortgages/soma_mbs_cohorts_2026-07-01.csv", parse_dates=["origin_date"])
    made = cohorts["origin_date"].to_numpy().astype("datetime64[M]")
    return pd.DataFrame(
        {
            "type": "mbs",
            "agency": "UMBS",
            "notional": cohorts["weight"],
            "coupon": cohorts["coupon_pct"],
            "age": (np.datetime64(as_of, "M") - made).astype(int),
            "maturity": (made + cohorts["term_months"].to_numpy()).astype("datetime64[s]"),
        }
    )


def fed_runoff(folder, published=True):
    """Principal repaid as a percent of the year's opening face: year x (model, reported), and in all.

    Each month has the speed that the model projects on its first day, so no later rate is used.
    """
    months, left = pd.date_range("2022-12-01", "2026-06-01", freq="MS"), []
    for month in months:
        then = market(folder, None, published).at(month + pd.Timedelta(days=4))
        pricer = risk.pricing.pricer_for(risk.Book(fed_cohorts(folder, month)), then)
        pools = Pools(pricer.resolved.terms, pricer.snapshot.day, pricer.snapshot.day)
        rate = MortgageRate(pricer.snapshot, pricer.curves[0].curve)
        left.append(pools.balances(pools.projected_speeds(rate))[1][:, 0])
    # Run the faces of 2026 backwards. The Fed's face falls when it is paid, in the month after.
    factors = np.vstack([np.ones(len(left[0])), np.cumprod(left, axis=0)])
    face = factors / factors[-1] @ fed_cohorts(folder, months[0])["notional"].to_numpy()
    model = pd.Series(face[:-1], months + pd.offsets.MonthEnd(1))
    reported = pd.read_csv(folder / "mortgages/soma_summary_weekly.csv", index_col=0, parse_dates=True)["mbs"]
    ends = pd.to_datetime(["2022-12-31", "2023-12-31", "2024-12-31", "2025-09-30"])
    faces = pd.DataFrame(
        {"model": model[ends], "reported": reported.asof(ends + pd.Timedelta(days=4)).to_numpy()}
    )
    table = -100 * faces.pct_change().dropna().set_axis(["2023", "2024", "2025 to September"])
    table.loc["in all"] = 100 * (1 - faces.iloc[-1] / faces.iloc[0])
    return table


def tba_measures(folder, published=True):
    """By programme and coupon: the OAS, effective duration and convexity of April's TBAs."""
    book, then = tba_book(folder), market(folder, "2023-03-31", published)
    prices = risk.price(book, then).join(book.positions["program"])
    table = prices[["program", "coupon", "clean_price", "spread"]].join(durations(book, then))
    return table.drop_duplicates(["program", "coupon"]).set_index(["program", "coupon"])


def seasoned_durations(folder, published=True):
    """Age in months x date: the effective duration of a 3% pool."""
    ages = [24, 48, 84]
    rows = {
        "id": ages,
        "type": "mbs",
        "agency": "UMBS",
        "notional": 1e6,
        "coupon": 3,
        "age": ages,
        "spread": 30,
    }
    book, days = risk.Book(pd.DataFrame(rows)), ("2020-10-15", "2023-10-16")
    return pd.DataFrame({day: durations(book, market(folder, day, published))["duration"] for day in days})


def durations(book, market, bump=25):
    """Effective duration, and convexity in hundreds, of each position, from moves of the whole curve."""
    pricer = risk.pricing.pricer_for(book, market)
    up, down = pricer.pnl_by_position(np.outer([bump, -bump], pricer.unit_shock("rates"))) / pricer.values
    step = bump / 1e4
    return pd.DataFrame(
        {"duration": (down - up) / 2 / step, "convexity": (up + down) / step**2 / 100}, pricer.ids
    )
