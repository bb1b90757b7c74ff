"""A workspace's settings, limits and scenarios.

Each setting has its own key, so that two people can change different ones without a conflict.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from risk.core.errors import InputError, check_choice, listing
from risk.dates.days import to_timestamp
from risk.ingest.inputs import SETTINGS, Inputs
from risk.report.config import Analysis, Freshness, ReportConfig, is_file_name
from risk.stress import Scenario, read_scenarios
from risk.stress.files import from_fields
from risk.stress.history import HistoricalScenario
from risk.workspace.changes import State

NAMED_ALONE = "named_scenarios_alone"
"""Set where an imported config named only files of scenarios, so that the usual set does not join them."""

_SCENARIO = "scenario."
_SECTIONS = {
    **{name: "data" for name in SETTINGS if name != "sample"},
    **dict.fromkeys(Analysis.model_fields, "analysis"),
    **dict.fromkeys(Freshness.model_fields, "freshness"),
    **dict.fromkeys(("title", "limits"), "report"),
}
_LISTS = {"limits": "limits", "answers": "answers about quotes", "credit_rules": "credit rules"}


def config_of(state: State) -> ReportConfig:
    """The settings and limits. Its `data` has the settings of the data, and no table."""
    sections: dict[str, Any] = {name: section(state, name) for name in ("data", "analysis", "freshness")}
    return ReportConfig(**section(state, "report"), **sections)


def section(state: State, name: str) -> dict[str, Any]:
    """The entries whose keys start with `name` and a dot, such as one table of a config."""
    return {
        key.partition(".")[2]: value for key, value in state.entries.items() if key.startswith(f"{name}.")
    }


def flattened(config: ReportConfig) -> dict[str, Any]:
    """Every setting of a config as a plain value, or None where it has its default. Delivery is left out."""
    plain = config.model_dump(
        mode="json", include={"title", "limits", "analysis", "freshness"}, exclude_defaults=True
    )
    data = Inputs(**{name: getattr(config.data, name) for name in SETTINGS if name != "sample"}).to_dict()
    if "as_of" in data:
        data["as_of"] = f"{to_timestamp(data['as_of'], 'as_of'):%Y-%m-%d}"
    stated = plain | plain.get("analysis", {}) | plain.get("freshness", {}) | data
    return {name: stated.get(name) for name in _SECTIONS}


def configure(state: State, changes: Mapping[str, Any]) -> None:
    """Give some settings other values. None gives one its default."""
    sections: dict[str, Any] = {name: section(state, name) for name in dict.fromkeys(_SECTIONS.values())}
    for name, value in changes.items():
        check_choice("setting", name, _SECTIONS)
        sections[_SECTIONS[name]].pop(name, None)
        if value is not None:
            sections[_SECTIONS[name]][name] = value
    config = ReportConfig(**sections.pop("report"), **sections)
    if files := [name for name in config.analysis.scenarios if is_file_name(name)]:
        raise InputError(
            f"scenarios names the file {listing(files)}. Add the file's scenarios to the workspace instead."
        )
    for setting, names in _labels_of_sections(config.analysis).items():
        if files := list(filter(may_be_path, names)):
            raise InputError(
                f"{setting} names the file {listing(files)}, and a workspace stores no such path. Put that "
                "setting in a config, and name the config beside --workspace."
            )
    if not re.fullmatch("[A-Za-z]{3}", str(config.data.currency or "USD")):
        raise InputError(f"currency is {config.data.currency!r}. Give a code such as USD.")
    checked = flattened(config)
    for name in changes:
        key, value = f"{_SECTIONS[name]}.{name}", checked[name]
        if value == state.entries.get(key):
            continue
        if name in _LISTS:
            state.log_lines.append(f"Changed the {_LISTS[name]}: there are now {len(value or ()):,}")
        else:
            shown = "its default" if value is None else listing(value) if isinstance(value, list) else value
            state.log_lines.append(f"Set {name} to {shown}")
        state.drop([key])
        if value is not None:
            state.entries[key] = value


def may_be_path(name: str) -> bool:
    """Whether an analysis might open a scenario's or an instrument's name as a file."""
    return bool(re.search(r"[/\\~]|\.[A-Za-z]\w{1,6}$", name)) or os.path.exists(name)


def _labels_of_sections(analysis: Analysis) -> dict[str, Iterable[str]]:
    """The lists in the bank's and the pension fund's options that Python would also take as files."""
    instruments = analysis.pension.get("instruments") if isinstance(analysis.pension, dict) else None
    labels = instruments if isinstance(instruments, list | tuple) else ()
    return {"bank.scenarios": analysis.bank_scenarios, "pension.instruments": labels}


def scenarios_of(state: State) -> list[Scenario]:
    """The named scenarios, in the order in which they came."""
    return [from_fields(fields.pop("name"), fields) for fields in _stored_fields(state)]


def scenarios_as_toml(state: State) -> bytes:
    """The named scenarios as a file that `read_scenarios` takes. Empty if there are none."""
    return tomli_w.dumps({"scenario": fields}).encode() if (fields := _stored_fields(state)) else b""


def given_scenarios(given: Any) -> list[Scenario]:
    """Scenarios from one, from several, from a dict of shocks by name, or from a file."""
    if isinstance(given, Scenario):
        return [given]
    if isinstance(given, Mapping) and all(isinstance(fields, Mapping) for fields in given.values()):
        return [from_fields(name, fields) for name, fields in given.items()]
    if isinstance(given, list | tuple):
        return [scenario for each in given for scenario in given_scenarios(each)]
    return read_scenarios(given)


def add_scenarios(state: State, scenarios: Iterable[Scenario]) -> None:
    """Store scenarios. Each replaces any of the same name."""
    names = []
    for scenario in scenarios:
        places = {name: entry["place"] for name, entry in section(state, "scenario").items()}
        names.append(name := str(scenario.name))
        place = places.get(name, max(places.values(), default=-1) + 1)
        state.entries[_SCENARIO + name] = {"place": place, "fields": _fields(scenario)}
    state.log_lines.append(f"Kept the scenario{'s' if len(names) > 1 else ''} {listing(names, 4)}")


def remove_scenario(state: State, name: str) -> None:
    """Remove the scenario of that name."""
    state.drop([_SCENARIO + check_choice("scenario", name, section(state, "scenario"))])
    state.log_lines.append(f"Removed the scenario {name}")


def _stored_fields(state: State) -> list[dict[str, Any]]:
    entries = sorted(section(state, "scenario").items(), key=lambda pair: pair[1]["place"])
    return [{"name": name, **entry["fields"]} for name, entry in entries]


def _fields(scenario: Scenario) -> dict[str, Any]:
    if type(scenario) is HistoricalScenario:
        return {"start": str(scenario.start), "end": str(scenario.end)}
    if type(scenario) is not Scenario or not scenario.shocks:
        raise InputError(
            f"{scenario.where} is neither shocks nor a replay. Name its set among the scenarios."
        )
    shocks = {
        str(label): size if isinstance(size, str) else float(size) for label, size in scenario.shocks.items()
    }
    horizon = {"horizon": scenario.horizon} if scenario.horizon else {}
    return {"fill": scenario.fill, "on": scenario.on, **horizon, "shocks": shocks}


def with_scenario_file(state: State, config: ReportConfig, path: str) -> ReportConfig:
    """A config whose scenarios include the file of the named ones."""
    alone = NAMED_ALONE in state.entries and "analysis.scenarios" not in state.entries
    names = (path,) if alone else (*config.analysis.scenarios, path)
    return config.changed(analysis=config.analysis.changed(scenarios=names))


def scenario_file(state: State, folder: Path) -> str | None:
    """Write the named scenarios to a file, and give its path. None if there are none.

    Stored runs refer to the file, so it is named by its content and never changes.
    """
    if not (content := scenarios_as_toml(state)):
        return None
    path = folder / f"scenarios-{hashlib.sha256(content).hexdigest()[:12]}.toml"
    try:
        if not path.exists() or path.read_bytes() != content:
            with tempfile.NamedTemporaryFile(dir=folder, prefix=".", delete=False) as draft:
                draft.write(content)
            os.replace(draft.name, path)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Free some space.") from error
    return str(path)
