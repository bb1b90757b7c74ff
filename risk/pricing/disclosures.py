"""The notes that a result gives about its book: what was assumed, what is left out, and how much money."""

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.errors import listing
from risk.market.credit.names import read_name
from risk.market.market import Market
from risk.market.risk_factors import RATES, SPREAD, RiskFactor
from risk.pricing.book import Book, count_by_type
from risk.pricing.columns import numbers_in
from risk.pricing.credit.distress import in_distress
from risk.pricing.credit.vocabulary import GOVERNMENT
from risk.pricing.market_values import market_value_columns
from risk.pricing.problems import Problems, positions
from risk.pricing.terms import codes_in_use
from risk.pricing.valuation import Valuation

_DERIVATIVES = "swap|cds|future|^cap|^floor|derivative|forward"
_FAR = 100  # bp
_MOST_CAUSES = 3
_MOST_IDS, _LONGEST_LIST = 6, 72  # ids, and characters


def assumptions(book: Book, market: Market, valuation: Valuation) -> list[str]:
    """A sentence for each assumption, which names the positions that it affects.

    The assumptions that products share are found here. A product reports its own through `Mapper.assume`.
    """
    mapped, snapshot, t = valuation.book, valuation.snapshot, valuation.resolved
    curves = [*(snapshot.curves.get(label) for label in mapped.labels), None]
    loaded = t.loadings(RATES).factor
    last = np.full(len(curves), np.inf)
    for code in codes_in_use(loaded):
        last[code] = snapshot.day + snapshot.curves[mapped.labels[code]].last_liquid_day
    price = np.fmax(book.terms.price[t.row], mapped.terms.price)
    own_government = (t.credit_class == GOVERNMENT) & ~t.loadings(SPREAD).held & ~np.isnan(price)
    estimated, on_term = np.isin(t.row, valuation.estimated), t.declares("index")
    cases = {
        "Matured or expired, so worth nothing": valuation.matured,
        "Past overnight fixings are estimated from the curve's short end for": estimated & ~on_term,
        "The running period's fixing is estimated from the curve's history for": estimated & on_term,
        "Maturing over a year past the curve's last tenor, where it is extrapolated": (
            (t.maturity.day > last[loaded].min(axis=1, initial=np.inf) + 370) & ~t.trait("is_proxy")
        ),
        f"Taken as the curve's own government, with no credit risk, though priced over {_FAR} bp from it "
        "(if they are another's, give the issuer or country)": (
            own_government & (np.abs(t.spread) > _FAR) & (t.maturity.day > snapshot.day + 365)
        ),
        "In distress, so they move by price, and their carry has no pull to par": (
            t.trait("is_security") & in_distress(t.spread, valuation.clean_price)
        ),
        **{text: np.isin(t.row, rows) for text, rows in mapped.assumed.items()},
        f"Futures whose price is over {_FAR} bp from the curve's (check the price and the contract)": (
            t.trait("is_margined") & (np.abs(t.spread) > _FAR)
        ),
        "Valued from the market, not at the book's price": (
            ~t.trait("is_security") & ~t.trait("is_margined") & ~np.isnan(price)
        ),
    }
    ids = book.positions.index
    notes = [f"{text}: {_in_brief(ids[t.row[rows]])}." for text, rows in cases.items() if rows.any()]
    if t.loadings(SPREAD).held.any():
        notes += _ended_histories(market)
    if book.as_of and book.as_of != market.as_of:
        notes.insert(0, f"The book is dated {book.as_of}, but the market is as of {market.as_of}.")
    return notes


def _in_brief(ids: pd.Index) -> str:
    """List a few short ids in full. Otherwise give their number and the first of them."""
    if len(ids) == 1 or (len(ids) <= _MOST_IDS and len(listing(ids)) <= _LONGEST_LIST):
        return listing(ids)
    return f"{positions(len(ids))}, such as {ids[0]}"


def _ended_histories(market: Market) -> list[str]:
    """A note on the spread histories and funds that are not used because their quotes ended too long ago."""
    table, live, ended = market.joint, market.snapshot().levels, {}
    rows = table.dates.searchsorted(pd.Timestamp(market.as_of), "right")
    for column in range(len(table.labels))[table.columns.get(SPREAD.name, slice(0))]:
        label = table.labels[column]
        if label not in live and (name := read_name(RiskFactor.parse(label).name)):
            seen = table.seen[:rows, column] == table.weekdays[:rows]
            if (quoted := np.flatnonzero(seen & ~np.isnan(table.levels[:rows, column]))).size:
                ended[name.fund or RiskFactor.parse(label).name] = table.dates[quoted[-1]]
    if not ended:
        return []
    return [
        f"Not used for credit spreads, since their quotes end by {max(ended.values()):%Y-%m-%d}: "
        f"{listing(ended, _MOST_IDS)}. Bring them up to date, or set as_of to a day that they cover."
    ]


