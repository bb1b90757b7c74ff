"""Supervisors' two outlier tests, and the table in which banks disclose the changes behind them."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from risk.alm.income.projection import NetInterestIncome, net_interest_income
from risk.config.income import IncomeConfig
from risk.config.stress import StressConfig
from risk.core import charts, theme
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.market.market import Market
from risk.pricing import Book
from risk.stress.basel import OUTLIER_SHARE, BaselTest, Sizes, basel_scenarios, basel_test

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

INCOME_SHARE = 0.05
"""The share of Tier 1 capital above which a fall of a year's income makes a bank an outlier."""

SHOCK_TITLES = ("Parallel up", "Parallel down", "Steepener", "Flattener", "Short rate up", "Short rate down")
TEST_TITLES = {"eve": "Economic value", "nii": "Net interest income"}
_LEVELS = {"eve": OUTLIER_SHARE, "nii": INCOME_SHARE}
_RULES: dict[str, dict[str, Any]] = {
    "basel": {"edition": StressConfig.edition, "floor": None, "offset": 0.0},
    "eu": {"edition": 2016, "floor": "eu", "offset": 0.5},
}


@dataclass(frozen=True, repr=False, eq=False)
class OutlierTests(Result):
    """The changes of economic value (EVE) and of a year's net interest income (NII) under the set shocks.

    Attributes
    ----------
    changes : DataFrame
        Shock x `eve` and `nii`, as each rule adds up currencies. A loss is negative. Income has only the
        two parallel shocks.
    value : BaselTest
        The test of economic value, by currency, position and tag.
    income : NetInterestIncome
        The projection behind the test of income.
    tier1 : float or None
        Tier 1 capital, if it was given.
    provenance : Provenance
        The date, sources and assumptions.
    """

    changes: pd.DataFrame
    value: BaselTest
    income: NetInterestIncome
    tier1: float | None
    provenance: Provenance
    _json_fields = ("tier1", "outlier", "changes")

    @property
    def outlier(self) -> bool | None:
        """Whether either test fails. None if neither fails and one has no verdict, as without Tier 1."""
        verdicts = set(self.summary().get("verdict", ["none"]))
        if "outlier" in verdicts:
            return True
        return False if verdicts == {"pass"} else None

    def summary(self) -> pd.DataFrame:
        """By test: the worst shock and its loss. With Tier 1 capital, that in percent, its limit and verdict.

        A test from which positions are left out has the verdict "none".
        """
        loss = (0 - self.changes.min()).clip(lower=0)
        table = pd.DataFrame({"worst_shock": self.changes.idxmin(), "loss": loss}).rename_axis("test")
        if self.tier1 is not None:
            share, level = loss / self.tier1, pd.Series(_LEVELS)
            left_out = pd.Series(
                {"eve": self.value.provenance.left_out, "nii": self.income.provenance.left_out}
            )
            verdict = (share > level).map({True: "outlier", False: "pass"}).mask(left_out != "", "none")
            table = table.assign(percent_of_tier1=100 * share, limit_percent=100 * level, verdict=verdict)
        return table.rename(index=TEST_TITLES)

    def table(self, previous: "OutlierTests | None" = None) -> pd.DataFrame:
        """Lay the changes out as Basel's disclosure table IRRBB1.

        Parameters
        ----------
        previous : OutlierTests, optional
            Those of the period before.

        Returns
        -------
        DataFrame
            The six shocks, the largest loss and any Tier 1 capital x `eve` and `nii`, each followed by any
            `eve_previous` and `nii_previous`. A loss is negative.
        """
        table = self.changes.copy()
        table.loc["Maximum loss"] = self.changes.min().clip(upper=0)
        if self.tier1 is not None:
            table.loc["Tier 1 capital"] = self.tier1
        return table if previous is None else beside_previous(table, previous.table())

    def plot(self) -> "Figure":
        """Both changes by shock. With Tier 1 capital they are in percent of it, against the two limits."""
        table, unit = self.changes.rename(columns=TEST_TITLES), f"Change ({self.currency})"
        if self.tier1 is not None:
            table, unit = 100 * table / self.tier1, "Change (% of Tier 1)"
        chart = charts.bars(table, "Changes of value and income", unit, self.provenance)
        for place, (test, level) in enumerate(_LEVELS.items() if self.tier1 else ()):
            chart.add_scatter(
                x=SHOCK_TITLES,
                y=[-100 * level] * len(SHOCK_TITLES),
                name=f"{test.upper()} limit, {level:.0%}",
                mode="lines",
                line={"color": theme.colour("", place), "dash": "dash", "width": 1.5},
            )
        return chart


