"""The terms that a report's page explains, each where it first shows."""

import re
from typing import NamedTuple

from markupsafe import Markup


class Term(NamedTuple):
    """A term and its meaning. `pattern` finds it in the page's text where its name alone would not."""

    name: str
    meaning: str
    pattern: str = ""


TERMS = (
    Term("Actual P&L", "The gain or loss of the books as they were, with trades and marks."),
    Term("Hypothetical P&L", "The gain or loss of positions that are held, with no trades or marks."),
    Term(
        "VaR",
        "Value at risk: the loss that the horizon's move stays within, at the stated confidence.",
        "VaR",
    ),
    Term("ES", "Expected shortfall: the average loss on the moves that pass VaR.", "ES|Expected shortfall"),
    Term("Monte Carlo", "Simulated moves of the market, with the book revalued under each."),
    Term("DV01", "The loss if every yield rises by 1 bp, which is 0.01%."),
    Term("CS01", "The loss if every credit spread widens by 1 bp."),
    Term("Net assets", "What the fund owns less what it owes."),
    Term("Yield to worst", "The lowest of the yields to maturity and to each call."),
    Term("Duration", "The loss, in percent of value, if yields rise by one point."),
    Term("OAS", "Option-adjusted spread: the yield over the curve, after calls and prepayment.", "OAS"),
    Term("Tracking error", "The forecast standard deviation of a year's return less the benchmark's."),
    Term("Active", "The book's figure less that of the benchmark, scaled to the same net assets."),
    Term("Priced exactly", "Valued from its own terms. The rest is by proxy, or left out.", "exactly"),
    Term("Proxy", "A position with no model, which moves by its duration alone.", "[Pp]rox(y|ies)"),
    Term(
        "Loss on default",
        "What one issuer's default would cost after recovery. It is not in VaR.",
        "[Ll]oss on default|default loss",
    ),
    Term("Stress", "The P&L of today's book in a past episode or a set scenario.", "[Ss]tress(es)?"),
    Term("Shift", "The move that a curve's yields make together."),
    Term("Twist", "Short and long yields moving apart: a steeper or a flatter curve."),
    Term("Curvature", "The middle of a curve moving against its ends."),
    Term("Residual", "The part of a curve's move that its factors leave over."),
    Term("Convexity", "The P&L that is not in proportion to the move."),
    Term("Carry", "What time earns while the market stands still."),
    Term("Roll-down", "The gain as a position ages along today's curve."),
    Term("Class spread", "The move of the spread that a class of credit, such as high yield, shares."),
    Term("Issuer spread", "The move of an issuer's spread beyond that of its class."),
    Term("Basis", "The gap between two curves, such as swaps and government bonds."),
    Term("Tail shape", "How much weight the forecast gives to large moves."),
    Term("Variation margin", "The cash that futures pay or collect each day."),
    Term("Share of gross", "The share of all amounts without their signs, where they mostly offset."),
    Term("Sector allocation", "The return from holding more or less of a sector than the benchmark does."),
    Term(
        "Issuer selection", "The return from issuers whose spreads did better or worse than their sector's."
    ),
    Term(
        "Contribution",
        "A part of a total risk. The parts add up, and a hedge's is negative.",
        "Contributions?",
    ),
    Term("Standard error", "The noise in a figure from simulating only so many moves.", "Standard errors?"),
    Term("Beta", "The book's expected return for each unit of the benchmark's."),
    Term("Active share", "Half the sum of the absolute active weights: 0 for a copy of the benchmark."),
    Term("Key rate", "The sensitivity to one tenor's yield, with the others held.", "[Kk]ey[- ]rates?"),
    Term("Score", "A factor's move, in bp.", "[Ff]actor('s)? scores?"),
    Term("sd", "Standard deviations: a move's size against the usual one.", "sd"),
    Term("Variance explained", "The share of all movement that a component accounts for."),
    Term("PC", "Principal component: PC4 is the fourth largest pattern of moves.", r"PC\d+"),
    Term("Term premium", "The part of a yield beyond the short rates that are expected over its life."),
    Term("Gamma", "How the gain per bp changes with each further bp."),
    Term("Vega", "The gain if normal rate volatility rises by 1 bp."),
    Term("DTS", "Duration times spread: the loss, to first order, if spreads double.", "DTS"),
    Term("IG, HY", "Investment grade, which is BBB- or better, and high yield, which is the rest.", "IG|HY"),
    Term("Distance", "How unlikely a scenario is over its days, in standard deviations.", "Distance"),
    Term("Traffic light", "Basel's zones for the number of losses beyond VaR."),
    Term("Kupiec", "Tests whether VaR is passed as often as its confidence says."),
    Term("Christoffersen", "Tests whether losses beyond VaR come in runs, alone or with their number."),
    Term("Dynamic quantile", "Tests whether a loss beyond VaR could have been foreseen."),
    Term("Acerbi-Szekely", "Tests whether the losses beyond VaR were as large as ES said."),
    Term("p-value", "The chance of a result this bad from a sound model. A small one counts against it."),
    Term(
        "Notional", "The face amount, at today's exchange rates. It is negative for a short or a payer swap."
    ),
    Term("Calibrated", "Agrees with the file only because the file's figure was our input.", "Calibrated"),
    Term("UCITS", "The EU's rules for retail funds, which limit 20-day 99% VaR."),
    Term("18f-4", "The SEC's rule for funds that use derivatives, which limits 20-day 99% VaR."),
    Term("Funding ratio", "Assets over liabilities, both at market value."),
    Term(
        "Hedge ratio",
        "The share of the liabilities' sensitivity that the assets have too.",
        "[Hh]edge ratios?",
    ),
    Term(
        "Surplus at risk",
        "The fall in assets less liabilities that the horizon stays within, at the stated confidence.",
    ),
    Term("IE01", "The gain if expected inflation rises by 1 bp."),
    Term("Haircut", "The share of an asset's value that does not count when it is posted.", "[Hh]aircuts?"),
)
_BY_NAME = {term.name: term for term in TERMS}


def meaning(name: str) -> str:
    """What one of `TERMS` means."""
    return _BY_NAME[name].meaning


class Glossary:
    """Tracks which terms a page has explained, so that each is explained once, where it first appears."""

    def __init__(self) -> None:
        self._waiting = list(TERMS)

    def new_in(self, html: str) -> list[Term]:
        """The terms in the text of a part of the page that no earlier part had."""
        text = Markup(str(html).replace("<", " <")).striptags()
        found = [
            term
            for term in self._waiting
            if re.search(rf"\b(?:{term.pattern or f'(?i:{re.escape(term.name)})'})\b", text)
        ]
        self._waiting = [term for term in self._waiting if term not in found]
        return found