def describe_left_out(book: Book, rows: Ints) -> str:
    """Count and size the rows that the book skipped, and the `rows` that the market cannot price."""
    if not len(book.skipped) and not len(rows):
        return ""
    frame = pd.concat([book.positions, book.skipped], ignore_index=True)
    missing = frame.index.isin(rows) | (frame.index >= len(book))
    count = int(missing.sum())
    types = pd.concat([book.skipped["type"], book.positions["type"].iloc[rows]])
    head = f"{positions(count)} that cannot be priced ({count_by_type(types)})"
    sizes = _sizes(frame, missing)
    left_out = sizes[missing].dropna(subset="amount")
    groups = left_out.groupby(["type", "measure", "currency"], sort=False)["amount"]
    amounts = [f"{kind}, {measure} {_sides(part, currency)}" for (kind, measure, currency), part in groups]
    if unsized := count - len(left_out):
        amounts.append(f"{unsized:,} with no size")
    if len(amounts) > 12:  # every type is named before any has a second currency
        turns = groups.size().groupby(level="type", sort=False).cumcount().to_numpy()
        amounts[: len(turns)] = [amounts[place] for place in np.argsort(turns, kind="stable")]
        amounts[12:] = [f"{len(amounts) - 12:,} more"]
    return f"{head}: {'; '.join(amounts)}{_shares(sizes, missing)}"


def explain_left_out(book: Book, lacking: Problems) -> str:
    """Say why the market cannot price some positions, commonest cause first. Empty if it prices all.

    A user who agreed to skip one kind of position may not expect another kind to be skipped as well.
    """
    types, seen, causes = book.positions["type"], np.zeros(len(book), bool), dict[str, list[Ints]]()
    for rows, cause in lacking.found:
        if len(new := rows[~seen[rows]]):  # a row's first cause is the one to mend
            causes.setdefault(cause if isinstance(cause, str) else cause(new[0]), []).append(new)
            seen[new] = True
    groups = sorted(
        ((np.concatenate(rows), cause) for cause, rows in causes.items()), key=lambda g: -len(g[0])
    )
    said = [f"Left out, {count_by_type(types.iloc[rows])}: {cause}" for rows, cause in groups[:_MOST_CAUSES]]
    if rest := sum(len(rows) for rows, _ in groups[_MOST_CAUSES:]):
        said.append(f"Left out for other causes: {positions(rest)}.")
    return " ".join(said)


def _sizes(frame: pd.DataFrame, missing: Mask) -> pd.DataFrame:
    """Each row's type, amount, measure and currency.

    The measure is market value if every row that is left out has one. Otherwise it is face amount, or a
    derivative's notional, or quantity.
    """
    names = next(iter(market_value_columns(frame)), ""), "notional", "quantity"
    values, face, quantity = (pd.Series(numbers_in(frame, name), frame.index) for name in names)
    currency = pd.Series(frame.get("currency"), frame.index, dtype="str").fillna("").str.upper()
    kinds = frame["type"].astype("str").fillna("without a type")
    derivative = kinds.str.contains(_DERIVATIVES, case=False)
    valued = values.notna() & ~(derivative & face.fillna(quantity).notna())
    valued &= face.isna() | (valued | derivative)[missing].all()
    if currency.nunique() > 1:  # a fund reports every value in one currency, which it seldom names
        currency = currency.mask(valued, "")
    measure = np.select(
        [valued, face.isna(), derivative], ["market value", "quantity", "notional"], "face amount"
    )
    size = face.fillna(quantity)
    pays = kinds.str.endswith("swap") & (pd.Series(frame.get("side"), frame.index, dtype="str") == "pay")
    size = size.mask(pays, -size.abs())
    amount = values.mask(size < 0, -values.abs()).where(valued, size)
    return pd.DataFrame({"type": kinds, "amount": amount, "measure": measure, "currency": currency})


def _sides(amounts: pd.Series, currency: str) -> str:
    """Such as "USD 1,000 long and USD 400 short". The two are never netted."""
    totals = {"long": amounts[amounts > 0].sum(), "short": -amounts[amounts < 0].sum()}
    found = [f"{currency} {total:,.0f} {side}".strip() for side, total in totals.items() if total]
    return " and ".join(found) or "0"


def _shares(sizes: pd.DataFrame, missing: Mask) -> str:
    """The shares of the assets and of the liabilities that are left out, for each measure and currency."""
    money = sizes[sizes["measure"].isin(["market value", "face amount"])].assign(missing=pd.Series(missing))
    found = []
    for (measure, currency), part in money.groupby(["measure", "currency"], sort=False):
        shares = []
        for name, side in (("assets", part[part["amount"] > 0]), ("liabilities", part[part["amount"] < 0])):
            if side["missing"].any():
                share = side["amount"][side["missing"]].sum() / side["amount"].sum()
                shares.append(
                    f"{100 * share:.3g}% of the {name}" if share >= 1e-4 else f"under 0.01% of the {name}"
                )
        if shares:
            found.append(f"{' and '.join(shares)} by {measure}{f' in {currency}' if currency else ''}")
    return f". That is {listing(found)}" if found else ""
