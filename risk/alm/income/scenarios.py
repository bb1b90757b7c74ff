"""Ramps, and the other ways of naming the scenarios under which income is projected."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from risk.config.income import LONGEST_PROJECTION, USUAL_SETS
from risk.core.errors import InputError, check_float, check_int
from risk.core.limits import SizeLimit
from risk.market.market import Market
from risk.pricing import Book
from risk.stress.library import check_names, gather_scenarios
from risk.stress.scenario import Scenario, scenario_of

BASE = "Base"
"""The name of the case in which nothing is shocked."""

_DEFAULT_RAMPS = (200, 100, -100, -200)  # bp, over a year
_SCENARIOS = SizeLimit(1_000, "scenarios", "Give fewer, or simulate paths for earnings at risk.")


@dataclass(frozen=True)
class Ramp:
    """A scenario that comes in evenly and then stays. `ramp` makes one.

    Attributes
    ----------
    name : hashable
        What results call it.
    scenario : Scenario
        Where it ends.
    months : int
        How long it takes. With 0 it comes at once.
    """

    name: Hashable
    scenario: Scenario
    months: int


def ramp(move: float | Mapping[str, float | str] | Scenario, months: int = 12, name: Hashable = None) -> Ramp:
    """Make a move of the curves that comes in evenly, and then stays.

    Parameters
    ----------
    move : float or dict or Scenario
        A parallel move in bp, shocks such as {"twist": "2sd"}, or any scenario.
    months : int
        How long it takes.
    name : hashable, optional
        By default the move's, and its length.

    Returns
    -------
    Ramp
        For the `scenarios` of `net_interest_income`.

    Raises
    ------
    InputError
        If the move or the length is malformed.

    Examples
    --------
    >>> ramp(200).name
    'Parallel +200 bp over 12 months'
    """
    months = check_int("The months of a ramp", months, most=LONGEST_PROJECTION)
    if isinstance(move, Real):
        size = check_float("The move of a ramp", move)
        move = Scenario(f"Parallel {size:+g} bp", {"parallel": size}, on="either")
    scenario = move if isinstance(move, Scenario) else scenario_of(move)
    return Ramp(name or f"{scenario.name} over {months} month{'s' * (months > 1)}", scenario, months)


def income_scenarios(given: Any, book: Book, market: Market, over: int = 0) -> list[Ramp]:
    """Gather scenarios as ramps. `given` is what `stress_test` takes, a ramp, "ramps", or a list of these.

    A scenario that is not already a ramp comes in `over` so many months, or at once if that is 0.
    """
    found = _gathered(USUAL_SETS if given is None else given, book, market, over)
    _SCENARIOS.check(len(found), "scenarios")
    if any(each.name == BASE for each in found):
        raise InputError(f"A scenario is named {BASE}, as the case with no shock is. Give it another name.")
    check_names(each.name for each in found)
    return found


def _gathered(given: Any, book: Book, market: Market, over: int) -> list[Ramp]:
    if isinstance(given, Ramp):
        return [given]
    if isinstance(given, str) and given.strip().lower() == "ramps":
        return [ramp(size) for size in _DEFAULT_RAMPS]
    if isinstance(given, list | tuple):
        return [each for item in given for each in _gathered(item, book, market, over)]
    scenarios = gather_scenarios(given, book, market)
    return [ramp(each, over) if over else Ramp(each.name, each, 0) for each in scenarios]
