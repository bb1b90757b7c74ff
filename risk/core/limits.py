"""The stated limits on input. Anything larger is refused before work starts."""

from dataclasses import dataclass

from risk.core.errors import InputError


@dataclass(frozen=True)
class SizeLimit:
    """A limit of `most` of some `unit`. The `remedy` tells the user what to do about larger input."""

    most: int
    unit: str
    remedy: str

    def check(self, found: float, where: str) -> None:
        """Refuse `found` units if that is past the limit."""
        if found > self.most:
            raise InputError(
                f"{where}: {found:,.0f} {self.unit} is past the limit of {self.most:,} {self.unit}. "
                f"{self.remedy}"
            )


MEGABYTES = SizeLimit(500, "MB", "Split the file, or keep only the rows and columns that you need.")
POSITIONS = SizeLimit(2_000_000, "positions", "Net identical positions, or split the book.")
DATES = SizeLimit(200_000, "dates", "Keep one row a day, or a shorter history.")
TENORS = SizeLimit(1_000, "tenors", "Keep fewer maturities.")
ASSETS = SizeLimit(20_000, "assets", "Keep fewer assets.")
PATHS = SizeLimit(100_000_000, "paths", "Ask for fewer paths.")
MATURITY = SizeLimit(150, "years", "Check the maturity.")
HISTORY_DATES = SizeLimit(10_000, "books", "Keep a shorter history.")
HISTORY_CELLS = SizeLimit(
    200_000_000, "changed cells", "Keep a shorter history, or leave out the columns that you do not need."
)
