"""The options that choose a VaR figure, for the commands that analyse one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import typer

Seed: TypeAlias = Annotated[int, typer.Option(help="The same seed gives the same figures.")]
Factors: TypeAlias = Annotated[int, typer.Option(help="Components of each curve, for factor-normal.")]
Window: TypeAlias = Annotated[int | None, typer.Option(help="Past moves, for historical methods.")]

_OPTIONS = {
    "confidence": (Annotated[float, typer.Option(help="A fraction.")], 0.99),
    "horizon": (Annotated[int, typer.Option(help="Business days.")], 1),
    "method": (Annotated[str, typer.Option(help="As for `risk var`.")], "monte-carlo"),
    "paths": (Annotated[int | None, typer.Option(help="Simulated scenarios.")], None),
    "seed": (Seed, 0),
    "factors": (Factors, 3),
    "window": (Window, None),
}


def var_options(command: Callable[..., None]) -> Callable[..., None]:
    """Declare the options of `value_at_risk`, such as --horizon, for a command's `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for name, (kind, default) in _OPTIONS.items()
    ]
    declared: Any = functools.update_wrapper(functools.partial(command), command)
    declared.__signature__ = inspect.Signature([*own, *added])
    return declared
