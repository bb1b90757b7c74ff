"""Parses users' TOML: report configs, credit rules and scenario files."""

import re
import tomllib
from typing import Any

from risk.core.errors import InputError
from risk.core.limits import SizeLimit

CHARACTERS = SizeLimit(5_000_000, "characters", "Keep long lists in a table, such as a CSV file.")
# The time and memory that tomllib takes grow with the square of a key's dots.
KEY_DOTS = SizeLimit(100, "dots in a key", "Put the key in quotes, or shorten it.")

_DOTTED_KEY = re.compile(r"""\.(?:[ \t]*(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*\.)+""")


def parse_toml(text: str, source: str, advice: str = "Mend that line.") -> dict[str, Any]:
    """The tables of a text. Errors call it `source`, and one of syntax ends with `advice`."""
    CHARACTERS.check(len(text), source)
    KEY_DOTS.check(max((key.count(".") for key in _DOTTED_KEY.findall(text)), default=0), source)
    try:
        return tomllib.loads(text)
    except ValueError as error:  # a TOMLDecodeError, or a number with too many digits
        raise InputError(f"{source} is not valid TOML: {error}. {advice}") from None
    except RecursionError:
        raise InputError(
            f"{source} is not valid TOML: it is nested too deeply. Check its brackets."
        ) from None
