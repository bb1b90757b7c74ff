"""Vega by bucket of expiry and tenor."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.core.charts import heat_map
from risk.core.provenance import Provenance
from risk.dates.days import NO_DAY
from risk.market.risk_factors import CAPLET, VOL, RiskFactor
from risk.market.volatility.grid import Grid, whole_months, years_of
from risk.pricing import BookPricer

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_WHOLE = "all"  # the expiry and the tenor of a series that has none
_ROUNDING = 1e-9  # of a position's vega


def bucketed_vega(pricer: BookPricer) -> pd.DataFrame:
    """Id x bucket: P&L per +1 bp of normal volatility, in the reporting currency. A row sums to its vega.

    The buckets are the nodes of the volatility surface that positions load on. An option that moves with a
    single series has no node, so its vega is shared among the default nodes around its expiry and tenor.
    """
    held = np.flatnonzero(pricer.unit_shock(VOL.name))
    vega = np.zeros((len(pricer.ids), 0))
    if len(held):
        vega = pricer.delta_along(np.eye(len(pricer.drivers))[held])
    factors = [pricer.risk_factors[column] for column in held]
    on_series = np.outer(pricer.positions.is_option, [not factor.coordinates for factor in factors]) > 0
    buckets = dict(zip(factors, np.where(on_series, 0, vega).T, strict=True))
    for factor, amounts in _shared_out(pricer, (vega * on_series).sum(axis=1)):
        buckets[factor] = buckets.get(factor, 0) + amounts
    least = _ROUNDING * np.abs(vega).sum(axis=1)
    kept = sorted((factor for factor in buckets if (np.abs(buckets[factor]) > least).any()), key=_order)
    table = pd.DataFrame({_bucket(factor): buckets[factor] + 0.0 for factor in kept}, pricer.ids)
    return table.rename_axis(columns="bucket")


def _shared_out(pricer: BookPricer, vega: Floats) -> list[tuple[RiskFactor, Floats]]:
    """Options' vega on their currencies' default nodes, as pairs of a node and an amount by position."""
    found: list[tuple[RiskFactor, Floats]] = []
    day, positions = pricer.snapshot.day, pricer.positions
    currencies, is_cap = pricer.groups("currency").to_numpy(), positions.expiry == NO_DAY
    for currency, caplets in {*zip(currencies[vega != 0], is_cap[vega != 0], strict=True)}:
        rows = np.flatnonzero((vega != 0) & (currencies == currency) & (is_cap == caplets))
        grid = Grid.default(currency, caplets=caplets)
        start, end = positions.start[rows], positions.maturity[rows]
        amounts = np.zeros((len(vega), len(grid.labels)))
        if caplets:
            amounts[rows] = grid.cap_weights(day, start, end) * vega[rows, None]
        else:
            nodes, weights = grid.corners(
                day, (positions.expiry[rows] - day) / 365, whole_months(end - start)
            )
            np.add.at(amounts, (rows[:, None], nodes), weights * vega[rows, None])
        found += zip(map(RiskFactor.parse, grid.labels), amounts.T, strict=True)
    return found


def _bucket(factor: RiskFactor) -> str:
    return " ".join(filter(None, [factor.name, " x ".join(factor.coordinates)]))


def _order(factor: RiskFactor) -> tuple[str, list[float]]:
    return factor.name, [_length(label) for label in factor.coordinates]


def _length(label: str) -> float:
    return np.inf if label == _WHOLE else 0.0 if label == CAPLET else years_of(label)


def vega_grid(by_bucket: pd.Series) -> pd.DataFrame:
    """Amounts by bucket as (currency, expiry) x tenor. A single series is a row of its own, under "all"."""
    cells = {}
    for bucket, amount in by_bucket.items():
        node = RiskFactor.parse(f"{VOL.name}:{str(bucket).replace(' x ', ':').replace(' ', ':')}")
        cells[(node.name, *node.coordinates) if node.coordinates else (bucket, _WHOLE, _WHOLE)] = amount
    rows = pd.MultiIndex.from_tuples(
        list(dict.fromkeys(key[:2] for key in cells)), names=["currency", "expiry"]
    )
    tenors = pd.Index(sorted({key[2] for key in cells}, key=_length), name="tenor")
    return pd.DataFrame(
        [[cells.get((*row, tenor), 0.0) for tenor in tenors] for row in rows], rows, tenors, float
    )


def vega_chart(grid: pd.DataFrame, provenance: Provenance) -> "Figure":
    """A `vega_grid` as a heat map, with blanks where nothing is held."""
    several = grid.index.get_level_values(0).nunique() > 1
    rows = [
        name if expiry == _WHOLE else f"{name} {expiry}" if several else expiry for name, expiry in grid.index
    ]
    figures = {"texttemplate": "%{z:,.0f}"} if grid.shape[1] <= 8 and len(grid) <= 14 else {}
    chart = heat_map(
        grid.where(grid != 0).set_axis(rows),
        f"Vega ({provenance.currency} per +1 bp of normal volatility)",
        provenance,
        hovertemplate="%{y} x %{x}: %{z:,.0f}<extra></extra>",
        hoverongaps=False,
        xgap=1,
        ygap=1,
        **figures,
    )
    return chart.update_xaxes(title_text="Tenor", showgrid=False).update_yaxes(title_text="Expiry")
