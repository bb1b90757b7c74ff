"""The kinds of history that a market holds beside its curves.

Adding a row here gives `Inputs` a table, the commands a flag, a config a key and the app an upload, and makes
reports check the history's age. Importing this module is quick, since `risk --help` needs it.
"""

from typing import NamedTuple


class HistoryKind(NamedTuple):
    """A kind of table of dated series.

    Attributes
    ----------
    title : str
        Its name on a screen.
    layout : str
        What a file of it holds for each date, as a sentence for help texts.
    unit : str or None
        The unit in which `Market` takes it, "bp" or "percent". None for levels, such as prices.
    positive : bool
        Whether every value must be above zero.
    named_in : str or None
        The column of a book in which a position names the series that it needs.
    days_late : int
        Business days between a value's date and its publication.
    is_series : bool
        Whether it has a column of numbers for each series. Another table is not screened, and has no age.
    """

    title: str
    layout: str
    unit: str | None = None
    positive: bool = False
    named_in: str | None = None
    days_late: int = 0
    is_series: bool = True


HISTORY_KINDS = {
    "prices": HistoryKind("Equity prices", "An adjusted price for each ticker.", None, True, "ticker"),
    "fx": HistoryKind(
        "FX rates", "A rate for each pair: EURUSD is dollars per euro.", None, True, "currency"
    ),
    "spreads": HistoryKind("Spreads", "Each spread in bp.", "bp", False, "spread_series"),
    "vols": HistoryKind(
        "Volatilities",
        "Each normal volatility in bp, or else a swaption or cap surface as a grid or a long table.",
        "bp",
        True,
        "vol_series",
    ),
    "fixings": HistoryKind("Fixings", "Each index's or currency's rate in percent.", "percent", days_late=1),
    "mortgage_rates": HistoryKind(
        "Mortgage rates",
        "The 30-year US mortgage rate in percent, such as FRED's weekly MORTGAGE30US.",
        "percent",
        positive=True,
        days_late=3,
    ),
    "cpi": HistoryKind(
        "CPI",
        "Each price index by month, such as FRED's CPIAUCNS, or the Treasury's daily reference CPI.",
        days_late=35,
    ),
    "issues": HistoryKind(
        "Bond issues",
        "Government bonds for futures' baskets: a holdings file, or a list of auctions or securities.",
        is_series=False,
    ),
    "events": HistoryKind(
        "Events",
        "Scheduled events to add to the calendar: a date and a kind, and optionally a time and its zone.",
        is_series=False,
    ),
}
"""Each kind, by the name of the argument of `Market` and `Inputs` that takes it."""
