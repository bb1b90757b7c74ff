"""Words an error's remedies as flags that the user can paste into the command."""

import json
import shlex
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from risk.core.errors import InputError, Remedy, listing
from risk.ingest.inputs import READING_OPTIONS
from risk.ingest.table_keys import TABLES, short_name, table_of
from risk.market.quality.questions import DoubtfulQuotes, Question

CURVE_OPTIONS = ("unit", "quote", "kind")
"""The options of the curve reader that have flags of their own."""

_MOST_QUOTES = 20


def in_flags(error: InputError, parameters: Iterable[Any]) -> str:
    """A line for each remedy that a command with these click `parameters` can follow."""
    if isinstance(error, DoubtfulQuotes):
        return answer_flags(error.questions)
    flags = {each.name: each for each in parameters if each.opts[0].startswith("--")}
    lines = [f"{each.purpose}, add {words}" for each in error.remedies if (words := _flags_for(each, flags))]
    if not lines and error.option in READING_OPTIONS:
        return "No flag says how to read this file. Change the file so that it leaves no doubt."
    return "\n".join(lines)


def answer_flags(questions: Sequence[Question]) -> str:
    """The flags that treat each doubtful quote as a slip, and a line that names the other answers."""
    slips = " ".join(f"--{q.actions[1]} {_quoted(f'{q.series}@{q.date}')}" for q in questions[:_MOST_QUOTES])
    others = dict.fromkeys(f"--{action}" for q in questions for action in q.actions if action != q.actions[1])
    otherwise = f"Or answer with {' or '.join(others)}, in the same form."
    return f"If they are slips, correct the data or add {slips}\n{otherwise}"


def read_value(text: str) -> Any:
    """What VALUE means in `--read TABLE.OPTION=VALUE`: a TOML value, or else the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text


def _flags_for(remedy: Remedy, flags: Mapping[str, Any]) -> str | None:
    """The flags that follow one remedy, or None if this command has none for it."""
    option, table, choices = remedy.option, remedy.table, remedy.choices
    name = short_name(table or "book")
    if choices and isinstance(choices[0], dict):  # each choice says what some columns hold
        if not table:
            return None
        ways = (
            [f"{name}.{option}.{k}={v}" for k, v in way.items()] for way in choices if isinstance(way, dict)
        )
        return ", or ".join(" ".join(f"--read {_quoted(setting)}" for setting in way) for way in ways)
    if not table or option in (*TABLES, "skip_unsupported"):
        # --unit, --quote and --kind apply to curves alone, so they cannot settle another file's doubt.
        if option not in flags or option in CURVE_OPTIONS:
            return None
        flag, prefix = flags[option].opts[0], ""
        if flags[option].is_flag:
            return next(iter(flags[option].secondary_opts), None) if choices == (False,) else flag
        if not choices:
            return f"{flag} {flags[option].metavar or 'VALUE'}"
    elif table_of(table) == "curves" and option in CURVE_OPTIONS:
        flag, prefix = f"--{option}", "" if table == "curves" else f"{name}="
    else:
        flag, prefix = "--read", f"{name}.{option}="
    values = [_value(choice) if flag == "--read" else str(choice) for choice in choices]
    if len(values) == 1:
        return f"{flag} {_quoted(prefix + values[0])}"
    among = f", where VALUE is one of: {listing(map(_quoted, values))}" if values else ""
    return f"{flag} {_quoted(prefix + 'VALUE')}{among}"


def _value(choice: object) -> str:
    """A choice as text that `read_value` reads back. A sheet named 2024 needs quotes, or it is a number."""
    return choice if isinstance(choice, str) and read_value(choice) == choice else json.dumps(choice)


def _quoted(text: str) -> str:
    """Text as one shell argument. Double quotes are preferred, since they work on Windows too."""
    if text == shlex.quote(text):
        return text
    return shlex.quote(text) if set(text) & set('"$`\\!') else f'"{text}"'
