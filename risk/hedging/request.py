"""The options of a hedge, with its target and the names of its factors checked."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from risk.config.hedge import HedgeConfig
from risk.core.errors import InputError, check_float, check_int, unknown
from risk.factors.shapes import SHAPES
from risk.ingest import read_book


class Request(HedgeConfig):
    """The options, with `factors` and `keep` as tuples of names, and any `target` as a book or a dict."""

    def __post_init__(self) -> None:
        super().__post_init__()
        factors, target = self.factors, self.target
        if isinstance(factors, Real):
            factors = SHAPES[: check_int("factors", factors, most=len(SHAPES))]
        elif factors is not None and not (factors := _names("factors", factors)):
            raise InputError('factors is empty. Name at least one, such as "shift".')
        if isinstance(target, Mapping | pd.Series):
            target = {str(name): check_float(f"target {name}", amount) for name, amount in target.items()}
        elif target is not None:
            target = read_book(target)
        vars(self).update(factors=factors, target=target, keep=_names("keep", self.keep or ()))


def _names(what: str, given: Any) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise InputError(f'{what} is {given!r}. Give names of factors, such as ["shift", "twist"].')
    return tuple(name.strip() for name in names)


def find_name(what: str, name: object, names: Sequence[str]) -> str:
    """Look a name up in `names`, ignoring case unless that would be ambiguous."""
    spellings = {each.lower(): each for each in names} | {each: each for each in names}
    if (found := spellings.get(str(name), spellings.get(str(name).lower()))) is None:
        raise unknown(what, name, names)
    return found
