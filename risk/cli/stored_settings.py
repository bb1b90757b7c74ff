"""Fills in a command's flags from a workspace's settings, where the user did not type them."""

from typing import TYPE_CHECKING, Any

import typer

from risk.cli.flags import typed
from risk.config.backtest import BacktestConfig
from risk.config.hedge import HedgeConfig
from risk.config.var import StressedVaRConfig, VaRConfig

if TYPE_CHECKING:
    from risk.workspace import Workspace

# Flags of one name may mean different things: a backtest's paths are for each day, and a stressed VaR's
# window is its period.
_SETTINGS_USED: dict[type | None, tuple[str, ...]] = {
    VaRConfig: (*VaRConfig.options(), "by"),
    BacktestConfig: ("confidence", "method", "horizon", "seed", "factors", "window"),
    StressedVaRConfig: ("confidence", "horizon"),
    HedgeConfig: ("confidence", "horizon", "seed"),
}


def stored_settings(context: typer.Context, model: type | None, workspace: "Workspace") -> dict[str, Any]:
    """The values that a workspace gives to the flags of a command whose options are those of `model`."""
    stated = workspace.settings.analysis.model_dump(mode="json", exclude_defaults=True)
    flags = {flag.name: flag for flag in context.command.params}
    names = [name for name in _SETTINGS_USED.get(model, ()) if name in stated and name in flags]
    return {
        name: [stated[name]] if flags[name].multiple and not isinstance(stated[name], list) else stated[name]
        for name in names
        if name not in typed(context, names)
    }
