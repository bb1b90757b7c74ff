"""The public functions that no other area times, on small and large inputs and on the real fund."""

import io

import numpy as np
import pandas as pd

import risk
from benchmarks import funds, inputs
from benchmarks.real_data import optional_folder
from benchmarks.scaling import LONGER, ON_A_BOOK
from risk import pca

ON_A_FUND = {
    "characteristics": risk.characteristics,
    "credit_risk": lambda b, m: risk.credit_risk(b, m).summary(),
    "price_profile": risk.price_profile,
    "daily_pnl, 5 days": lambda b, m: risk.daily_pnl(b, m, m.dates[-6]),
    "position_risk": lambda b, m: risk.var.position_risk(risk.value_at_risk(b, m)).positions,
    "simulated_scenarios": risk.var.simulated_scenarios,
    "upcoming_events": lambda b, m: risk.var.upcoming_events(m, b),
    "standard_scenarios": risk.stress.standard_scenarios,
    "check_limits": lambda b, m: risk.report.check_limits(
        b, m, [{"measure": measure, "limit": 1e12} for measure in ("var", "dv01", "stress")]
    ),
}
ON_A_CURVE = {
    "diebold_li": risk.diebold_li,
    "nelson_siegel": risk.nelson_siegel,
    "term_premium": risk.term_premium,
    "yield_board": risk.yield_board,
    "split_move": lambda curves: risk.factors.split_move(curves, curves.dates[-22]),
    "factor_basis": lambda curves: risk.factors.factor_basis(risk.Market(curves)),
    "forecast_covariance": lambda curves: risk.factors.forecast_covariance(risk.Market(curves)),
    "vol_surface": lambda curves: risk.vol_surface(risk.Market(curves)),
    "factor_shocks": lambda curves: risk.stress.factor_shocks(risk.Market(curves)),
    "tenor_shocks": lambda curves: risk.stress.tenor_shocks(risk.Market(curves)),
}
ON_RETURNS = {
    "estimate_covariance": risk.portfolios.estimate_covariance,
    "market_structure": risk.portfolios.market_structure,
    "signal_portfolios": risk.portfolios.signal_portfolios,
    "count_components": pca.count_components,
    "sorted_eigh": lambda table: pca.sorted_eigh(np.cov(table.T)),
    "component_regression": lambda table: pca.component_regression(table.iloc[:, 1:], table.iloc[:, 0]),
    "correspondence_analysis": lambda table: pca.correspondence_analysis(table.abs()),
    "discriminant_components": lambda table: pca.discriminant_components(table, table.iloc[:, 0] > 0),
    "find_outliers": lambda table: pca.find_outliers(risk.principal_components(table, 3)),
    "find_regimes": pca.find_regimes,
    "multilinear_components": lambda table: pca.multilinear_components({"a": table, "b": table.abs()}),
    "network_components": lambda table: pca.network_components(table, _two_groups(table)),
    "non_negative_components": lambda table: pca.non_negative_components(table.abs(), 3),
    "principal_curve": pca.principal_curve,
    "supplementary": lambda table: pca.supplementary(risk.principal_components(table, 3), table.abs()),
    "read_returns": lambda table: risk.read_returns(table, unit="decimal"),
    "asset_returns": lambda table: risk.portfolios.asset_returns((1 + table).cumprod()),
}


def _two_groups(table):
    return {"all": None, "even": list(table.columns[::2])}


def _csv(**columns):
    text = pd.DataFrame(columns).to_csv(index=False)
    return lambda read, **options: lambda: read(io.StringIO(text), **options)


