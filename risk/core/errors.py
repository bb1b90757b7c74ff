"""The errors that the library raises, and the checks of arguments that every analysis shares."""

import difflib
import math
from collections.abc import Iterable, Sequence, Sized
from itertools import islice
from numbers import Integral, Real
from typing import cast


class InputError(ValueError):
    """A refusal of input. The message says where, what was found and what to do.

    `option` names the argument that settles a doubt (such as "unit") and `choices` its possible
    values, so that a page can offer them.
    """

    def __init__(self, message: str, option: str | None = None, choices: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = tuple(choices)


class DataUnavailable(InputError):
    """Data is stale or could not be reached; the same request may work later."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items with commas, counting those past `most`."""
    names = items if isinstance(items, Sized) else list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, islice(names, most))) + rest


def unknown(what: str, found: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a suggestion."""
    names = {str(name).lower(): str(name) for name in known}
    close = difflib.get_close_matches(str(found).lower()[:200], names, n=1)
    hint = f" Did you mean {names[close[0]]!r}?" if close else ""
    options = f"Use one of: {listing(names.values(), 30)}." if names else "There are none to choose from."
    return InputError(f"Unknown {what} {found!r}.{hint} {options}")


def choose(what: str, found: object, known: Iterable[str]) -> str:
    """Return `found` if it is one of `known`, or refuse it."""
    names = list(known)
    if not isinstance(found, str) or found not in names:
        raise unknown(what, found, names)
    return found


def finite(name: str, found: object) -> float:
    """Return `found` as a float, or refuse what is not a finite number."""
    if isinstance(found, bool) or not isinstance(found, Real) or not math.isfinite(found):
        raise InputError(f"{name} is {found!r}. Give a finite number.")
    return float(found)


def whole(name: str, found: object, least: int = 1, most: int | None = None) -> int:
    """Return `found` as an int, or refuse what is not a whole number in range."""
    integral = isinstance(found, Integral) and not isinstance(found, bool)
    if integral or (isinstance(found, float) and found.is_integer()):
        number = int(cast(float, found))
        if number >= least and (most is None or number <= most):
            return number
    span = f"of {least:,} or more" if most is None else f"from {least:,} to {most:,}"
    raise InputError(f"{name} is {found!r}. Give a whole number {span}.")
