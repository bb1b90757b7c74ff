"""The options of `value_at_risk`, for analyses that pass them on."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from risk.core.errors import choose
from risk.var.settings import Settings


def settings_from(options: Mapping[str, Any]) -> Settings:
    """Checked settings. An unknown name is refused with the nearest known one."""
    for name in options:
        choose("option", name, [field.name for field in fields(Settings)])
    return Settings(**options)
