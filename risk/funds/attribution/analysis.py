"""`attribute_return`: from two books, or their histories, to linked effects."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from risk.config.attribution import AttributionConfig
from risk.core.errors import InputError, listing, unknown
from risk.core.parallel import Progress
from risk.core.provenance import Provenance
from risk.core.units import LABELS
from risk.dates.days import to_timestamp
from risk.exposure.pnl.lines import gathered
from risk.exposure.pnl.walk import SKIPPED, book_dates, period
from risk.exposure.replay import holding_periods
from risk.funds.attribution.effects import EFFECTS, STANDARD_EFFECTS, carino, effects_of
from risk.funds.attribution.result import ReturnAttribution
from risk.funds.attribution.sides import Side
from risk.market.market import Market
from risk.pricing import Book, BookHistory, book_on, pricer_for

_ROUNDING = 1e-13  # of net assets


@AttributionConfig.document
def attribute_return(
    book: Book | BookHistory,
    benchmark: Book | BookHistory,
    market: Market,
    start: date | str | None = None,
    end: date | str | None = None,
    *,
    frequency: str = AttributionConfig.frequency,
    by: str | None = None,
    units: str = AttributionConfig.units,
    progress: Progress | None = None,
) -> ReturnAttribution:
    """Split a book's return, less its benchmark's, into effects that add up exactly over any periods.

    The effects are carry, roll-down, shift, twist, curvature, other curve moves, convexity, sector
    allocation, issuer selection and currency, and trading and the other lines of `explain_pnl` where they
    apply. Returns are time-weighted: each is the P&L from one book's date to the next over the net assets at
    the first, so money that comes in or goes out is no return.

    The effects of each step t are weighted by k_t / k, where k_t = (ln(1 + r_t) - ln(1 + b_t)) / (r_t - b_t),
    and k is the same for the compounded returns.

    Parameters
    ----------
    book, benchmark : Book or BookHistory
        Of any sizes. A history is followed with its trades and marks. One book is held throughout, and what
        it pays is reinvested in it at the end of each period.
    market : Market
        Its history covers the period.
    start, end : date or "YYYY-MM-DD", optional
        By default `end` is the market's date. `start` is the first date that every history has, or else the
        book's own date if that is earlier than `end`, or else the last year end.
    {frequency}
    {by}
    {units}
    progress : callable, optional
        Called with the steps done and their total.

    Returns
    -------
    ReturnAttribution
        By effect, sector, issuer and period. A positive effect is outperformance.

    Raises
    ------
    InputError
        If the dates are out of order or not in the history, or a side cannot be valued or has no net assets.

    References
    ----------
    Carino (1999), "Combining attribution effects over time".

    Examples
    --------
    >>> import risk
    >>> book, market = risk.sample()
    >>> float(risk.attribute_return(book, book * 3, market, market.dates[-5]).by_effect.abs().max().round(6))
    0.0
    """
    AttributionConfig(frequency, by, units)
    both = (book, benchmark)
    if not all(isinstance(each, Book | BookHistory) for each in both) or not isinstance(market, Market):
        raise InputError(
            "Expected a book, a benchmark and a market, but got "
            f"{listing(type(each).__name__ for each in (*both, market))}. Load the books with risk.read_book."
        )
    start = default_start(book, benchmark, market, end) if start is None else start
    opened, closing = period(market, start, end)
    since, until = to_timestamp(start, "start"), to_timestamp(end or closing.as_of, "end")
    dates = closing.dates[closing.dates >= opened]
    ends = dates[[last for _, last in holding_periods(dates, range(len(dates)), frequency)]]
    changes = [
        day for each in both if isinstance(each, BookHistory) for day in book_dates(each, dates, since)
    ]
    # A step ends at each period end, and whenever either side's holdings change.
    stamps = [*sorted({*ends[:-1], *changes} - {opened}), until]
    ours, theirs = (Side.opened(each, market, since) for each in both)
    headers = [side.close.book.positions.columns.str.casefold() for side in (ours, theirs)]
    if by is None and all("sector" in names for names in headers):
        by = "sector"
    _check_tag(by, ours, theirs)
    provenance = _provenance(ours, theirs, closing, units)

    # Each step's effects are multiplied by k_t and added up as we go, so its positions need not be kept.
    # The division by k, which needs the returns of all the steps, comes afterwards.
    steps, totals, weighted, notes = {}, [], None, list[str]()
    for done, stamp in enumerate(stamps, 1):
        try:
            moved = [side.step_to(stamp, by, is_last=stamp == until) for side in (ours, theirs)]
        except InputError:
            if stamp == until:
                raise
            notes.append(f"{SKIPPED}\t{stamp.date()}")
            continue
        (ours, our_return), (theirs, their_return) = moved
        total_returns = our_return.total, their_return.total
        if min(total_returns) <= -1:
            raise InputError(f"A side lost all its net assets by {stamp:%Y-%m-%d}. Choose an earlier end.")
        effects = effects_of(our_return, their_return) * carino(*total_returns)
        weighted = effects if weighted is None else weighted.add(effects, fill_value=0.0)
        steps[min(stamp, dates[-1])] = total_returns
        totals.append(effects.sum())
        notes += our_return.notes
        notes += [f"Benchmark: {note}" for note in their_return.notes if note not in our_return.notes]
        if progress:
            progress(done, len(stamps))
    assert weighted is not None

    growth = 1 + pd.DataFrame(steps.values(), list(steps), ["portfolio", "benchmark"])
    closes = ends[ends.isin(growth.index)]
    periods = closes[closes.searchsorted(growth.index)].rename("date")
    returns = growth.groupby(periods).prod() - 1
    returns.insert(0, "since", [opened, *closes[:-1]])
    shown = [name for name in EFFECTS if name in STANDARD_EFFECTS or _is_material(weighted, name)]
    assert provenance.net_assets
    scale = provenance.net_assets * provenance.scale / carino(*(growth.prod() - 1))
    by_period, by_issuer = (
        table.reindex(columns=shown).fillna(0.0).rename_axis(columns="effect") * scale + 0.0
        for table in (pd.DataFrame(totals).groupby(periods).sum(), weighted)
    )
    provenance = provenance.noting(gathered(notes))
    return ReturnAttribution(opened.date(), closing.as_of, returns, by_period, by_issuer, provenance)


def _is_material(effects: pd.DataFrame, name: str) -> bool:
    return name in effects and bool((effects[name].abs() > _ROUNDING).any())


def first_date(book: Book | BookHistory, benchmark: Book | BookHistory, market: Market) -> pd.Timestamp:
    """The first date on which there is a market, a book and a benchmark."""
    return max(
        [market.dates[0], *(each.dates[0] for each in (book, benchmark) if isinstance(each, BookHistory))]
    )


def default_start(
    book: Book | BookHistory, benchmark: Book | BookHistory, market: Market, end: date | str | None
) -> pd.Timestamp:
    """The start when none is given."""
    dates, first = market.dates if end is None else market.at(end).dates, first_date(book, benchmark, market)
    if isinstance(book, BookHistory) or isinstance(benchmark, BookHistory):
        return first
    if book.as_of and first <= pd.Timestamp(book.as_of) < dates[-1]:
        return pd.Timestamp(book.as_of)
    return dates[max(dates.searchsorted(pd.Timestamp(dates[-1].year, 1, 1)) - 1, 0)]


def _check_tag(by: str | None, *sides: Side) -> None:
    known = [name for side in sides for name in side.close.labels(np.arange(0))]
    if by is not None and by not in known:
        raise unknown("tag", by, list(dict.fromkeys(known)))


def _provenance(ours: Side, theirs: Side, closing: Market, units: str) -> Provenance:
    """Both sides' sources and what they leave out, with the opening net assets."""
    market, notes = closing.at(closing.as_of), []
    own, other = (
        pricer_for(book_on(side.books, closing.as_of), market).provenance
        if isinstance(side.books, BookHistory)
        else pricer_for(side.books, side.dated).provenance
        for side in (ours, theirs)
    )
    for name, side in (("book", ours), ("benchmark", theirs)):
        if isinstance(side.books, Book):
            notes.append(f"The {name} is one set of holdings, held throughout with no trades or marks.")
    if isinstance(ours.books, BookHistory) != isinstance(theirs.books, BookHistory):
        marked = ours.books if isinstance(ours.books, BookHistory) else theirs.books
        if book_on(marked, closing.as_of).has_bond_prices:
            notes.append(
                "Only one side has marks, so a move in the price of a bond that both hold counts as an "
                "effect. To compare like with like, give both as histories."
            )
    if other.coverage and not other.coverage.is_whole:
        notes.append(f"Benchmark: {other.coverage}")
    left_out = [own.left_out, other.left_out and f"of the benchmark, {other.left_out}"]
    return replace(
        own,
        as_of=closing.as_of,
        currency=LABELS.get(units, own.currency),
        simulated=own.simulated or other.simulated,
        left_out="; ".join(filter(None, left_out)),
        benchmark=theirs.books.source,
        units=units,
        net_assets=float(ours.close.values.sum()) + ours.other_assets,
    ).noting([f"Against {theirs.books.source}.", *notes])
