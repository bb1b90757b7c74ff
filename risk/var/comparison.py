"""Every method on one book, side by side."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.config.var import METHODS, VaRConfig
from risk.core.charts import bars
from risk.core.errors import InputError
from risk.core.limits import TENORS
from risk.core.parallel import Progress
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.pricing import AgedBook, Book, pricer_for
from risk.var.analysis import driver_notes, forecast_for, forecast_notes
from risk.var.engine import measure
from risk.var.long_horizon import Projection

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_ALL_FACTORS = "Normal, all factors"


@dataclass(frozen=True, repr=False, eq=False)
class MethodComparison(Result):
    """VaR and ES of one book by every method.

    Attributes
    ----------
    table : DataFrame
        Method x ("var", "es", "std_error"), as positive losses in the reporting currency.
    missed : float
        The share of the textbook normal VaR on all components that its few factors leave out.
    verdict : str
        `missed`, as a sentence.
    settings : VaRConfig
        The options of the default method.
    provenance : Provenance
        The date, the source and the notes.
    """

    table: pd.DataFrame
    missed: float
    verdict: str
    settings: VaRConfig
    provenance: Provenance

    def summary(self) -> pd.DataFrame:
        """VaR and ES by method, and each VaR as a multiple of the default's."""
        default = self.table["var"].iloc[0]
        table = self.table.set_axis([*self.settings.titles, "Standard error"], axis=1)
        return table.assign(**{"VaR / Monte Carlo": self.table["var"] / default}) if default > 0 else table

    def plot(self) -> "Figure":
        """VaR and ES by method."""
        title = f"{self.settings.label} VaR and ES by method"
        table = self.table[["var", "es"]].set_axis(["VaR", "ES"], axis=1)
        return bars(table, title, f"Loss ({self.currency})", self.provenance, horizontal=True)


@VaRConfig.document
def compare_methods(
    book: Book,
    market: Market,
    confidence: float = VaRConfig.confidence,
    horizon: int = VaRConfig.horizon,
    paths: int | None = VaRConfig.paths,
    seed: int = VaRConfig.seed,
    executor: Executor | None = None,
    *,
    factors: int = VaRConfig.factors,
    window: int | None = VaRConfig.window,
    progress: Progress | None = None,
) -> MethodComparison:
    """VaR and ES by every method of `value_at_risk`, and how much risk `factors` components alone would miss.

    A historical method for which the history is too short is left out, with a note that says so.

    Parameters
    ----------
    book : Book
        The positions.
    market : Market
        The history, and the date of the figures.
    {confidence}
    {horizon}
    {paths}
    {seed}
    executor : concurrent.futures.Executor, optional
        Where to run the work. By default on this machine's cores.
    {factors}
    {window}
    progress : callable, optional
        Called with the number of tasks done and their total.

    Returns
    -------
    MethodComparison
        The figures by method, in the reporting currency.

    Raises
    ------
    InputError
        As `value_at_risk` does.
    """
    default = VaRConfig(confidence, horizon, "monte-carlo", paths, seed, factors, window)
    pricer = pricer_for(book, market)
    counted = "1 factor" if default.factors == 1 else f"{default.factors} factors"
    few = f"Normal, {counted}"
    cases = {
        few if m == "factor-normal" else title: replace(default, method=m) for m, title in METHODS.items()
    }
    cases[_ALL_FACTORS] = replace(cases[few], factors=TENORS.most)
    current = forecast_for(pricer, default)
    steady = forecast_for(pricer, replace(default, method="through-the-cycle"))
    aged = AgedBook(pricer, horizon) if default.is_long else None
    notes = driver_notes(pricer, default) if aged else forecast_notes(pricer, current)
    rows, risks = {}, {}
    for done, (title, settings) in enumerate(cases.items(), 1):
        forecast = steady if settings.method == "through-the-cycle" else current
        try:
            if aged:
                projection = Projection.of(pricer, market, settings, aged)
                outcome, carry = projection.measure(executor), projection.carry
                notes += projection.source.notes() if settings == default else []
            else:
                outcome, carry = measure(pricer, forecast, settings, executor=executor), 0.0
            # Carry is the same by every method, and would blur the share that a few factors miss.
            risks[title] = -np.quantile(outcome.pnl - carry, settings.tail) if aged else outcome.var
            rows[title] = outcome.var, outcome.es, outcome.std_error
        except InputError as error:
            if settings.simulates:
                raise
            notes.append(error.cause)
        if progress:
            progress(done, len(cases))
    missed = 1 - risks[few] / risks[_ALL_FACTORS] if risks[_ALL_FACTORS] > 0 else 0.0
    table = pd.DataFrame.from_dict(rows, "index", columns=["var", "es", "std_error"]).rename_axis("method")
    verdict = f"With {counted} alone, {missed:z.1%} of the normal VaR is missed."
    return MethodComparison(table, missed, verdict, default, pricer.provenance.noting([verdict, *notes]))
