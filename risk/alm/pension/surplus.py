"""Surplus at risk: the long-horizon VaR of assets less liabilities, and the funding ratio on its paths.

On each path the surplus ends at S. The liabilities that are still owed then are worth L on the same path,
so the assets, after paying the benefits that fell due, are S + L, and the funding ratio is 1 + S / L.
"""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from risk.alm.pension.balance_sheet import BalanceSheet
from risk.config.pension import YEAR, SurplusConfig
from risk.core import theme
from risk.core.arrays import Floats
from risk.core.charts import bars
from risk.core.errors import InputError
from risk.core.limits import SizeLimit
from risk.core.parallel import Progress, check_executor
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import NO_DAY
from risk.market.market import Market
from risk.pricing import AgedBook, Book, BookPricer, Pricer
from risk.var import LongVaRResult
from risk.var.analysis import driver_notes
from risk.var.long_horizon import Projection
from risk.var.long_result import long_result
from risk.var.measures import tail_measures

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_LEVELS = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
# The result keeps four figures for every path, and its quantiles sort them.
_PATHS = SizeLimit(10_000_000, "paths", "Ask for fewer. The result gives its standard error.")


@dataclass(frozen=True, repr=False, eq=False)
class SurplusAtRisk(Result):
    """The surplus and the funding ratio at the end of a horizon. Amounts are in the reporting currency.

    Attributes
    ----------
    surplus, ratio : float
        Today's. The funding ratio is a fraction.
    outcomes : DataFrame
        Path x "assets", "liabilities", "surplus" and "ratio" at the end, after benefits and contributions.
    benefits : float
        What is paid to members within the horizon, if no quote moves.
    var : LongVaRResult
        The VaR of the surplus, with its P&L by path and its worst scenarios.
    settings : SurplusConfig
        The options that were used.
    provenance : Provenance
        The date, sources and notes.
    """

    surplus: float
    ratio: float
    outcomes: pd.DataFrame
    benefits: float
    var: LongVaRResult
    settings: SurplusConfig
    provenance: Provenance
    _json_fields = (
        *("at_risk", "es", "std_error", "at_risk_excluding_carry", "carry", "benefits"),
        *("surplus", "ratio", "ratio_at_risk", "deficit_probability", "quantiles", "by_factor"),
    )

    @property
    def at_risk(self) -> float:
        """The fall from today's surplus that is passed with probability 1 - `confidence`, or 0."""
        return self.var.var

    @property
    def es(self) -> float:
        """The mean fall beyond `at_risk`."""
        return self.var.es

    @property
    def std_error(self) -> float:
        """The standard error of `at_risk`, from the finite number of paths."""
        return self.var.std_error

    @property
    def carry(self) -> float:
        """What the surplus gains if no quote moves: the assets' income less interest on the liabilities."""
        return self.var.carry

    @property
    def at_risk_excluding_carry(self) -> float:
        """The same fall, measured from where the surplus would end if no quote moved."""
        return self.var.var_excluding_carry

    @property
    def ratio_at_risk(self) -> float:
        """The funding ratio that is undershot with probability 1 - `confidence`."""
        return self._quantile("ratio", 1 - self.settings.confidence)

    @property
    def deficit_probability(self) -> float:
        """The share of paths that end with a funding ratio under 100%."""
        return float((self.outcomes["ratio"] < 1 - 1e-9).mean())

    @property
    def quantiles(self) -> pd.DataFrame:
        """Probability x ("surplus", "ratio") at the end."""
        table = {name: [self._quantile(name, level) for level in _LEVELS] for name in ("surplus", "ratio")}
        return pd.DataFrame(table, pd.Index([f"{level:.0%}" for level in _LEVELS], name="quantile"))

    def _quantile(self, name: str, level: float) -> float:
        return 0 - tail_measures(np.sort(self.outcomes[name].to_numpy()), level * len(self.outcomes))[0]

    @property
    def by_factor(self) -> pd.Series:
        """The contribution of each factor, and of carry. They add up to `at_risk`."""
        return self.var.by_factor.rename("at_risk")

    def by(self, tag: str) -> pd.DataFrame:
        """Split the risk among groups of positions.

        Parameters
        ----------
        tag : str
            A column of the book, or "id", "type", "curve" or "currency".

        Returns
        -------
        DataFrame
            Group x ("at_risk", "es"). Each column sums to its measure, and a hedge's part is negative.
        """
        return self.var.by(tag).rename(columns={"var": "at_risk"})

    @property
    def label(self) -> str:
        """The horizon and the confidence, such as "1-year 95%"."""
        years, days = divmod(self.settings.horizon, YEAR)
        return self.var.settings.label if days else f"{years}-year {100 * self.settings.confidence:.10g}%"

    def summary(self) -> pd.DataFrame:
        """Surplus at risk, what passes through the fund meanwhile, and where the funding ratio may end."""
        figures = {
            "Surplus today": self.surplus,
            "Surplus at risk": self.at_risk,
            "Standard error": self.std_error,
            "Expected shortfall": self.es,
            "Carry": self.carry,
            "Surplus at risk, excluding carry": self.at_risk_excluding_carry,
            "Benefits paid": self.benefits,
            "Contributions received": self.settings.contributions,
            "Funding ratio today (%)": 100 * self.ratio,
            "Median funding ratio at the end (%)": 100 * self._quantile("ratio", 0.5),
            "Funding ratio at risk (%)": 100 * self.ratio_at_risk,
            "Chance of a deficit at the end (%)": 100 * self.deficit_probability,
        }
        return pd.Series(figures, name=self.label).to_frame()

    def plot(self) -> "Figure":
        """A histogram of the funding ratio at the end. Its end bars hold everything beyond them."""
        ratios, low = 100 * self.outcomes["ratio"].to_numpy(), 100 * self.ratio_at_risk
        tail = f"{100 - 100 * self.settings.confidence:.4g}%"
        title = f"Funding ratio after {self.var.settings.days}"
        chart = theme.figure(title, "Funding ratio (%)", "Share of paths", self.provenance)
        ends = np.quantile(ratios, [0.0005, 0.9995])
        width = max(np.ptp(ends) / 70, 0.01)
        places, counts = np.unique(np.floor((np.clip(ratios, *ends) - low) / width), return_counts=True)
        for name, rows, colour in (
            ("Other paths", places >= 0, theme.BLUE),
            (f"Worst {tail}", places < 0, theme.LOSS),
        ):
            centres = low + (places[rows] + 0.5) * width
            chart.add_bar(
                x=centres, y=counts[rows] / len(ratios), width=width, name=name, marker_color=colour
            )
        for name, level, side in (
            (f"Worst {tail}", low, "top left"),
            ("Today", 100 * self.ratio, "top right"),
        ):
            line, text = {"color": theme.GREY, "dash": "dash", "width": 1.5}, f"{name}<br>{level:.1f}%"
            chart.add_vline(level, line=line, annotation_text=text, annotation_position=side)
        chart.update_yaxes(tickformat=".1%", range=[0, 1.2 * counts.max() / len(ratios)])
        return chart.update_layout(barmode="overlay", showlegend=False)

    def plot_contributions(self, by: str = "factor") -> "Figure":
        """Chart what the surplus at risk comes from.

        Parameters
        ----------
        by : str
            "factor", or a tag as for `by`.

        Returns
        -------
        plotly.graph_objects.Figure
            A bar for each, of at most the twenty largest.
        """
        parts = self.by_factor if by == "factor" else self.by(by)["at_risk"].sort_values(ascending=False)
        title, unit = f"{self.label} surplus at risk by {by}", f"Contribution ({self.currency})"
        return bars(parts, title, unit, self.provenance, horizontal=True, most=20)


