"""How much of each limit a book uses."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import theme
from risk.core.arrays import Mask
from risk.core.errors import InputError, check_choice, listing, unknown
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.factors.basis import factor_basis
from risk.funds.var_rules import RULES
from risk.market.market import Market
from risk.market.quality.questions import DoubtfulQuotes
from risk.market.risk_factors import RiskFactor
from risk.pricing import Book, BookHistory
from risk.report.buckets import bucket, key_rates_in
from risk.report.config import FUND_MEASURES, MEASURES, SUMS, Analysis, Limit, ReportConfig
from risk.report.fund_limits import fund_limit
from risk.report.holdings import Holdings
from risk.report.measures import Measures
from risk.report.ranges import TenorRange, tenor_range
from risk.var import VaRResult

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

STATUSES = ("breach", "unchecked", "warning", "ok")
"""From worst to best."""

_COLUMNS = ["name", "scope", "measure", "value", "limit", "use", "warning", "status", "detail"]
_COLOURS = dict(zip(STATUSES, (theme.RED, theme.GREY, theme.ORANGE, theme.BLUE), strict=True))
_UNRATED = "has no rating. It counts in limits that take in all of the grade, IG or HY, at which it is priced"
_LOSSES = ("var", "es", "stress", "loss_on_default", "active_var", *RULES)
_MOST_GROUPS, _USUAL_WORST, _MOST_SHOWN = 500, 10, 30


@dataclass(frozen=True, repr=False, eq=False)
class LimitUse(Result):
    """How much of each limit a book uses.

    Attributes
    ----------
    table : DataFrame
        A row for each check, worst first: name, scope, measure, value and limit (in currency), use and
        warning (fractions of the limit), status ("breach", "unchecked", "warning" or "ok") and detail.
    provenance : Provenance
        The date, currency and sources.
    gaps : tuple of str
        A sentence for each set of limits by tenor that leaves some of its positions' DV01 uncovered, and for
        credit that a limit by rating or by issuer cannot place.
    unlisted : int
        The further groups, such as issuers, that are within their limits and have no row.
    """

    table: pd.DataFrame
    provenance: Provenance
    gaps: tuple[str, ...] = ()
    unlisted: int = 0

    @property
    def status(self) -> str:
        """The worst status, or "ok" if there is no limit."""
        return str(self.table["status"].iloc[0]) if len(self.table) else "ok"

    @property
    def verdict(self) -> str:
        """Such as "Limits: 1 breached, 2 at warning level, 5 within"."""
        counts = self.table["status"].value_counts().to_dict()
        if self.unlisted:
            counts["ok"] = counts.get("ok", 0) + self.unlisted
        words = zip(STATUSES, ("breached", "not checked", "at warning level", "within"), strict=True)
        parts = [f"{counts[status]:,} {word}" for status, word in words if status in counts]
        return f"Limits: {', '.join(parts)}" if parts else "No limits are set"

    def lines(self) -> list[str]:
        """A sentence for each check that is not "ok", up to the worst 30."""
        lines, flagged = [], self.table[self.table["status"] != "ok"]
        for row in flagged.iloc[:_MOST_SHOWN].itertuples():
            use = f"{row.value:,.0f} is {row.use:.1%} of {row.limit:,.0f}."
            found = row.detail if row.status == "unchecked" or row.measure in FUND_MEASURES else use
            lines.append(f"{row.status.capitalize()}: {row.name}, {row.scope}: {found}")
        if (more := len(flagged) - _MOST_SHOWN) > 0:
            lines.append(f"The table of limits has {more:,} more.")
        return lines

    def summary(self) -> pd.DataFrame:
        """`table`, by name and scope."""
        return self.table.drop(columns="measure").set_index(["name", "scope"])

    def plot(self) -> "Figure":
        """The use of each limit, up to the worst 30, coloured by status."""
        table = self.table.iloc[:_MOST_SHOWN]
        chart = theme.figure("Limit use", "Share of the limit", "", self.provenance)
        chart.add_bar(
            y=table.index,
            x=table["use"].fillna(0),
            orientation="h",
            marker_color=table["status"].map(_COLOURS),
            text=["not checked" if math.isnan(use) else f"{use:.0%}" for use in table["use"]],
            textposition="outside",
            cliponaxis=False,
            hoverinfo="text",
        )
        labels = theme.texts(f"{row.name}, {row.scope}" for row in table.itertuples())
        chart.update_yaxes(tickvals=table.index, ticktext=labels, autorange="reversed", showgrid=False)
        chart.add_vline(1, line={"color": theme.GREY, "dash": "dash", "width": 1})
        return chart.update_xaxes(tickformat=".0%", rangemode="tozero")


def check_limits(
    book: Book | BookHistory,
    market: Market,
    limits: Iterable[Limit | Mapping[str, Any] | str] | str,
    analysis: Analysis | Mapping[str, Any] | None = None,
    *,
    benchmark: Book | BookHistory | None = None,
    executor: Executor | None = None,
) -> LimitUse:
    """The use of each limit under the settings of `analysis`. One that cannot be worked out is "unchecked".

    Parameters
    ----------
    book : Book or BookHistory
        The positions. Of a history, those of the market's date.
    market : Market
        Their market.
    limits : list of Limit, dict or str
        Amounts are in the reporting currency. Text is a regulator's limit by name, such as "ucits-absolute",
        or a measure and its limit, such as "tracking_error=2%".
    analysis : Analysis or dict, optional
        The settings of VaR and the stress scenarios.
    benchmark : Book or BookHistory, optional
        For limits on active risk, and as the reference portfolio of relative VaR.
    executor : Executor, optional
        As in `value_at_risk`.

    Returns
    -------
    LimitUse
        A row for each check, worst first.

    Raises
    ------
    InputError
        If a limit is not valid, the book cannot be priced, or it rests on a doubtful quote.

    Examples
    --------
    >>> import risk
    >>> check_limits(*risk.sample(), [{"measure": "dv01", "limit": 1000}]).status
    'breach'
    """
    config = ReportConfig().changed(limits=limits, analysis=analysis or {})
    return limit_use(Measures.of(book, market, config.analysis, executor, benchmark), config.limits)


def limit_use(measures: Measures, limits: Sequence[Limit]) -> LimitUse:
    """Do the work of `check_limits`, reusing any results that `measures` already has."""
    checker = _Checker(measures, limits)
    table = pd.DataFrame([row for limit in limits for row in checker.rows(limit)], columns=_COLUMNS)
    table = table.astype(dict.fromkeys(["value", "limit", "use", "warning"], float))
    gaps = checker.gaps()
    return LimitUse(_worst_first(table), measures.pricer.provenance.noting(gaps), gaps, checker.unlisted)


def under_both_readings(slips: LimitUse, given: LimitUse) -> LimitUse:
    """Limit use with doubtful quotes taken as slips, beside that with them as given.

    A limit that only one reading breaches is "unchecked": the answer decides it.
    """
    keys = ["name", "scope", "warning"]
    ours, theirs = (use.table.assign(turn=use.table.groupby(keys).cumcount()) for use in (slips, given))
    # With `worst`, a group that breaches as given may have no row as slips. It gets one with no value.
    both = theirs.merge(ours[[*keys, "turn"]], how="left", indicator=True)
    unlisted = both[(both["_merge"] == "left_only") & (both["status"] == "breach")].drop(columns="_merge")
    if len(unlisted):
        ours = pd.concat(
            [ours, unlisted.assign(value=math.nan, use=math.nan, status="ok")], ignore_index=True
        )
    other = ours[[*keys, "turn"]].merge(theirs, how="left")
    table = ours.drop(columns="turn")
    table.insert(_COLUMNS.index("warning"), "value_as_given", other["value"])
    table.insert(_COLUMNS.index("warning") + 1, "use_as_given", other["use"])
    for row in table.index[(table["status"] == "breach") != (other["status"] == "breach")]:
        reading = "as slips" if table.loc[row, "status"] == "breach" else "as given"
        table.loc[row, ["status", "detail"]] = "unchecked", f"Over the limit only with the quotes {reading}."
    return replace(slips, table=_worst_first(table), unlisted=max(slips.unlisted - len(unlisted), 0))


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    table = table.sort_values("use", ascending=False, kind="stable")
    table = table.sort_values("status", key=lambda status: status.map(STATUSES.index), kind="stable")
    return table.reset_index(drop=True)


class _Checker:
    """Checks limits, and collects what they leave uncovered for `gaps`."""

    def __init__(self, measures: Measures, limits: Sequence[Limit]) -> None:
        self.measures, self.limits, self.holdings = measures, limits, Holdings(measures)
        self.uncovered: dict[str, pd.Series] = {}
        self.standalone: dict[tuple[Any, ...], VaRResult] = {}
        self.unplaced: list[str] = []
        self.unlisted = 0

    def rows(self, limit: Limit) -> list[list[Any]]:
        """A limit's rows of the table. If it cannot be checked, one row that says why."""
        rows: list[list[Any]] = []
        scope = _scope(limit)
        with _or_unchecked(rows, limit, {**scope, limit.each: "each"} if limit.each else scope):
            rows += self._rows_to_list(limit, self._all_rows(limit, scope))
        return rows

    def _all_rows(self, limit: Limit, scope: dict[str, str]) -> list[list[Any]]:
        if limit.measure in FUND_MEASURES:
            found = fund_limit(self.measures, limit)
            return [_row(limit, scope, value=found.value, detail=found.detail, most=found.most)]
        ids, base = self._selected_ids(limit), self.holdings.base() if limit.share else None
        groups = pd.Series("", ids) if limit.each is None else self._groups(limit, ids)

        def within(group: str) -> dict[str, str]:
            return {**scope, limit.each: group} if limit.each else scope

        # Sums are added up for all groups at once. A limit on one tenor goes group by group instead, so that
        # each row can name its key rates, unless there are too many groups.
        count = groups.nunique()
        if limit.measure in SUMS and (
            limit.tenor is None or tenor_range(limit.tenor) or count > _MOST_GROUPS
        ):
            amounts = self._amounts(limit, groups.index)
            sums = amounts.groupby(groups).sum() if limit.each else pd.Series({"": amounts.sum()})
            return [_row(limit, within(str(group)), value=total, base=base) for group, total in sums.items()]
        if count > _MOST_GROUPS and limit.measure in ("var", "es"):
            raise InputError(
                f"{limit.each} has {count:,} groups, and each needs a VaR of its own. Use a tag with up to "
                f"{_MOST_GROUPS}, or a measure such as dts or loss_on_default."
            )
        rows: list[list[Any]] = []
        for group, part in groups.groupby(groups) if limit.each else [("", groups)]:
            with _or_unchecked(rows, limit, own := within(str(group))):
                rows += [
                    _row(limit, own, *found, base=base) for found in self._values(limit, own, part.index)
                ]
        return rows

    def _selected_ids(self, limit: Limit) -> pd.Index:
        """The positions that a limit applies to. An unknown group is refused, since it may be misspelt."""
        pricer = self.measures.pricer
        chosen = np.ones(len(pricer.ids), dtype=bool)
        for tag, value in limit.where.items():
            groups = pricer.groups(tag)
            chosen &= (groups == check_choice(tag, value, groups[chosen].unique())).to_numpy()
        if limit.issuer is not None:
            chosen &= self.holdings.of_issuer(limit.issuer)
        if limit.tenor is not None and limit.measure != "dv01":
            chosen &= self.holdings.maturing(self._tenor_range(limit))
        if limit.rating is not None:
            rated, unrated = self.holdings.rated(limit.rating)
            self._note_unplaced(chosen & unrated, _UNRATED)
            chosen &= rated
        return pricer.ids[chosen]

    def _groups(self, limit: Limit, ids: pd.Index) -> pd.Series:
        """Each position's group under `each`. A position with no issuer is in no issuer's group."""
        if limit.each != "issuer":
            return self.measures.pricer.groups(str(limit.each)).loc[ids]
        nameless = self.holdings.issuers == ""
        unplaced = nameless.to_numpy() & self.holdings.has_credit & nameless.index.isin(ids)
        self._note_unplaced(unplaced, "names no issuer, so is in no limit by issuer")
        named = self.holdings.issuers.loc[ids]
        return named[named != ""]

    def _note_unplaced(self, positions: Mask, why: str) -> None:
        if positions.any():
            worth = np.abs(self.measures.pricer.values[positions]).sum()
            self.unplaced.append(f"Credit worth {worth:,.0f} {why}.")

    def _tenor_range(self, limit: Limit) -> TenorRange:
        """A limit's range of tenors. Where two ranges meet, the shared tenor counts in the shorter only."""
        span = tenor_range(limit.tenor or "")
        assert span is not None
        like = [
            tenor_range(other.tenor or "") for other in self._peers(limit) if other.measure == limit.measure
        ]
        follows = any(other and other.ends_at_start_of(span) for other in like)
        return replace(span, from_start=False) if follows else span

    def _peers(self, limit: Limit) -> list[Limit]:
        """The limits by tenor on the same positions."""
        return [o for o in self.limits if o.tenor and (_scope(o), o.each) == (_scope(limit), limit.each)]

    def _amounts(self, limit: Limit, ids: pd.Index) -> pd.Series:
        """By position, what it adds to a limit that is a sum."""
        if limit.measure == "dv01" and limit.tenor:
            key_rate = self.measures.exposure.key_rate.loc[ids]
            shares = self._shares(limit)
            scope = {**_scope(limit), limit.each: "each"} if limit.each else _scope(limit)
            self._cover(scope, key_rate.sum(), shares > 0)
            amounts = key_rate @ shares
        else:
            amounts = self.holdings.amounts(limit.measure, ids)
        return amounts.abs() if limit.gross else amounts

    def _shares(self, limit: Limit) -> pd.Series:
        """By each of the book's key rates, the share that counts in a limit by tenor."""
        market, tenor = self.measures.market, str(limit.tenor)
        if tenor_range(tenor):
            shares = pd.Series(1.0, key_rates_in(market, self._tenor_range(limit)))
        else:
            shares = bucket(market, tenor, [str(other.tenor) for other in self._peers(limit)])
        return shares.reindex(self.measures.exposure.key_rate.columns, fill_value=0.0)

    def _cover(self, scope: dict[str, str], key_rate: pd.Series, covered: Any) -> None:
        """Record which of a scope's key rates a limit covers, so that `gaps` can name the rest."""
        self.uncovered[_title(scope)] = self.uncovered.get(_title(scope), key_rate).mask(covered, 0)

    def _rows_to_list(self, limit: Limit, rows: list[list[Any]]) -> list[list[Any]]:
        """Every row that is not "ok", and the worst of the rest. The others are only counted."""
        if limit.each and not rows:
            return [_row(limit, {**_scope(limit), limit.each: "each"}, value=0.0, detail="None is held.")]
        most = limit.worst or (_USUAL_WORST if len(rows) > _MOST_GROUPS else len(rows))
        use, status = _COLUMNS.index("use"), _COLUMNS.index("status")
        ranked = sorted(rows, key=lambda row: (row[status] == "ok", -np.nan_to_num(row[use])))
        listed = ranked[: max(most, sum(row[status] != "ok" for row in rows))]
        self.unlisted += len(rows) - len(listed)
        return listed

    def _values(self, limit: Limit, scope: dict[str, str], ids: pd.Index) -> list[tuple[str, float, str]]:
        """What is measured, its value, and any detail."""
        measures = self.measures
        if not len(ids) and limit.measure in _LOSSES:
            return [("", 0.0, "None is held.")]
        if limit.measure in ("var", "es"):
            return [("", getattr(self._var(ids, limit.var_options), f"headline_{limit.measure}"), "")]
        if limit.measure == "stress":
            whole = len(ids) == len(measures.pricer.ids)
            pnl = measures.stress.pnl if whole else measures.stress.by_position.loc[ids].sum()
            named = pnl.set_axis(pnl.index.astype("str"))
            name = check_choice("scenario", limit.scenario or named.idxmin(), named.index)
            details = [] if limit.scenario else [f"Worst: {name}."]
            if unshocked := measures.stress.held_still.get(name):
                details.append(f"Not shocked: {unshocked}.")
            return [(limit.scenario or "", 0 - named[name], " ".join(details))]
        if limit.measure == "factor":
            held = measures.exposure.factor.loc[ids].sum()
            names = self._factors(limit.factor)
            return [(name, held.get(name, 0.0), "") for name in [n for n in names if n in held] or names]
        return [self._by_tenor(limit, str(limit.tenor), scope, ids)]

    def _by_tenor(
        self, limit: Limit, tenor: str, scope: dict[str, str], ids: pd.Index
    ) -> tuple[str, float, str]:
        """The DV01 in one tenor's bucket, whose edges depend on the other limits on these positions."""
        by_position = self.measures.exposure.key_rate.loc[ids]
        key_rate, shares = by_position.sum(), self._shares(limit)
        self._cover(scope, key_rate, shares > 0)
        counted = (key_rate * shares)[shares > 0]
        total = (by_position @ shares).abs().sum() if limit.gross else counted.sum()
        rate = RiskFactor.parse(tenor.strip())
        detail = f"From {_largest(counted)}." if (counted.abs() >= 0.5).sum() > 1 else ""
        return replace(rate, coordinates=(rate.coordinates[0].upper(),)).label, total, detail

    def gaps(self) -> tuple[str, ...]:
        """A sentence for each group whose key rates are not all under one of its limits by tenor."""
        uncovered = (
            f"DV01 under no limit by tenor, {scope}: {named}."
            for scope, key_rate in self.uncovered.items()
            if (named := _largest(key_rate))
        )
        return (*uncovered, *dict.fromkeys(self.unplaced))

    def _var(self, ids: pd.Index, options: dict[str, Any]) -> VaRResult:
        measures = self.measures
        if len(ids) == len(measures.pricer.ids):
            return measures.var_of(measures.book, **options) if options else measures.var
        if (key := (*ids, *options.items())) not in self.standalone:
            self.standalone[key] = measures.var_of(measures.book.select(ids), **options)
        return self.standalone[key]

    def _factors(self, wanted: str | None) -> list[str]:
        """The factors that a name stands for. A bare shape is that of each curve."""
        market = self.measures.market
        known, curves = factor_basis(market).factors, market.curves
        spelt = {
            wanted,
            *(RiskFactor.of_column(name, wanted or "", len(curves) > 1).label for name in curves),
        }
        found = [name for name in known if not wanted or name in spelt]
        if not found:
            raise unknown("factor", wanted or "shift", known)
        return found