def _readers(count):
    """Each reader's call on a file of so many rows."""
    rows, days = np.arange(count), pd.bdate_range(end=inputs.AS_OF, periods=count)
    months = pd.date_range(end=inputs.AS_OF, periods=count // 20, freq="MS")
    later = days + (days[-1] - days[0])
    series = _csv(date=days, IG=120 + np.sin(rows))
    return {
        "read_series": series(risk.read_series, unit="bp"),
        "recognise": series(risk.ingest.recognise),
        "read_cpi": _csv(date=months, CPIAUCNS=100 * 1.002 ** rows[: len(months)])(risk.read_cpi),
        "read_macro": _csv(date=months, UNRATE=5 + np.sin(rows[: len(months)]))(risk.read_macro),
        "read_events": _csv(Date=days, Event="FOMC")(risk.read_events),
        "read_issues": _csv(id=rows + 1, Coupon=3.5, Maturity=later)(risk.read_issues, currency="USD"),
        "read_liabilities": _csv(Date=later[1:], Pensioners=1e6)(risk.read_liabilities),
        "read_sectors": _csv(Symbol=[f"S{n}" for n in rows], Sector="Energy")(risk.ingest.read_sectors),
        "read_books": _csv(notional=1e6, coupon=3.5, maturity=later)(risk.ingest.read_books),
        "read_scenarios": _csv(scenario=[f"Up {n}" for n in rows], **{"10Y": 5})(risk.stress.read_scenarios),
    }


def _others(seed, count):
    """Calls that each need inputs of their own. `count` is the number of days or of positions."""
    curves, rng = inputs.history(seed, count), np.random.default_rng(seed)
    levels = pd.DataFrame(np.exp(rng.normal(0, 0.005, (count, 4)).cumsum(axis=0)), curves.dates)
    spreads = (levels * [60, 90, 130, 400]).set_axis(["AA", "A", "BBB", "HY"], axis=1)
    vols = (levels * 90).set_axis(["1Yx2Y", "1Yx10Y", "5Yx2Y", "5Yx10Y"], axis=1)
    market, pnl = risk.Market(curves, spreads=spreads, vols=vols), rng.normal(size=count)
    bonds = inputs.bonds(seed, count)
    priced = risk.price(risk.Book(bonds), market).reset_index(drop=True)
    published = risk.read_book(
        bonds.assign(price=priced["clean_price"], **{"Mod. Duration": priced["duration"]})
    )
    futures = risk.Book(pd.DataFrame({"type": "future", "ticker": ["TYZ6", "USZ6"], "quantity": 10}))
    history, scenario = risk.stress.sample_macro()
    return {
        "credit_factors": lambda: risk.credit_factors(market.at(None)),
        "vol_factors": lambda: risk.vol_factors(market.at(None)),
        "backtest_series": lambda: risk.var.backtest_series(pnl, np.full(count, 2.33)).tests,
        "pnl_attribution": lambda: risk.var.pnl_attribution(pnl, pnl**3),
        "reconcile": lambda: risk.reconcile(published, market.at(None)),
        "bond_curve": lambda: risk.hedging.bond_curve(published, market.at(None)),
        "deliverables": lambda: risk.deliverables(futures, market.at(None)),
        "funding, the sample": lambda: risk.funding(*risk.sample("pension")),
        "macro_factors, the sample": lambda: risk.stress.macro_factors(history),
        "macro_stress, the sample": lambda: risk.stress.macro_stress(
            risk.ingest.sample_banks(), risk.sample()[1], history, scenario
        ),
    }


def run(bench):
    def each(jobs, label, *arguments):
        for name, job in jobs.items():
            bench.time(f"{name}: {label}", lambda job=job: job(*(make() for make in arguments)), memory=False)

    seed, sizes = bench.seed, (0,) if bench.quick else (0, 1)
    market = risk.Market(inputs.history(seed, 2500))
    on_a_fund = ON_A_BOOK | LONGER | ON_A_FUND
    on_a_fund["backtest, 5 days"] = lambda b, m: risk.backtest(b, m, m.dates[-5])
    del on_a_fund["backtest, 60 days"]
    for size in sizes:
        book = risk.Book(funds.aggregate(seed, count := (100, 10_000)[size]))
        each(on_a_fund, f"an aggregate fund of {count:,}", lambda book=book: book, lambda: market.at(None))
        curves = inputs.history(seed, days := (1500, 15_000)[size])
        each(ON_A_CURVE, f"{days:,} days", lambda curves=curves: curves)
        returns = inputs.prices(seed, count := (30, 300)[size]).pct_change().iloc[1:]
        each(ON_RETURNS, f"{count:,} stocks x 1,500 days", lambda returns=returns: returns)
        count = (900, 9_000)[size]
        each(_readers(count) | _others(seed, count), f"{count:,} rows")
    if optional_folder():
        book, real = funds.real_fund()
        without_desks = {name: job for name, job in on_a_fund.items() if "by desk" not in name}
        each(without_desks, "the real fund", lambda: book, lambda: real.at(None))
