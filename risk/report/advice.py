"""Words an error's remedies as lines of TOML that the user can paste into a config."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from risk.core.errors import InputError, Remedy
from risk.ingest.inputs import SETTINGS, Inputs
from risk.ingest.table_keys import TABLES, table_of
from risk.report.config import Analysis, Freshness, ReportConfig
from risk.tables import read_text

_MOST_LINES = 4
_SECTIONS = {
    "data": (*TABLES, *SETTINGS),
    "freshness": Freshness.model_fields,
    "analysis": Analysis.model_fields,
}


@contextmanager
def advice_for_config(config: object, overridden: Collection[str]) -> Iterator[None]:
    """If `config` is a file's path, word the block's errors for that file.

    An error about one of the `overridden` keys is left as it is, since a change to the file would not help.
    """
    try:
        yield
    except InputError as error:
        keys = {table_of(remedy.table) if remedy.table else remedy.option for remedy in error.remedies}
        if not isinstance(config, str | os.PathLike) or not keys or not keys.isdisjoint(overridden):
            raise
        written = ReportConfig.from_toml(read_text(config)).data  # with its paths as the user wrote them
        advice = "\n".join(line for remedy in error.remedies for line in _lines(remedy, written))
        raise error.worded_for("config", advice) from None


def toml_line(key: str, value: object) -> str:
    """A key and its value on one line, which tomli_w would spread over tables."""
    return f"{key if re.fullmatch('[A-Za-z0-9_-]+', key) else _inline(key)} = {_inline(value)}"


def _inline(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(toml_line(str(key), item) for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    # TOML's strings, numbers and booleans are JSON's.
    return "..." if value is ... else json.dumps(value, ensure_ascii=False, default=str)


def _lines(remedy: Remedy, data: Inputs) -> list[str]:
    """An instruction and the config lines that follow one remedy. Empty if no key of a config would."""
    key, section = remedy.option, next((name for name in _SECTIONS if remedy.option in _SECTIONS[name]), None)
    values: list[Any] = list(remedy.choices[:_MOST_LINES]) or [...]
    if remedy.table in data.sources and key not in (*TABLES, "skip_unsupported"):
        source, key, section = data.sources[remedy.table], table_of(remedy.table), "data"
        settled = ({**data.sources, remedy.table: source.with_option(remedy.option, v)} for v in values)
        values = [data.with_sources(sources).to_dict()[key] for sources in settled]
    if section is None:
        return []
    which = "this" if len(values) == 1 else "one of these"
    opening = f"{remedy.purpose}, put {which} under [{section}] in the config, in place of any {key} there:"
    return [opening, *(toml_line(key, value) for value in values)]
