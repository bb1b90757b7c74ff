"""Flags that several commands declare alike, and the reading of what the user typed in them."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeAlias

import typer

from risk.core.errors import InputError


def flag(metavar: str | None, text: str, *names: str) -> Any:
    """A flag whose help shows `metavar` for its value. By default it has its parameter's name."""
    return typer.Option(*names, metavar=metavar, help=text)


DAY = "YYYY-MM-DD"

Start: TypeAlias = Annotated[str | None, flag(DAY, "The first date to fit. Default: the whole history.")]
End: TypeAlias = Annotated[str | None, flag(DAY, "The last date. Default: --as-of.")]
WhichCurve: TypeAlias = Annotated[
    str | None, flag("CURVE", "The curve to fit. Default: the nominal curve of the reporting currency.")
]
By: TypeAlias = Annotated[
    list[str] | None,
    flag("TAG", "Also split the result by a tag, or by type, curve or currency. Repeat it for several."),
]
GroupBy: TypeAlias = Annotated[
    str, flag("TAG", "Group the result by a tag, or by type, curve, currency or id.")
]
BankBy: TypeAlias = Annotated[
    list[str] | None,
    flag(
        "TAG", "Split the result by a tag, or by type, currency or id. Repeat it for several. Default: type."
    ),
]
TicketsOut: TypeAlias = Annotated[str | None, flag("PATH", "Save the tickets as a CSV book.")]
Relative: TypeAlias = Annotated[
    bool | None,
    typer.Option(
        "--relative/--absolute",
        help="Measure the book less its benchmark, or alone. Default: relative if there is a benchmark.",
        show_default=False,
    ),
]
Units: TypeAlias = Annotated[
    str, flag("UNITS", "Give amounts in money, or in percent or bp of the book's net assets.")
]
PensionTenors: TypeAlias = Annotated[
    str | None,
    flag(
        "LIST",
        "The tenors at which to split the exposures, such as 10Y,20Y,30Y. Default: 2Y to 50Y, as far as they "
        "are quoted.",
    ),
]
PensionScenarios: TypeAlias = Annotated[
    list[str] | None,
    flag(
        "NAME|PATH",
        "A set, an episode or a file of scenarios, as in `risk stress`. Repeat it for several. Default: the "
        "standard set and inflation shocks.",
        "--scenarios",
        "--scenario",
    ),
]
Haircuts: TypeAlias = Annotated[
    list[str] | None,
    flag(
        "KIND=PERCENT",
        "The haircut on cash, government, corporate or equity collateral, such as government=3. Repeat it "
        "for several.",
        "--haircut",
    ),
]


def typed(context: typer.Context, names: Iterable[str]) -> dict[str, Any]:
    """The values of those parameters in `names` that the user typed, as opposed to left at their defaults."""
    sources = {name: context.get_parameter_source(name) for name in names}
    return {name: context.params[name] for name, how in sources.items() if how and how.name != "DEFAULT"}


def pairs(name: str, texts: Iterable[str], read: Callable[[str], Any] = str) -> dict[str, Any]:
    """The values of the repeatable flag `name`, which takes NAME=VALUE. A name may be given only once."""
    values: dict[str, Any] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals or key in values:
            raise InputError(f"--{name} {text!r} is not NAME=VALUE with a name of its own. See --help.")
        values[key] = read(value)
    return values


def read_haircuts(texts: list[str] | None) -> dict[str, float]:
    """The percent that --haircut gives for each kind of collateral."""
    haircuts = {}
    for text in texts or ():
        kind, _, percent = (part.strip(" %").lower() for part in text.partition("="))
        if kind in haircuts:
            raise InputError(f"--haircut gives {kind} twice. Give it once.")
        try:
            haircuts[kind] = float(percent)
        except ValueError:
            raise InputError(f"--haircut {text!r} is not KIND=PERCENT. Write it like government=3.") from None
    return haircuts
