"""Loads positions on the risk factors of rate volatility, and says where their volatilities come from."""

from collections.abc import Iterator

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.market.risk_factors import VOL, RiskFactor
from risk.market.volatility.grid import Grid, node_of
from risk.market.volatility.history import SERVES_FOR
from risk.market.volatility.quotes import ATM, find_quote
from risk.market.volatility.realised import FEWEST_MOVES, PREMIUM
from risk.market.volatility.sizes import usual_moves
from risk.pricing.mapping import Mapper
from risk.pricing.terms import NONE, Terms, alike, codes_in_use


def load_volatility(
    terms: Terms,
    mapper: Mapper,
    expiry: Floats,
    tenor: Floats,
    where: Mask | None = None,
    weight: Floats | float = 1.0,
) -> None:
    """Load positions on the volatility of a swaption with this `expiry` and `tenor`, in years by position.

    Call it from a product's `resolve`. A position loads on the corners of its cell in the grid of expiries
    and tenors, with weights that add up to `weight`. It loads on a single factor instead if it gives
    `vol_series` or `vol_vol`, or if its currency has one series and no surface.
    """
    expiry, tenor = (np.broadcast_to(years, len(terms)) for years in (expiry, tenor))
    weight = np.broadcast_to(weight, len(terms))
    wanted = (terms.curve != NONE) & (True if where is None else where)
    for rows, curve in by_curve(terms, mapper, wanted & (load_series(terms, mapper, wanted, weight) == NONE)):
        grid = mapper.snapshot.volatilities.grid(curve)
        nodes, weights = grid.corners(mapper.snapshot.day, expiry[rows], tenor[rows])
        load_nodes(
            terms[rows], mapper, grid, np.where(weights > 0, nodes, NONE), weights * weight[rows, None]
        )


def load_series(terms: Terms, mapper: Mapper, where: Mask, weight: Floats | float = 1.0) -> Ints:
    """Load the positions that move with a single factor. Returns its code, or `NONE` for those on a grid."""
    volatilities, stated = mapper.snapshot.volatilities, mapper.few_levels(terms.vol_vol, "vol_vol")

    def find(series: str, size: float, currency: int) -> str | None:
        own = mapper.labels[currency]
        quote = find_quote(series)
        if (
            quote
            and quote.point == ATM
            and not quote.is_cap
            and volatilities.swaptions(quote.currency or own)
        ):
            return RiskFactor(VOL, quote.currency or own, (quote.expiry, quote.tenor)).label
        return mapper.series(VOL, series, size, own) if series or size else volatilities.series(own)

    codes = mapper.each(terms, find, "vol_series", stated, terms.currency, where=where)
    mapper.load(terms, VOL, codes, weight)
    return codes


def by_curve(terms: Terms, mapper: Mapper, where: Mask) -> Iterator[tuple[Ints, str]]:
    """Group the rows in `where` by curve. Yields each group's rows and its curve's name."""
    rows = np.flatnonzero(where)
    for lot in alike(terms.curve[rows]) if len(rows) else ():
        yield rows[lot], mapper.labels[terms.curve[rows[lot[0]]]]


def load_nodes(terms: Terms, mapper: Mapper, grid: Grid, nodes: Ints, weights: Floats) -> None:
    """Load positions on a grid's `nodes`, which like `weights` are position x slot, and may be `NONE`."""
    codes = np.full(len(grid.labels) + 1, NONE)
    for node in codes_in_use(nodes):
        codes[node] = mapper.code(grid.labels[node])
    for slot in range(nodes.shape[1]):
        mapper.load(terms, VOL, codes[nodes[:, slot]], weights[:, slot])


def state_levels(terms: Terms, mapper: Mapper, levels: Floats) -> None:
    """Size the default moves of volatility nodes from positions' own normal volatilities, in bp or NaN.

    Volatility moves in proportion to its level. If no surface gives that level, the book's own marks are a
    better guide than the curve's past moves. So a node's level is the mean of the marks, weighted by size, in
    which a position with no mark counts at the default level.
    """
    loadings, volatilities = mapper.loadings(VOL)[terms.row], mapper.snapshot.volatilities
    weights, codes = loadings.weight * np.abs(terms.size)[:, None], loadings.factor + 1
    given = ~np.isnan(levels)[:, None]
    total, marked, marks = (
        np.bincount(codes.ravel(), (weights * part).ravel())[1:]
        for part in (1.0, given, np.nan_to_num(levels)[:, None])
    )
    for code in np.flatnonzero(marked > 0):
        label = mapper.labels[code]
        if (node := node_of(label)) and not volatilities.is_quoted(label):
            default = volatilities.level(label)
            rest = 0.0 if np.isnan(default) else total[code] - marked[code]
            level = (marks[code] + rest * np.nan_to_num(default)) / (marked[code] + rest)
            mapper.state(label, level * usual_moves(*node[1:])[0])


def note_sources(terms: Terms, mapper: Mapper, where: Mask, *, caplets: Mask | bool = False) -> None:
    """Say where positions without a volatility of their own get one, and refuse those that can have none."""
    volatilities, market = mapper.snapshot.volatilities, mapper.market

    def describe(code: int, is_cap: bool) -> None:
        curve = mapper.labels[code]
        currency, rows = market.currencies[curve], where & (terms.curve == code) & (caplets == is_cap)
        text = f"Priced with volatilities from {volatilities.source(curve, caplets=is_cap)}"
        stripped = volatilities.caplets(curve) if is_cap else None
        if stripped and stripped.unmatched:
            text += f", of which {stripped.unmatched} are too low beside shorter caps' to be matched"
        if not (stripped or volatilities.swaptions(currency) or volatilities.series(currency)):
            nearest = volatilities.nearest_date(currency, caplets=is_cap)
            if nearest and not market.date_was_chosen:
                raise InputError(
                    f"the {currency} volatility surface is of {nearest}, and serves for {SERVES_FOR} days "
                    f"from then, but the market ends on {market.as_of}. Give that day's surface, or a vol.",
                    "as_of",
                    [str(min(nearest, market.as_of))],
                    purpose="To choose the day on which to value the book",
                )
            if np.isnan(volatilities.at(curve, np.array(1.0), np.array(1.0))):
                raise InputError(
                    f"it needs a volatility, and curve {curve} has under {FEWEST_MOVES} moves from which to "
                    "measure one. Give vol in bp a year, or add a surface or a longer history to the market."
                )
            text = f"Priced with a default volatility, {PREMIUM} times {volatilities.source(curve)}"
            text += f", since the surface of {nearest} does not serve on this date" if nearest else ""
        mapper.assume(terms, rows, text)

    is_cap = np.broadcast_to(caplets, len(terms))
    mapper.each(terms, describe, terms.curve, is_cap, where=where & (terms.curve != NONE))
