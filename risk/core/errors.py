"""The errors that the library raises, and the checks of arguments that every analysis shares."""

import copy
import difflib
import math
from collections.abc import Iterable, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Integral, Real
from typing import Self, cast

_MOST_CHOICES = 12


@dataclass(frozen=True)
class Remedy:
    """The argument that settles an error, as data that each interface puts in its own words.

    Attributes
    ----------
    option : str
        The argument's name in Python, such as "unit".
    choices : tuple
        The values that it may take, if there are few.
    purpose : str
        What giving it does, as the start of a sentence: "To go on without them".
    table : str or None
        The table whose reader takes it, as a key of `Inputs.sources`: "book", "curves:SOFR".
    """

    option: str
    choices: tuple[object, ...] = ()
    purpose: str = "To settle it"
    table: str | None = None

    def in_python(self) -> str:
        """The remedy as a sentence for a caller in Python."""
        arguments = [f"{self.option}={choice!r}" for choice in self.choices[:_MOST_CHOICES]]
        written = " or ".join(arguments) or f"{self.option}="
        return f"{self.purpose}, pass {written}."


class InputError(ValueError):
    """A refusal of input. Its text says where, what was found and what to do, in Python's terms.

    Parameters
    ----------
    cause : str
        Where and what, with any advice that is the same in every interface.
    option : str, optional
        The argument that settles the doubt, such as "unit".
    choices : sequence, optional
        Its possible values.
    purpose : str, optional
        What giving the option does, as the start of a sentence: "To go on without them".
    table : str, optional
        The table whose reader takes the option. `Inputs` sets it on errors that arise while it loads one.
    also : sequence of Remedy, optional
        Other ways to settle it.
    advice : str, optional
        The remedies in Python's terms, where "pass option=choice" would not do.

    Attributes
    ----------
    cause, option, choices
        As given.
    remedies : tuple of Remedy
        Every way to settle it, for a command or a page to word in its own way.
    advice : str
        The remedies in the words of `interface`. The error's text is the cause and then this.
    interface : str
        "python", "config" or "command".
    """

    interface = "python"

    def __init__(
        self,
        cause: str,
        option: str | None = None,
        choices: Sequence[object] = (),
        *,
        purpose: str = "",
        table: str | None = None,
        also: Sequence[Remedy] = (),
        advice: str = "",
    ) -> None:
        self.cause, self.option, self.choices = cause, option, tuple(choices)
        own = [Remedy(option, self.choices, purpose or Remedy.purpose, table)] if option else []
        self.remedies = (*own, *also)
        self.advice = advice or " ".join(remedy.in_python() for remedy in self.remedies)
        super().__init__(str(self))

    def __str__(self) -> str:
        on_one_line = self.interface == "python" and "\n" not in self.cause
        return (" " if on_one_line else "\n").join(filter(None, [self.cause, self.advice]))

    @property
    def remedy(self) -> Remedy | None:
        """The first of the `remedies`, if there is one."""
        return self.remedies[0] if self.remedies else None

    def within(self, where: str) -> Self:
        """Say where the error arose, and keep its remedies.

        Parameters
        ----------
        where : str
            Such as "Scenario 'Rise'".

        Returns
        -------
        InputError
            A copy of the same class, whose cause starts with `where`.
        """
        return self._changed(cause=f"{where}: {self.cause}")

    def about(self, table: str) -> Self:
        """Say which table's reader takes the remedies' options.

        Parameters
        ----------
        table : str
            A key of `Inputs.sources`.

        Returns
        -------
        InputError
            A copy of the same class.
        """
        return self._changed(remedies=tuple(replace(remedy, table=table) for remedy in self.remedies))

    def worded_for(self, interface: str, advice: str) -> Self:
        """Give the remedies in another interface's words, in place of Python's.

        Parameters
        ----------
        interface : {"config", "command"}
            Where the user will follow the advice.
        advice : str
            The sentences that follow the cause.

        Returns
        -------
        InputError
            A copy of the same class.
        """
        return self._changed(interface=interface, advice=advice)

    def _changed(self, **changes: object) -> Self:
        other = copy.copy(self)
        vars(other).update(vars(self) | changes)
        other.args = (str(other),)
        return other.with_traceback(self.__traceback__)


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


def check_choice(what: str, found: object, known: Iterable[str]) -> str:
    """Return `found` if it is one of `known`, or refuse it."""
    names = list(known)
    if not isinstance(found, str) or found not in names:
        raise unknown(what, found, names)
    return found


def check_float(name: str, found: object) -> float:
    """Return `found` as a float, or refuse what is not a finite number."""
    with suppress(OverflowError):  # a whole number that is too large for a float
        if isinstance(found, Real) and not isinstance(found, bool) and math.isfinite(found):
            return float(found)
    raise InputError(f"{name} is {found!r:.80}. Give a finite number.")


def check_fraction(name: str, found: object) -> float:
    """Return `found` as a float, or refuse what is not strictly between 0 and 1."""
    if not 0 < (number := check_float(name, found)) < 1:
        raise InputError(f"{name} is {found!r}. Give a fraction between 0 and 1, such as 0.95 for 95%.")
    return number


def check_int(name: str, found: object, least: int = 1, most: int | None = None) -> int:
    """Return `found` as an int, or refuse what is not a whole number in range."""
    integral = isinstance(found, Integral) and not isinstance(found, bool)
    if integral or (isinstance(found, float) and found.is_integer()):
        number = int(cast(float, found))
        if number >= least and (most is None or number <= most):
            return number
    span = f"of {least:,} or more" if most is None else f"from {least:,} to {most:,}"
    raise InputError(f"{name} is {found!r}. Give a whole number {span}.")
