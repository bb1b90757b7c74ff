"""One period's difference in return as effects, and the weights that link periods."""

import numpy as np
import pandas as pd

from risk.core.arrays import Floats
from risk.exposure.pnl.lines import LINE_TITLES
from risk.funds.attribution.sides import PeriodReturn

ALLOCATION, SELECTION = "sector allocation", "issuer selection"
STANDARD_EFFECTS = (
    *("carry", "roll", "shift", "twist", "curvature", "other curve moves", "convexity"),
    *(ALLOCATION, SELECTION, "currency"),
)
"""The effects that every attribution has."""

EFFECTS = (
    *STANDARD_EFFECTS,
    *("equity", "basis", "volatility", "inflation", "prepayment", "bond residual", "marks"),
    *("trading", "unexplained"),
)
"""Every effect that there can be, in the order in which they are shown."""

EFFECT_TITLES = {name: LINE_TITLES.get(name, name.capitalize()) for name in EFFECTS}
"""The title of each effect in tables and charts."""

_SPREAD_LINES = ["spread", "issuer"]
_EFFECT_OF_LINE = {
    **dict.fromkeys(["residual", "tenors"], "other curve moves"),
    **dict.fromkeys(["new trades", "closed trades", "amended trades"], "trading"),
    **dict.fromkeys(_SPREAD_LINES, SELECTION),
    "fx": "currency",
}


def effects_of(book: PeriodReturn, benchmark: PeriodReturn) -> pd.DataFrame:
    """(Sector, issuer) x effect: the book's return less the benchmark's, as fractions.

    Most effects are the difference between the two sides in one line of their P&L explanations. The spread
    lines are split as Brinson splits a return, with spread duration D in place of the weight. With m the move
    of a sector's spread in the benchmark, allocation is -(D_book - D_benchmark) m. Selection is the spread
    return that positions made beyond -D m.
    """
    sides, labels = (book, benchmark), _common_labels(book.labels, benchmark.labels)
    in_book, in_benchmark = (
        _sector_moves(side, each["sector"]) for side, each in zip(sides, labels, strict=True)
    )
    moves = in_benchmark.combine_first(in_book)  # a sector that the benchmark lacks is all allocation
    parts = []
    for side, each, sign in zip(sides, labels, (1, -1), strict=True):
        effects = side.lines.T.groupby(lambda line: _EFFECT_OF_LINE.get(line, line)).sum().T
        effects[ALLOCATION] = -side.spread_duration * each["sector"].map(moves).astype(float).fillna(0.0)
        effects[SELECTION] = effects.get(SELECTION, 0.0) - effects[ALLOCATION]
        parts.append(sign * effects.set_axis(pd.MultiIndex.from_frame(each)))
    return pd.concat(parts).groupby(level=["sector", "issuer"]).sum()


def _sector_moves(side: PeriodReturn, sectors: pd.Series) -> pd.Series:
    """Each sector's mean spread move in bp, weighted by spread duration, whether it is long or short."""
    duration, earned = side.spread_duration, side.lines.filter(_SPREAD_LINES).sum(axis=1)
    gross = duration.abs().groupby(sectors).sum()
    return (-(earned * np.sign(duration)).groupby(sectors).sum() / gross)[gross > 0]


def _common_labels(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[pd.DataFrame]:
    """Each side's sectors and issuers, so that a bond or an issuer which both hold is in one sector.

    The benchmark's sectors come first. A position that has none in either goes by its class or its type.
    """
    # A position with no issuer takes that of the benchmark's position with its id, unless it is a row number.
    shared = theirs.reindex(ours.index).fillna("")
    unnamed = (ours["issuer"] == "") & (ours["kind"] == shared["kind"]) & ~ours.index.str.isdecimal()
    ours = ours.assign(issuer=ours["issuer"].mask(unnamed, shared["issuer"]))
    both = pd.concat([theirs, ours], ignore_index=True)
    key = both["issuer"].str.casefold().str.replace(r"\W+", "", regex=True)
    named = both[(key != "") & (both["sector"] != "")]
    # An issuer whose bonds lie in several of the benchmark's sectors says nothing about the book's.
    counts = named[named.index < len(theirs)].groupby(key)["sector"].nunique()
    first = named.groupby(key)["sector"].first().drop(counts.index[counts > 1])
    in_benchmark = key.isin(counts.index)
    sector = both["sector"].mask(
        (in_benchmark | (both["sector"] == "")) & key.isin(first.index), key.map(first)
    )
    issuer = both["issuer"].groupby(key).transform("first")
    found = pd.DataFrame(
        {"sector": sector.mask(sector == "", both["kind"]), "issuer": issuer.replace("", "(none)")}
    )
    return [found[len(theirs) :].set_axis(ours.index), found[: len(theirs)].set_axis(theirs.index)]


def carino(book: Floats | float, benchmark: Floats | float) -> Floats:
    """Carino's coefficient (ln(1 + r) - ln(1 + b)) / (r - b), which is 1 / (1 + b) where r = b."""
    relative = np.asarray((book - benchmark) / (1 + benchmark), dtype=float)
    ratio = np.divide(np.log1p(relative), relative, out=np.ones(relative.shape), where=relative != 0)
    return ratio / (1 + benchmark)