@contextmanager
def _or_unchecked(rows: list[list[Any]], limit: Limit, scope: Mapping[str, str]) -> Iterator[None]:
    """Turn an `InputError` in the block into an "unchecked" row. Doubtful quotes go on to the caller."""
    try:
        yield
    except DoubtfulQuotes:
        raise
    except InputError as error:
        rows.append(_row(limit, scope, detail=error.cause))


def _row(
    limit: Limit,
    scope: Mapping[str, str],
    what: str = "",
    value: float = math.nan,
    detail: str = "",
    base: tuple[float, str] | None = None,
    most: float | None = None,
) -> list[Any]:
    """A row of the table.

    The limit in currency is `most` if that is given, or a share of `base` (an amount and its name), or else
    the limit's own figure. With no `value` the row is "unchecked".
    """
    if base:
        most = limit.limit * base[0]
        detail = f"{value / base[0]:.2%} of {base[1]}, against {limit.limit:.2%}. {detail}".strip()
    elif most is None:
        is_amount = not limit.share and limit.measure != "active_duration"
        most = limit.limit if is_amount else math.nan
    use = (max(value, 0) if limit.measure in _LOSSES else abs(value)) / most
    status = _status(use, limit.warning)
    return [_name(limit, what), _title(scope), limit.measure, value, most, use, limit.warning, status, detail]