def beside_previous(table: pd.DataFrame, previous: pd.DataFrame) -> pd.DataFrame:
    """Two periods' tables as one, in the disclosure's order of columns."""
    both = pd.concat([table, previous.add_suffix("_previous")], axis=1)
    return both[sorted(both)]


def _over_currencies(changes: pd.DataFrame, offset: float) -> list[float]:
    """Add up the currencies in each shock: all the losses, and an `offset` share of the gains.

    With one currency there is nothing to offset, so its gain is shown in full.
    """
    weight = offset if len(changes) > 1 else 1.0
    return (changes.clip(upper=0).sum() + weight * changes.clip(lower=0).sum()).tolist()


@IncomeConfig.document
def outlier_tests(
    book: Book,
    market: Market,
    tier1: float | None = None,
    *,
    value_rules: str = IncomeConfig.value_rules,
    sizes: Sizes | None = None,
    executor: Executor | None = None,
) -> OutlierTests:
    """Test the loss of economic value against 15% of Tier 1 capital, and that of income against 5%.

    The test of income is the EU's: parallel shocks at their 2016 sizes, floored, over a year on a constant
    balance sheet, with half of one currency's gain set against another's loss. The EU's test of value has
    the same sizes, floor and offset. Basel's has the sizes of 2026, no floor and no offset.

    Parameters
    ----------
    book : Book
        The whole banking book.
    market : Market
        Today's curves.
    {tier1}
    {value_rules}
    sizes : dict, optional
        Parallel, short and long sizes in bp by currency, in place of the rules' or beside them.
    executor : concurrent.futures.Executor, optional
        Runs the blocks of the projection. By default local threads.

    Returns
    -------
    OutlierTests
        Its `summary` has the verdicts, and its `table` is the disclosure IRRBB1.

    Raises
    ------
    InputError
        If an option is out of range, a currency has no sizes, or nothing in the book earns interest.

    References
    ----------
    Basel Committee on Banking Supervision, Basel Framework SRP31 and DIS70. Commission Delegated Regulation
    (EU) 2024/856.

    Examples
    --------
    >>> import risk
    >>> risk.outlier_tests(*risk.sample(), tier1=1e9).summary()["verdict"].tolist()
    ['pass', 'pass']
    """
    config, eu = IncomeConfig(tier1=tier1, value_rules=value_rules), _RULES["eu"]
    rules = _RULES[config.value_rules]
    parallel = basel_scenarios(eu["edition"], floor=eu["floor"], sizes=sizes)[:2]
    named = [each.named(title) for each, title in zip(parallel, SHOCK_TITLES, strict=False)]
    income = net_interest_income(book, market, 12, scenarios=named, executor=executor)
    value = basel_test(book, market, config.tier1, sizes=sizes, **rules)
    columns = {
        "eve": _over_currencies(value.by_currency, rules["offset"]),
        "nii": _over_currencies(income.by("currency", change=True).iloc[:, 1:], eu["offset"]),
    }
    changes = pd.DataFrame(
        {name: pd.Series(each, SHOCK_TITLES[: len(each)]) for name, each in columns.items()}
    )
    shared = income.projection.sheet.pricer.provenance.notes
    notes = [f"Economic value: {note}" for note in value.provenance.notes if note not in shared]
    notes.append("Income: one year under the EU's rules, at the 2016 sizes and with the EU floor.")
    if len(income.by_currency) > 1:
        notes.append("Income: half of a gain in one currency counts against other currencies.")
    if income.provenance.left_out and config.tier1 is not None:
        notes.append(
            "Income: there is no verdict, since that test is of the whole book and part is left out."
        )
    changes = changes.reindex(SHOCK_TITLES).rename_axis("shock") + 0.0
    return OutlierTests(changes, value, income, config.tier1, income.provenance.noting(notes))


def stated_tier1(tier1: float | None, book: Book) -> float | None:
    """Tier 1 capital as given. Net assets are not the same thing, so they serve only for a simulated bank."""
    return tier1 or (book.net_assets if book.simulated else None)
