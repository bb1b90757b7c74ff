"""How the argument that an error asks for is written on the command line."""

from collections.abc import Container

from risk.core.errors import InputError, listing
from risk.ingest.inputs import TABLES, Inputs

CURVE_OPTIONS = ("unit", "quote", "kind")


def hint_for(error: InputError, inputs: Inputs | None, own: Container[str] = ()) -> str:
    """A line to print under an error that names an option. `own` are the command's own parameters."""
    option = error.option or ""
    choices = [str(choice).lower() if isinstance(choice, bool) else choice for choice in error.choices]
    written = _written(option, _table_named(error, inputs), own)
    values = f", where VALUE is one of: {listing(choices)}" if choices and "VALUE" in written else ""
    return f"On the command line: {written}{values}"


def _written(option: str, table: str | None, own: Container[str]) -> str:
    kind, _, curve = (table or "").partition(":")
    flag = f"--{option.replace('_', '-')}"
    if option == "skip_unsupported":
        return flag
    if option == "curves":
        return "--curves PATH, or --curves NAME=PATH for each of several curves"
    if option in TABLES:
        return f"{flag} PATH"
    if option in CURVE_OPTIONS and kind == "curves":
        return f"{flag} {curve}=VALUE" if curve else f"{flag} VALUE"
    if option == "as_of" or (table is None and (option == "currency" or option in own)):
        return f"{flag} VALUE"
    if table is None:
        return f"--read TABLE.{option}=VALUE (TABLE is curves, book, prices...)"
    return f"--read {curve or kind}.{option}=VALUE"


def _table_named(error: InputError, inputs: Inputs | None) -> str | None:
    """The one table whose file the message begins with, as a key of `Inputs.sources`."""
    found = [
        table
        for table, source in (inputs.sources if inputs else {}).items()
        if str(error).startswith(tuple(path.name for path in source.paths()))
    ]
    return found[0] if len(found) == 1 else None