def _status(use: float, warning: float) -> str:
    if math.isnan(use):
        return "unchecked"
    if use > 1:
        return "breach"
    return "warning" if use >= warning else "ok"


def _name(limit: Limit, what: str) -> str:
    """A limit's name with its qualifiers, such as "VaR (10-day, 95%)". Its history is found by this name."""
    tenor = limit.tenor if limit.measure != "dv01" or not what else None
    kinds = [what or limit.factor or limit.scenario, tenor, "gross" if limit.gross else None]
    kinds += [f"{limit.horizon}-day"] if limit.horizon else []
    kinds += [f"{100 * limit.confidence:g}%"] if limit.confidence else []
    suffix = " share" if limit.share and limit.measure not in FUND_MEASURES else ""
    name = limit.name or MEASURES[limit.measure] + suffix
    return f"{name} ({', '.join(filter(None, kinds))})" if any(kinds) else name


def _scope(limit: Limit) -> dict[str, str]:
    chosen = {"issuer": limit.issuer, "rating": limit.rating}
    return limit.where | {key: value for key, value in chosen.items() if value is not None}


def _title(scope: Mapping[str, str]) -> str:
    return ", ".join(f"{tag}: {group}" for tag, group in scope.items()) or "Book"


def _largest(dv01: pd.Series) -> str:
    """Such as "9Y 750,000, 7Y -1,200", largest first."""
    held = dv01[dv01.abs() >= 0.5].sort_values(key=abs, ascending=False)
    return listing([f"{label} {amount:,.0f}" for label, amount in held.items()], 4)
