"""The options that choose a VaR figure, for the commands that analyse one."""

from typing import Annotated, TypeAlias

import typer

Confidence: TypeAlias = Annotated[float, typer.Option(help="A fraction.")]
Horizon: TypeAlias = Annotated[int, typer.Option(help="Business days.")]
Method: TypeAlias = Annotated[str, typer.Option(help="As for `risk var`.")]
Paths: TypeAlias = Annotated[int | None, typer.Option(help="Simulated scenarios.")]
Seed: TypeAlias = Annotated[int, typer.Option(help="The same seed gives the same figures.")]
