"""The options of return attribution."""

from dataclasses import dataclass

from risk.core.options import Options, option

FREQUENCIES = {"daily": "Day", "weekly": "Week", "monthly": "Month", "quarterly": "Quarter", "yearly": "Year"}
"""The name of each length of period, and its title."""


@dataclass(frozen=True)
class AttributionConfig(Options):
    """The arguments of `attribute_return` that say how the return is split."""

    frequency: str = option("monthly", "The length of the periods.", choices=FREQUENCIES)
    by: str | None = option(
        None,
        "The column of sectors. Default: sector if both sides have it, or else the credit model's.",
        metavar="TAG",
    )
    units: str = option(
        "bp",
        "The unit of the effects. Money is measured on the opening net assets.",
        choices=("bp", "percent", "money"),
    )
