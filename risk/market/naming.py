"""Settles the name, currency and index of each of a market's curves, and which positions each one prices."""

import re
from collections.abc import Mapping
from dataclasses import replace

from risk.core.errors import InputError, listing
from risk.market.bond_markets import UsualCoupons, usual_coupons
from risk.market.history import CurveHistory
from risk.market.indices import Index, currency_in, find_index, overnight_index
from risk.market.price_indices import find_price_index
from risk.market.risk_factors import SERIES_KINDS

SWAP_WORDS = re.compile("SWAP|OIS|SOFR|ESTR|SONIA|TONA|SARON|IRS", re.IGNORECASE)


class CurveSet:
    """A market's curve histories, each with its name, its currency and its index settled.

    A curve's currency is its own or its name's. Where that leaves no choice it is the reporting one, or USD.
    A lone curve is named by its currency.

    Parameters
    ----------
    curves : CurveHistory, or dict of them by name
        As given to `Market`.
    reporting : str or None
        The reporting currency, if one was given.
    has_fx : bool
        Whether the market has FX rates, and so may hold several currencies.

    Attributes
    ----------
    histories, currencies : dict by name
        In the order given.
    assumed : tuple of str
        The names of the curves whose currency had to be assumed.
    notes : list of str
        What was assumed.
    """

    def __init__(self, curves: object, reporting: str | None, *, has_fx: bool) -> None:
        named = _named(curves)
        stated = {name: (history.currency or currency_in(name)).upper() for name, history in named.items()}
        silent, default = [name for name in named if not stated[name]], (reporting or "USD").upper()
        if silent and has_fx and (len(silent) > 1 or default in stated.values()):
            cause = f"Market: curve {silent[0]} does not say its currency, and there are several."
            raise InputError(cause, "currency", table=f"curves:{silent[0]}")
        self.currencies = {name or stated[name] or default: stated[name] or default for name in named}
        self.assumed = tuple(name or default for name in silent) if has_fx or not reporting else ()
        self.notes: list[str] = []
        self.histories: dict[str, CurveHistory] = {}
        for name, history in zip(self.currencies, named.values(), strict=True):
            if name in self.assumed:
                self.notes.append(f"{history.source} does not say its currency; {default} is assumed.")
            self.histories[name] = self._completed(name, history)

    def _completed(self, name: str, history: CurveHistory) -> CurveHistory:
        """The history with the index, kind and coupon frequency that follow from its name and currency."""
        currency, index = self.currencies[name], find_index(name) or history.index
        if history.kind == "inflation" or (find_price_index(name) and history.kind != "real"):
            return self._of_inflation(name, history)
        bonds_stated = not isinstance(history.coupons_per_year, UsualCoupons)
        if index and index.is_term:
            if index.currency != currency or history.kind == "real":
                raise InputError(
                    f"Market: {history.source} is a {history.kind} curve in {currency}, so it cannot be that "
                    f"of {index.name}. Give it another name."
                )
            if self._named_after(index):
                raise InputError(f"Market: two curves are named after {index.name}. Keep one.")
        elif index and (
            index.currency != currency or history.kind == "real" or (history.quote == "par" and bonds_stated)
        ):
            index = None
        if index:
            if history.quote == "par":
                self.notes.append(f"{history.source} is read as par swap rates against {index.name}.")
            return replace(history, index=index, kind="swap", quote=history.quote.replace("par", "swap"))
        usual = usual_coupons(currency, name, history.source)
        if not bonds_stated and history.coupons_per_year != usual:
            return replace(history, coupons_per_year=int(usual))
        return history

    def _of_inflation(self, name: str, history: CurveHistory) -> CurveHistory:
        """Read a curve that is named after a price index as that index's zero-coupon swap rates."""
        if history.kind != "inflation":
            if history.quote == "zero":
                cause = f"Market: curve {name} is named after a price index, but was read as zero yields."
                raise InputError(cause, "kind", ["inflation", "real"], table=f"curves:{name}")
            self.notes.append(f"{history.source} is read as zero-coupon inflation swap rates.")
        return replace(history, kind="inflation", quote="zero")

    def _named_after(self, index: Index) -> list[str]:
        return [name for name, history in self.histories.items() if history.index == index]

    def _is_swap_curve(self, name: str) -> bool:
        return is_swap_curve(name, self.histories[name])

    def defaults(self, currency: str, kind: str) -> list[str]:
        """See `Market.default_curves`. If no curve is of the wanted kind, one of its `family` is taken."""
        names = [
            name
            for name, history in self.histories.items()
            if self.currencies[name] == currency and family(history.kind) == family(kind)
        ]
        names = [name for name in names if not self.histories[name].is_projection] or names
        names = [name for name in names if self._is_swap_curve(name) == (kind == "swap")] or names
        indices = {name: self.histories[name].index for name in names}
        return [name for name, index in indices.items() if not (index and index.is_secondary)] or names

    def overnight(self, currency: str) -> list[str]:
        """The curves that could be a currency's overnight curve. One named after the index wins."""
        names = [name for name in self.defaults(currency, "swap") if not self.histories[name].is_projection]
        return self._named_after(overnight_index(currency)) or list(filter(self._is_swap_curve, names))

    def discounting(self, name: str) -> str | None:
        """The curve that discounts the swaps of a term index's curve, if there is one."""
        names = self.overnight(self.currencies[name]) if self.histories[name].is_projection else []
        return names[0] if len(names) == 1 else None

    def of_index(self, index: Index) -> tuple[str, str]:
        """See `Market.index_curves`. An error's message is a clause that follows a position's name."""
        own, overnight = self._named_after(index), self.overnight(index.currency)
        wanted, held = overnight_index(index.currency).name, listing(self.histories)
        if not own:
            raise InputError(
                f"it pays {index.name}, and the market has no curve of that index (it has {held}). "
                f"Add one named {index.name!r}."
            )
        if len(overnight) != 1:
            raise InputError(
                f"it pays {index.name}, which is discounted on the {index.currency} overnight curve, and the "
                f"market has none, or several (it has {held}). Add it, or give it the name {wanted!r}."
            )
        return own[0], overnight[0]


def family(kind: str) -> str:
    """What a kind of curve measures: "nominal" or "real" rates, or "inflation"."""
    return "nominal" if kind in ("swap", "") else kind


def is_swap_curve(name: str, history: CurveHistory) -> bool:
    """Whether a curve is of swaps, as its kind or its name says."""
    return history.kind == "swap" or (history.kind != "inflation" and bool(SWAP_WORDS.search(name)))


def _named(curves: object) -> dict[str, CurveHistory]:
    if isinstance(curves, CurveHistory):
        return {"": curves}
    histories = list(curves.values()) if isinstance(curves, Mapping) else []
    if not histories or not all(isinstance(history, CurveHistory) for history in histories):
        raise InputError(
            "Market: curves must be a curve history, or a dict of them. Load each with risk.read_curves."
        )
    names = [str(name).strip() for name in curves]  # type: ignore[attr-defined]
    lower = [name.lower() for name in names]
    for name in names:
        if not name or ":" in name or name.lower() in SERIES_KINDS or lower.count(name.lower()) > 1:
            raise InputError(
                f"Market: {name!r} cannot name a curve. Give each its own name without a colon, such as UST."
            )
    return dict(zip(names, histories, strict=True))
