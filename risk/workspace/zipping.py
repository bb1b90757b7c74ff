"""A workspace as a zip: a report's config with its files, which `risk report` runs where it is unpacked."""

import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from risk.ingest.inputs import Source
from risk.ingest.saving import book_table, prices_with_records
from risk.ingest.table_keys import LIABILITIES, table_of
from risk.market.bond_markets import UsualCoupons
from risk.market.history import CurveHistory
from risk.pricing import Book, BookHistory
from risk.tables import write_csv
from risk.workspace import attachments, settings, sources, tables
from risk.workspace.changes import State
from risk.workspace.files import File
from risk.workspace.parquet import to_parquet
from risk.workspace.runs import read_runs
from risk.workspace.sources import BENCHMARK, OPENING

CONFIG, SCENARIOS, REPORTS = "report.toml", "scenarios.toml", "reports"
EXTRAS = "workspace.toml"
"""What a report's config has no key for: the benchmark, other files, and a blotter's trades."""
SAMPLE = "simulated_sample.txt"
"""Names the sample, when its book was changed and so had to be saved as files."""
SIMULATED = " (simulated data)"
_DEALT = "dealt_price"


def to_zip(state: State, reports: Path | None) -> bytes:
    """The zip of a workspace's state, with the runs in `reports`."""
    files: dict[str, bytes] = {}
    config, extras = settings.config_of(state), dict[str, Any]()
    sample, keys = config.data.sample, list(tables.inputs_of(state, Source(("",))).sources)
    curves = [key for key in keys if table_of(key) == "curves"]
    placed = {}
    for key in keys:
        folder = table_of(key) + (str(curves.index(key) + 1) if key in curves and len(curves) > 1 else "")
        entry = tables.entry_of(state, key)
        if not (source := sources.stored_source(state, entry) if tables.has_files(entry) else None):
            value = tables.read_table(state, key, {})
            source = _written(f"simulated_{folder}" if sample else folder, table_of(key), value)
            if isinstance(value, BookHistory) and value.recorded:
                extras["trades"] = _add_trades(files, value)
        placed[key] = replace(source, places=tuple(_add(files, folder, file) for file in source.places))
        if opening := source.options.get(OPENING):
            placed[key] = placed[key].with_option(OPENING, _add(files, OPENING, opening))
    if benchmark := placed.pop(BENCHMARK, None):
        extras[BENCHMARK] = benchmark.to_dict()
    if placed:
        config = config.changed(data=replace(config.data, sample=None).with_sources(placed))
    if placed and config.freshness.max_age is None:
        # The zip's files never grow newer, so its report marks them as old, as the workspace's own does.
        config = config.changed(freshness=config.freshness.changed(allow_stale=True))
    if placed and sample:
        files[SAMPLE] = sample.encode()
        config = config.changed(title=config.title + SIMULATED)
    if scenarios := settings.scenarios_as_toml(state):
        files[SCENARIOS] = scenarios
        config = settings.with_scenario_file(state, config, SCENARIOS)
    if kept := attachments.files_of(state):
        extras["files"] = {name: _add(files, "files", file) for name, file in kept.items()}
    if extras:
        files[EXTRAS] = tomli_w.dumps(extras).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {CONFIG: config.to_toml().encode(), **files}.items():
            archive.writestr(name, content)
        for (day, number), run in read_runs(reports) if reports else ():
            for name, content in run.items():
                archive.writestr(f"{REPORTS}/runs/{day}/{number}/{name}", content)
    return packed.getvalue()


def _add(files: dict[str, bytes], folder: str, file: File) -> str:
    """Put a file among those of the zip, and give its path there."""
    safe = re.sub(r"[^\w .,()^=+-]", "_", file.name).strip(". ") or "file"
    path = f"{folder}/{len(files)}/{safe}" if f"{folder}/{safe}" in files else f"{folder}/{safe}"
    files[path] = file.data
    return path


def _add_trades(files: dict[str, bytes], history: BookHistory) -> dict[str, list[str]]:
    """Add a blotter's trades, which the dated books alone do not show, and give their paths by date."""
    return {
        str(day): [
            _add(files, "trades", File(f"{day}-{part}.parquet", to_parquet(table)))
            for part, table in zip(("trades", "positions"), record, strict=True)
        ]
        for day, record in history.recorded.items()
    }


def _written(name: str, table: str, value: Any) -> Source:
    """Write a table that has no file of its own as CSV. Gives it with the options that read it back."""
    if isinstance(value, BookHistory):
        return _written_books({f"{name}_{day:%Y-%m-%d}": value.at(day) for day in value.dates})
    if isinstance(value, Book):
        written = _written_books({name: value})
        return replace(written, options={}) if table == LIABILITIES else written
    options: dict[str, Any] = {}
    if isinstance(value, CurveHistory):
        stated = {field: getattr(value, field) for field in ("quote", "kind", "currency", "coupons_per_year")}
        if isinstance(value.coupons_per_year, UsualCoupons):  # nobody stated it, so it follows the market
            del stated["coupons_per_year"]
        stated["extrapolation"] = value.extrapolation and str(value.extrapolation)
        options = {"unit": "percent", **{field: given for field, given in stated.items() if given}}
        value = value.yields
    frame = prices_with_records(value) if table == "prices" else value.rename_axis("date")
    return Source((File(f"{name}.csv", write_csv(frame, index=True).encode()),), options)


def _written_books(books: dict[str, Book]) -> Source:
    held = books.values()
    options: dict[str, Any] = {
        "unit": "percent",
        "skip_unsupported": any(book.skip_unsupported for book in held),
    }
    if not all(book.proxies for book in held):
        options["proxies"] = False
    if labels := [label for book in held for label in book.labels]:
        options["columns"] = dict.fromkeys(labels, "tag")
    if any(_DEALT in book.positions for book in held):  # or the reader would ask whether it is the mark
        options["columns"] = options.get("columns", {}) | {_DEALT: _DEALT}
    files = (File(f"{name}.csv", write_csv(book_table(book)).encode()) for name, book in books.items())
    return Source(tuple(files), options)