@SurplusConfig.document
def surplus_at_risk(
    book: Book,
    market: Market,
    confidence: float = SurplusConfig.confidence,
    horizon: int = SurplusConfig.horizon,
    *,
    method: str = SurplusConfig.method,
    paths: int | None = SurplusConfig.paths,
    seed: int = SurplusConfig.seed,
    contributions: float = SurplusConfig.contributions,
    cash_return: float | None = SurplusConfig.cash_return,
    equity_premium: float = SurplusConfig.equity_premium,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> SurplusAtRisk:
    """How far a pension fund's surplus may fall within a year, and where its funding ratio may end.

    Assets and liabilities age together along the paths of `value_at_risk`, and the benefits that fall due
    are paid. Since the liabilities earn interest, so do cash and shares, and borrowing pays it. Contributions
    count in the surplus and the funding ratio at the end, but not in the surplus at risk.

    Parameters
    ----------
    book : Book
        Assets and liabilities together, as for `funding`.
    market : Market
        The history, and the date of the figures.
    {confidence}
    {horizon}
    {method}
    {paths}
    {seed}
    {contributions}
    {cash_return}
    {equity_premium}
    executor : Executor, optional
        Where to run the work. By default on this machine's cores.
    progress : callable, optional
        Called with the number of tasks done and their total.

    Returns
    -------
    SurplusAtRisk
        A positive loss in the reporting currency, its contributions, and both sides on every path.

    Raises
    ------
    InputError
        If the book has no liabilities, all of them fall due within the horizon, or as `value_at_risk` does.

    Examples
    --------
    >>> import risk
    >>> found = risk.surplus_at_risk(*risk.sample("pension"), paths=1024)
    >>> found.ratio_at_risk < found.ratio, 0 < found.at_risk < found.es
    (True, True)
    """
    settings = SurplusConfig(
        confidence, horizon, method, paths, seed, contributions, cash_return, equity_premium
    )
    _PATHS.check(settings.var_settings.paths_for(1), "Surplus at risk")
    check_executor(executor)
    sheet = BalanceSheet.of(book, market)
    pricer, measure = sheet.pricer, settings.var_settings
    aged = AgedBook(pricer, settings.horizon)
    end = int(aged.days[-1])
    owed_then = sheet.owed & ((pricer.positions.maturity > end) | (pricer.positions.maturity == NO_DAY))
    if not pricer.values[owed_then].sum() < 0:
        raise InputError(
            f"{pricer.book.source}: no liability is left after {measure.days}, so there is no funding ratio "
            "then. Choose a shorter horizon."
        )
    interest, assumed = _interest(pricer, settings, (end - pricer.snapshot.day) / 365)
    aged.carry = aged.carry + interest
    held = Projection.of(pricer, market, measure, aged).drawn()
    var = long_result(pricer, measure, driver_notes(pricer, measure), executor, progress, held)

    remaining = pricer.select(owed_then)
    later = held.holding(remaining)
    # The P&L of an aged book counts what it has paid out, such as the coupons of a liability that is booked
    # as a bond. So value what is still owed at unchanged quotes, and add only each path's P&L beyond carry.
    still_owed = -Pricer(remaining.resolved, pricer.snapshot.rolled(end)).values.sum()
    liabilities = still_owed - (later.simulate(executor)[0] - later.carry + later.defaults)
    benefits = sheet.liabilities - aged.carry[sheet.owed].sum() - still_owed

    today = sheet.assets - sheet.liabilities
    surplus = today + var.outcome.pnl + settings.contributions
    outcomes = pd.DataFrame({"assets": surplus + liabilities, "liabilities": liabilities, "surplus": surplus})
    outcomes = outcomes.assign(ratio=1 + surplus / liabilities).rename_axis("path")
    limits = (
        "Benefits are as projected: longevity, new accrual and surprises in the price index itself are not "
        "simulated, and hedges are not rebalanced."
    )
    provenance = sheet.provenance.noting([*assumed, limits, *var.provenance.notes])
    ratio = sheet.assets / sheet.liabilities
    return SurplusAtRisk(today, ratio, outcomes, float(benefits), var, settings, provenance)


def _interest(pricer: BookPricer, settings: SurplusConfig, years: float) -> tuple[Floats, list[str]]:
    """The return on each holding of cash or shares, which an aged book leaves out, and a note."""
    held, market = pricer.positions, pricer.market
    is_share = held.has_quantity & ~pricer.resolved.terms.trait("is_margined")
    if not (earns := held.is_cash | is_share).any():
        return np.zeros(len(held)), []
    currencies, stated = pricer.groups("currency"), settings.cash_return
    rates = {
        name: _short_rate(market, name) if stated is None else stated for name in currencies[earns].unique()
    }
    percent = currencies.map(rates).to_numpy(float, na_value=0.0) + settings.equity_premium * is_share
    listed = ", ".join(f"{rate:.2f}% in {name}" for name, rate in rates.items())
    note = f"Today's cash earns, and overnight borrowing costs, {listed}."
    if is_share.any():
        note += (
            f" Shares earn {settings.equity_premium:g}% a year more than cash, beside their simulated moves."
        )
    return earns * pricer.values * ((1 + percent / 100) ** years - 1), [note]


def _short_rate(market: Market, currency: str) -> float:
    """The shortest quote in a currency, in percent. One that has no curve takes the reporting currency's."""
    curves = market.snapshot().curves
    for name in (currency, market.currency):
        if found := market.default_curves(name, "swap"):
            return float(curves[found[0]].quotes[0])
    raise InputError(
        f"The market has no nominal curve in {currency}, so it does not say what cash earns.",
        "cash_return",
        purpose="To state it in percent a year",
    )
