"""Stand-alone and incremental VaR: each part of a book by itself, and the book without it."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core.arrays import Floats, Ints, blocks
from risk.core.charts import bars
from risk.core.errors import InputError, check_int
from risk.core.json_values import json_ready
from risk.core.parallel import Progress, run_in_chunks, run_tasks
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.market.risk_factors import ISSUER
from risk.pricing import Book, BookPricer, active_book, pricer_for
from risk.var.analysis import forecast_for, value_at_risk
from risk.var.engine import measure, measure_alone
from risk.var.long_horizon import Projection
from risk.var.parts import in_one_pass, measure_parts
from risk.var.result import VaRResult

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_FEW_GROUPS = 8  # up to this many, each group gets as many paths as `value_at_risk` would give it
_TAIL_PATHS = 40.96  # with more groups, this many paths lie beyond VaR, which makes 4,096 in all at 99%
_AT_ONCE = 32  # groups
_MOST_GROUPS = 20_000
_TITLES = {"standalone": "Stand-alone", "incremental": "Incremental", "contribution": "Contribution"}


@dataclass(frozen=True, repr=False, eq=False)
class IncrementalVaR(Result):
    """Stand-alone and incremental figures by group, as positive losses in the reporting currency.

    Attributes
    ----------
    table, es_table : DataFrame
        Group x ("standalone", "incremental", "contribution") of VaR and of ES, largest contribution first.
        Only contributions sum to the book's figure.
    book : VaRResult
        The result for the whole book.
    complete : bool
        Whether every group was measured.
    provenance : Provenance
        The date, the source and the notes.
    """

    table: pd.DataFrame
    es_table: pd.DataFrame
    book: VaRResult
    complete: bool
    provenance: Provenance

    @property
    def standalone(self) -> pd.Series:
        """The VaR of each group as a book of its own."""
        return self.table["standalone"]

    @property
    def incremental(self) -> pd.Series:
        """The book's VaR less its VaR without the group. Negative for a hedge."""
        return self.table["incremental"]

    @property
    def diversification(self) -> float | None:
        """The sum of stand-alone VaR less the book's. None if only the top groups were measured."""
        return float(self.standalone.sum()) - self.book.var if self.complete else None

    def summary(self) -> pd.DataFrame:
        """The three figures by group, then the diversification and the whole book."""
        rows = {"Whole book": [self.book.var] * 3}
        if self.diversification is not None:
            rows = {"Diversification": [-self.diversification, np.nan, np.nan], **rows}
        table = pd.concat([self.table, pd.DataFrame.from_dict(rows, "index", columns=list(_TITLES))])
        return table.rename(columns=_TITLES).rename_axis(columns=f"{self.book.settings.label} VaR")

    def plot(self, most: int = 15) -> "Figure":
        """The three figures for the largest contributors.

        Parameters
        ----------
        most : int
            The most groups to draw.

        Returns
        -------
        Figure
            Bars in the reporting currency.
        """
        table = self.table.iloc[: check_int("most", most)]
        title = f"{self.book.settings.label} VaR by {self.table.index.name}"
        if len(table) < len(self.table):
            title += f": the largest {len(table)} of {len(self.table):,}"
        return bars(
            table.rename(columns=_TITLES), title, f"VaR ({self.currency})", self.provenance, horizontal=True
        )

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, with the tables as "groups" and "es_groups"."""
        figures = {"var": self.book.var, "diversification": self.diversification}
        return super().to_dict() | json_ready({**figures, "groups": self.table, "es_groups": self.es_table})


def incremental_var(
    book: Book,
    market: Market,
    by: str = "position",
    *,
    top: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    benchmark: Book | None = None,
    units: str = "money",
    **options: Any,
) -> IncrementalVaR:
    """Stand-alone and incremental VaR and ES of each position, or of each group of a tag.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        The history, and the date of the figures.
    by : str
        "position", a tag such as "desk", or "type", "curve" or "currency".
    top : int, optional
        Measure only this many of the largest contributors.
    executor : concurrent.futures.Executor, optional
        Where to run the work. By default on this machine's cores.
    progress : callable, optional
        Called with the number of tasks done and their total.
    benchmark : Book, optional
        Gives the figures of the book less this one, which is scaled to the book's net assets.
    units : {"money", "percent", "bp"}
        Of every amount: the reporting currency, or shares of the book's net assets.
    **options
        `confidence`, `horizon`, `method`, `paths`, `seed`, `factors` and `window`, as in `value_at_risk`.
        With more than 8 groups, `paths` defaults to 4,096 for each.

    Returns
    -------
    IncrementalVaR
        The figures by group, in the reporting currency.

    Raises
    ------
    InputError
        If the tag is unknown or makes over 20,000 groups, or as `value_at_risk` does.

    Examples
    --------
    >>> import risk
    >>> incremental_var(*risk.sample(), by="desk", paths=4096).diversification > 0
    True
    """
    settings, book = VaRConfig.from_keywords(options), active_book(book, market, benchmark, units)
    pricer = pricer_for(book, market)
    codes, names = pd.factorize(pricer.groups(str(by)))
    count = len(names) if top is None else min(check_int("top", top), len(names))
    if count > _MOST_GROUPS:
        cause = f"There are {count:,} groups by {by}, and at most {_MOST_GROUPS:,} are measured."
        raise InputError(cause, "top", purpose="To measure only the largest contributors")
    result = value_at_risk(book, market, **options)
    contributions = result.positions.groupby(codes).sum()
    chosen = np.argsort(-contributions["var"].abs().to_numpy(), kind="stable")[:count]
    total, notes = result.outcome, []
    if count < len(names):
        notes.append(f"These are the {count:,} largest of {len(names):,} contributors.")
    if settings.simulates and settings.paths is None and len(names) > _FEW_GROUPS:
        settings = replace(settings, paths=round(_TAIL_PATHS / settings.tail))
        # A difference is steady only between figures from the same draws.
        total = measure_alone(pricer, market, settings)
        notes.append(f"Stand-alone and incremental figures use {settings.paths:,} paths each.")
    found = _measured(_GroupMeasures(book, market, codes, settings), chosen, executor, progress)
    alone, without = found.transpose(1, 2, 0)
    index = pd.Index(names[chosen], name=by)
    tables = []
    for row, name in enumerate(("var", "es")):
        columns = alone[row], getattr(total, name) - without[row], contributions[name].iloc[chosen]
        tables.append(pd.DataFrame(np.column_stack(columns), index, list(_TITLES)))
    var, es = tables
    return IncrementalVaR(var, es, result, count == len(names), result.provenance.noting(notes))


@dataclass(frozen=True, eq=False)
class _GroupMeasures:
    """Measures each group of a book alone, and the book without it. `codes` gives each position's group."""

    book: Book
    market: Market
    codes: Ints
    settings: VaRConfig

    def together(self, groups: Ints) -> Floats:
        """Group x (alone, the rest) x (VaR, ES), in one pass. A figure that needs `singly` is NaN."""
        pricer, count = pricer_for(self.book, self.market), len(groups)
        place = np.full(self.codes.max() + 1, count)
        place[groups] = np.arange(count)
        own = np.eye(count, count + 1)
        held = np.stack([own, 1 - own], axis=1)
        # The whole book's forecast is right only for a part that has all of the book's drivers. Any other
        # part is emptied here, and so comes back as NaN.
        for name, holders in pricer.positions.holders.items():
            held[~np.isin(groups, self.codes[holders]) | (name not in pricer.snapshot.curves), 0] = 0
        held[np.isin(groups, list(self._sole_holders(pricer))), 1] = 0
        grouping = pricer.grouping(place[self.codes], count + 1)
        forecast = forecast_for(pricer, self.settings)
        return measure_parts(grouping, held.reshape(2 * count, -1), forecast, self.settings).reshape(-1, 2, 2)

    def singly(self, wanted: Sequence[tuple[int, int]]) -> list[tuple[float, float]]:
        """VaR and ES for each pair of a group and a side, which is 0 for the group and 1 for the rest."""
        pricer = pricer_for(self.book, self.market)
        if self.settings.is_long:
            return self._on_paths(pricer, wanted)
        forecast, owners = forecast_for(pricer, self.settings), self._sole_holders(pricer)
        found = []
        for group, is_rest in wanted:
            held = (self.codes == group) != is_rest
            if is_rest and group not in owners:  # the flows and the forecast of the whole book serve
                found.append(measure(pricer.within(held), forecast, self.settings))
            else:
                found.append(measure_alone(pricer.select(held), self.market, self.settings))
        return [(each.var, each.es) for each in found]

    def _on_paths(self, pricer: BookPricer, wanted: Sequence[tuple[int, int]]) -> list[tuple[float, float]]:
        """`singly` beyond 20 days, where every part is valued on the whole book's paths."""
        projection = Projection.of(pricer, self.market, self.settings).drawn()
        whole, found = cache(lambda: projection.simulate()[0]), []

        @lru_cache(1)
        def alone(group: int) -> tuple[Floats, bool]:
            own = pricer.select(self.codes == group)
            return projection.holding(own).simulate()[0], bool(own.unit_shock(ISSUER.name).any())

        for group, is_rest in wanted:
            (pnl, has_issuers), rest = alone(group), self.codes != group
            if is_rest and has_issuers and rest.any():
                # Issuers' own moves depend on the book that holds them, so the parts' P&L does not add up.
                pnl = projection.holding(pricer.select(rest)).simulate()[0]
            elif is_rest:
                pnl = whole() - pnl
            found.append(projection.measures(pnl))
        return [(each.var, each.es) for each in found]

    def _sole_holders(self, pricer: BookPricer) -> set[int]:
        """The groups that alone hold a curve or a kind of driver. Without one, more history may be usable."""
        holders = [self.codes, *(self.codes[held] for held in pricer.positions.holders.values())]
        return {int(groups[0]) for groups in holders if len(groups) and (groups == groups[0]).all()}


def _measured(
    job: _GroupMeasures, groups: Ints, executor: Executor | None, progress: Progress | None
) -> Floats:
    """Group x (alone, the rest) x (VaR, ES). `progress` counts groups."""
    pricer, settings, count = pricer_for(job.book, job.market), job.settings, len(groups)
    found = np.full((count, 2, 2), np.nan)
    is_many = count > _FEW_GROUPS and not settings.is_long
    if is_many and in_one_pass(pricer, forecast_for(pricer, settings), settings):
        parts = [groups[part] for part in blocks(count, _AT_ONCE)]
        found = np.concatenate(list(run_tasks(job.together, parts, executor)))
    place, side = np.nonzero(np.isnan(found[:, :, 0]))

    def report(done: int, total: int) -> None:
        if progress:
            progress(count - (total - done + 1) // 2, count)

    if len(place):
        wanted = list(zip(groups[place].tolist(), side.tolist(), strict=True))
        found[place, side] = run_in_chunks(job.singly, wanted, executor, report)
    else:
        report(0, 0)
    return found
