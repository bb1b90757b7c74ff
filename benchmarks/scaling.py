"""Each main function on small, usual and ten-times inputs, and on awkward shapes. Each compiles anew."""

import numpy as np
import pandas as pd

import risk
from benchmarks import inputs

ON_A_BOOK = {
    "price": risk.price,
    "revalue, 1,000 scenarios": lambda b, m: risk.revalue(
        b, m, m.changes().iloc[-1000:][m.drivers].fillna(0)
    ),
    "sensitivities": lambda b, m: risk.sensitivities(b, m).summary(),
    "explain_pnl": risk.explain_pnl,
    "value_at_risk": risk.value_at_risk,
    "value_at_risk by desk": lambda b, m: risk.value_at_risk(b, m).by("desk"),
    "stress_test by desk": lambda b, m: risk.stress_test(b, m).by("desk"),
    "reverse_stress": lambda b, m: risk.reverse_stress(b, m, distance=4),
    "hedge, with VaR after": lambda b, m: risk.hedge(b, m).after,
}
LONGER = {
    "compare_methods": risk.var.compare_methods,
    "stressed_var": risk.var.stressed_var,
    "incremental_var by desk": lambda b, m: risk.var.incremental_var(b, m, "desk"),
    "explain_var_change": risk.var.explain_var_change,
    "worst_windows": risk.stress.worst_windows,
    "basel_test": risk.stress.basel_test,
    "factor_grid": risk.stress.factor_grid,
    "backtest, 60 days": lambda b, m: risk.backtest(b, m, m.dates[-60]),
}
ON_A_CURVE = {
    "Market": risk.Market,
    "curve_factors": risk.curve_factors,
    "rolling_factors": risk.factors.rolling_factors,
    "check_data": risk.check_data,
    "rich_cheap": risk.hedging.rich_cheap,
    "curve_trades": risk.hedging.curve_trades,
}
ON_RETURNS = {
    "principal_components": risk.principal_components,
    "principal_portfolios": risk.principal_portfolios,
    "allocate": risk.allocate,
    "diversification": risk.portfolios.diversification,
    "residual_scores": risk.portfolios.residual_scores,
    "absorption_ratio": risk.portfolios.absorption_ratio,
}


def _on_book(bench, label, rows, market, jobs):
    book = risk.Book(rows.reset_index(drop=True))
    for name, job in jobs.items():
        bench.time(f"{name}: {label}", lambda job=job: job(book, market.at(None)))


def _awkward(seed, count):
    """Books and markets of shapes that defeat simple netting."""
    rng, curves, bonds = np.random.default_rng(seed), inputs.history(seed), inputs.bonds(seed, count)
    market, swap_market = risk.Market(curves), risk.Market(inputs.history(seed, quote="swap"))
    yield f"{count:,} bonds, each at its own spread", bonds.assign(spread=rng.uniform(1, 600, count)), market
    prices = risk.price(risk.Book(bonds), market)["clean_price"].to_numpy() * rng.uniform(0.97, 1, count)
    yield f"{count:,} bonds, each at its own price", bonds.assign(price=prices), market
    yield f"{count:,} bonds, {count // 2:,} desks", bonds.assign(desk=np.arange(count) // 2), market
    options = pd.concat([inputs.swaptions(seed, count // 10), inputs.caps(seed, count // 100)])
    yield f"{len(options):,} swaptions and caps", options, swap_market

    codes = ["USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "SEK", "NOK", "NZD"]
    several = {code: inputs.history(seed + i, currency=code) for i, code in enumerate(codes)}
    fx = (inputs.prices(seed, 9) ** 0.4 / 10).set_axis([f"{code}USD" for code in codes[1:]], axis=1)
    yield (
        f"{count:,} bonds, 10 currencies",
        bonds.assign(currency=rng.choice(codes, count)),
        risk.Market(several, fx=fx),
    )
    fine = inputs.history(seed, tenors=[f"{3 * n}M" for n in range(1, 121)], quote="zero")
    yield f"{count:,} bonds, 120 tenors", bonds, risk.Market(fine)
    shares = inputs.prices(seed, 3 * count // 10)
    held = pd.DataFrame({"type": "equity", "ticker": shares.columns, "quantity": 1000, "desk": "Equity"})
    yield f"{len(held):,} stocks and a bond", pd.concat([held, bonds[:1]]), risk.Market(curves, shares)


def run(bench):
    seed, usual = bench.seed, 200 if bench.quick else 10_000
    market = risk.Market(inputs.history(seed, 2500))
    for count in (usual // 100, usual, usual * 10):
        _on_book(bench, f"{count:,} bonds", inputs.bonds(seed, count), market, ON_A_BOOK | LONGER)
    for days in (500, 2_500) if bench.quick else (900, 9_000, 30_000):
        curves = inputs.history(seed, days)
        for name, job in ON_A_CURVE.items():
            bench.time(f"{name}: {days:,} days", lambda job=job, curves=curves: job(curves))
    for count in (30,) if bench.quick else (30, 300, 3_000):
        returns = inputs.prices(seed, count).pct_change().iloc[1:]
        for name, job in ON_RETURNS.items():
            bench.time(
                f"{name}: {count:,} stocks x 1,500 days", lambda job=job, returns=returns: job(returns)
            )
    for label, rows, shaped in _awkward(seed, usual):
        _on_book(bench, label, rows, shaped, ON_A_BOOK)
    book = risk.Book(inputs.bonds(seed, usual * 10))
    for paths in (usual * 10, usual * 100):
        bench.time(
            f"value_at_risk: {len(book):,} bonds x {paths:,} paths, by position",
            lambda paths=paths: risk.value_at_risk(book, market.at(None), paths=paths).by_position,
        )
