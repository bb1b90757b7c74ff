"""The markets that can be downloaded. Importing this module is quick, since `risk --help` needs it."""

import re
from collections.abc import Iterable
from typing import Any

from risk.core.bundled import profile
from risk.core.errors import InputError, check_choice


def markets() -> dict[str, dict[str, Any]]:
    """What each market is made of, by its name."""
    return profile("downloads")["markets"]


def market_of_currency() -> dict[str, str]:
    """The name of each currency's market."""
    return {market["currency"]: name for name, market in markets().items()}


def market_names(given: object) -> list[str]:
    """Markets by name, each once, in the order given. A currency's code names its market too.

    >>> market_names("US, gbp")
    ['us', 'uk']
    """
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    words = [word for item in items for word in re.findall(r"[^\s,]+", str(item))]
    if not words:
        raise InputError(f"No market is named. Choose from: {', '.join(markets())}.")
    names = (market_of_currency().get(word.upper(), word.lower()) for word in words)
    return list(dict.fromkeys(check_choice("market", name, markets()) for name in names))


def is_about_a_fault(note: str) -> bool:
    """Whether a market's or a book's note says that a download failed. Reports show such notes first."""
    return bool(re.match(r"The [^.]+ (could not be updated|is left out\.)", note))
