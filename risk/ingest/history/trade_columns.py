"""Which columns of a blotter say when and how a trade was done. The others are a book's."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.bundled import profile
from risk.core.errors import InputError
from risk.ingest.book_columns import SIDES, ColumnMapping, Roles, find_roles, without_units
from risk.ingest.book_words import find_types
from risk.tables import Table, mapped, words
from risk.tables.cells import Cells, matches

RULES = profile("book_history")
_HEADERS = RULES["headers"]
_THIRD_DIGIT = r"\d[-':]\d\d['-]?\d$"  # of a price in 32nds


def action_named(text: str) -> str | None:
    """The action for a blotter's word: "new", "unwind", "amend" or "cancel". None for any other word."""
    plain = words(text)
    found = (
        name for name, pattern in RULES["actions"].items() if re.fullmatch(rf"({pattern})( trade)?", plain)
    )
    return next(found, "new" if plain in SIDES or plain == "purchase" else None)


class TradeColumns:
    """The positions of the columns that describe a table's trades. Each is None if the table lacks it."""

    def __init__(self, table: Table, mapping: Mapping[str, str | None]) -> None:
        self.table, self.mapping = table, mapping
        self._labels = [without_units(label) for label in table.header]
        self.date = self.find("trade_date")
        self.price = self.find("dealt_price")
        self.refers_to, self.unwind_date = self.find("refers_to"), self.find("unwind_date")
        self.unwind_price = self.find("unwind_price")
        self.unwind_cash = None if self.unwind_date is None else self.find("unwind_cash")
        self.cash = [at for at in self._every("cash") if at != self.unwind_cash]

    def _every(self, kind: str) -> list[int]:
        own = [at for at, label in enumerate(self.table.header) if self.mapping.get(words(label), "") == kind]
        free = [at for at, label in enumerate(self.table.header) if words(label) not in self.mapping]
        found = own or [at for name in _HEADERS[kind] for at in free if self._labels[at] == name]
        return [at for at in found if self.table.columns[at].has_any]

    def find(self, kind: str) -> int | None:
        """The position of the likeliest column for a key of the profile's `headers`."""
        return next(iter(self._every(kind)), None)

    @cached_property
    def actions(self) -> list[int]:
        """The columns whose words include actions."""

        def named(at: int) -> list[str | None]:
            return [action_named(text) for text in self.table.text(at).dropna().unique()[:50]]

        found = [at for at in self._every("action") if any(named(at))]
        for at in self._every("maybe_action"):
            said, is_type = named(at), self._labels[at] == "type"
            if all(said) if is_type else set(said) - {None, "new"}:
                found.append(at)
        return found

    @cached_property
    def actions_and_sides(self) -> tuple[pd.Series, pd.Series]:
        """Each row's action, and any side that stands in a column of actions."""
        actions, sides = self.table.blank(), self.table.blank()
        for at in self.actions:
            texts = self.table.text(at).where(self.table.has_value(at))
            own = mapped(texts, action_named)
            if (odd := texts.notna() & own.isna()).any() and self._labels[at] not in ("status", "state"):
                row = int(odd.argmax())
                raise InputError(
                    f"{self.table.where(row)}: {self.table.header[at]} is {texts[row][:40]!r}. "
                    "Write new, buy, sell, unwind, amend or cancel."
                )
            actions = own.where(own != "new").fillna(actions)
            sides = sides.fillna(texts.where(mapped(texts, lambda text: SIDES.get(words(text))).notna()))
        return actions.fillna("new"), sides

    @property
    def has_events(self) -> bool:
        """Whether any row unwinds, amends or cancels another."""
        words_used = (text for at in self.actions for text in self.table.text(at).dropna().unique()[:50])
        ends = self.date is not None and self.unwind_date is not None
        return ends or any(action_named(text) not in (None, "new") for text in words_used)

    @property
    def looks_like_blotter(self) -> bool:
        """Whether its name or its columns show trades, and nothing shows a valuation."""
        sides = [self.table.text(column.at).dropna().unique()[:50] for column in self.roles.every("side")]
        sells = any(words(text) in ("sell", "sold", "sld", "verkauf") for texts in sides for text in texts)
        named = re.search(rf"(?<![a-z])({RULES['words']['blotter_name']})", self.table.name.lower())
        dealt = self.price is not None and not self.roles.every("price", "spread")
        return "market_value" not in self.roles and bool(self.actions or sells or named or dealt)

    @cached_property
    def roles(self) -> Roles:
        """The roles of the other columns."""
        return find_roles(
            self.without([*self.actions, self.unwind_date, self.unwind_price]), self.book_mapping, sized=False
        )

    @property
    def book_mapping(self) -> ColumnMapping:
        """The user's mapping, in which a blotter's own columns are tags."""
        return {label: None if role in _HEADERS else role for label, role in self.mapping.items()}

    @cached_property
    def futures(self) -> Mask:
        """The rows whose own type or ticker shows a future."""
        return (find_types(self.table, self.roles, self.table.blank()) == "future").to_numpy(bool)

    def prices(
        self, at: int, decimal: str, *, strict: bool = True, futures: Callable[[], Mask] | None = None
    ) -> Floats:
        """A column of prices, in which 110-165 is 16 5/8 thirty-seconds for a bond but 16 1/2 for a future.

        `futures` finds the rows of futures, if their own cells are not enough. It is seldom needed.
        """
        in_cme_ticks = matches(self.table.cells(at).text, _THIRD_DIGIT)
        if in_cme_ticks.any():
            in_cme_ticks &= self.futures if futures is None else futures()
        values = np.full(len(self.table), np.nan)
        for rows, style in ((~in_cme_ticks, "price"), (in_cme_ticks, "futures")):
            if rows.any():
                parsed = self.table.take(rows).parse([at], decimal, style, strict=strict)
                values[rows] = np.where(parsed.bad, np.nan, parsed.values)[:, 0]
        return values

    def with_plain_deals(self) -> Table:
        """The table with dealt prices and trade dates in one spelling, since a book keeps them as text."""
        table, cells = self.table, list(self.table.columns)
        if self.price is not None:
            mark = table.decimal_mark([self.price], [self.price])
            cells[self.price] = Cells.of_series(pd.Series(self.prices(self.price, mark, strict=False)))
            if self.date is not None:
                cells[self.date] = Cells.of_series(pd.Series(table.dates([self.date])[:, 0]))
        return replace(table, columns=cells)

    def without(self, columns: list[int | None]) -> Table:
        """The table with some columns emptied, so that the others keep their places."""
        empty = Cells.of_series(self.table.blank())
        cells = [empty if at in columns else column for at, column in enumerate(self.table.columns)]
        return replace(self.table, columns=cells)
