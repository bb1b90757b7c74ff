"""Files that are dropped together: which table each holds, and what loading them would change."""

import re
from collections.abc import Mapping
from functools import partial

import streamlit as st

from risk.core.errors import InputError, listing
from risk.ingest.recognition import Recognised, curve_name, recognise
from risk.ingest.table_keys import curve_key, short_name, table_of
from risk.market.indices import find_index
from risk.workbench import controls, data_loads, show, uploads
from risk.workbench.calls import with_spinner
from risk.workbench.data_loads import DataLoad
from risk.workbench.dataset import UPLOAD, Loaded
from risk.workbench.visit import current
from risk.workbench.wording import escaped
from risk.workspace import File

_LEFT_OUT = "Leave it out"
_USE = {"curves": "Use this yield curve", "book": "Use this book", "benchmark": "Use this benchmark"}


def box() -> list[File]:
    """The place to drop files."""
    hint = "CSV, TSV, Excel, Parquet or N-PORT XML. Data, Templates has a layout of each kind."
    return controls.files("Your files", several=True, help=hint)


def review(files: list[File]) -> None:
    """Show which table each file holds and what its reader found. Nothing is loaded until a click."""
    UPLOAD.check(max(len(file.data) for file in files) / 2**20, "A file")
    st.subheader("What the files hold", anchor=False)
    groups, is_named = _assign_tables(list(dict.fromkeys(files)))
    curves = [key for key in groups if table_of(key) == "curves"]
    others = [short_name(key) for key in own_curves() if key not in curves]
    label = f"Remove the other curves: {escaped(listing(others))}"
    sole = bool(curves and others) and st.toggle(label, key=controls.key("sole curves"))
    if len(curves) == 1 and (sole or not others) and not is_named:
        groups = {"curves" if key in curves else key: held for key, held in groups.items()}
    elif len(curves) > 1 and (sole or not own_curves()):
        main = _ask_main({key: _recognised()[groups[key][0]] for key in curves})
        groups = {main: groups[main], **groups}
    summary = st.container()
    read = {key: _read(key, held, alone=len(groups) == 1) for key, held in groups.items()}
    with summary, show.errors_in_place():
        _propose(read, sole)


def _ask_main(curves: Mapping[str, Recognised]) -> str:
    """Ask which curve is the main one, so that the order of the files never decides the currency."""
    keys = sorted(
        curves, key=lambda key: (curves[key].kind != "nominal", curves[key].currency not in ("USD", ""))
    )
    label = "Main curve: amounts are in its currency"
    return st.selectbox(label, keys, format_func=short_name, width=350, key=controls.key("main curve", *keys))


def _recognised() -> dict[File, Recognised]:
    return st.session_state.get("recognised", {})


def own_curves() -> dict[str, Loaded]:
    """The curves in use by key, unless they are the sample's."""
    held = {} if current().data.sample else data_loads.tables_in_use()
    return {key: loaded for key, loaded in held.items() if key.startswith("curves:")}


def _assign_tables(files: list[File]) -> tuple[dict[str, list[File]], bool]:
    """Show a row for each file. Return the files by table key, and whether the visitor named a curve."""
    visit, is_named = current(), False
    groups: dict[str, list[File]] = {}
    names: dict[tuple[str, str], str] = {}
    spellings = {key.casefold(): key for key in own_curves()}
    known = {file: _recognised().get(file) or with_spinner(recognise, file.open()) for file in files}
    st.session_state["recognised"] = known
    for file in files:
        found = known[file]
        file_key = f"{visit.load_count}.{file.name}.{file.digest}"
        with st.container(horizontal=True, vertical_alignment="center"):
            key = _ask_table(file, found, file_key)
            if key == "curves":
                usual = usual_name(file.name, found)
                if not find_index(usual):  # parts of one curve, such as a file for each year, are merged
                    usual = names.setdefault((found.currency, found.kind), usual)
                name = st.text_input(
                    f"Name of the curve in {_accessible_name(file)}",
                    placeholder=f"Name: {usual}",
                    max_chars=20,
                    label_visibility="collapsed",
                    width=170,
                    key=f"curve name.{file_key}",
                ).strip()
                is_named |= bool(name)
                key = spellings.setdefault(curve_key(name or usual).casefold(), curve_key(name or usual))
            doubt = ":orange-badge[:material/help: Check] " * (not found.is_sure or found.table is None)
            st.markdown(f"{doubt}**{escaped(file.name)}** :gray[{escaped(found.reason)}]", width="stretch")
        if key:
            groups.setdefault(key, []).append(file)
    return groups, is_named


def _accessible_name(file: File) -> str:
    """A file's name for a hidden label. A screen reader would spell escapes out, so markup is dropped."""
    return re.sub(r"[^\w .-]", "", file.name)


def _ask_table(file: File, found: Recognised, file_key: str) -> str:
    choices = {**uploads.TABLE_NAMES, "": _LEFT_OUT}
    return st.selectbox(
        f"What {_accessible_name(file)} holds",
        list(choices),
        list(choices).index(found.table or ""),
        choices.__getitem__,
        label_visibility="collapsed",
        width=170,
        key=f"holds.{file_key}",
    )


def usual_name(file_name: str, found: Recognised) -> str:
    """A curve's default name: that of a loaded curve of the same currency and kind, or else a free one."""
    market = None if current().data.sample else current().data.market
    held, kind = market.curves if market else {}, found.kind or "nominal"
    if find_index(name := curve_name(found, file_name)):
        return name
    for like, curve in held.items():
        if market and curve.kind == kind and found.currency in ("", market.currencies[like]):
            return like
    return f"{name} {kind}" if name.casefold() in map(str.casefold, held) else name


def _read(key: str, files: list[File], alone: bool) -> Loaded | None:
    """Read one table's files, put the reader's questions, and show a preview."""
    table = table_of(key)
    with st.container(border=True, gap="small"), show.errors_in_place():
        st.markdown(
            f"**{escaped(data_loads.title(key))}** :gray[{escaped(listing([f.name for f in files], 4))}]"
        )
        if loaded := uploads.read(table, files, partial(Loaded.of_files, table, files)):
            uploads.preview(loaded.value, brief=not alone)
        return loaded
    return None


def _propose(read: Mapping[str, Loaded | None], sole_curves: bool) -> None:
    if not read:
        raise InputError(
            "No file is of a known kind. Choose what each one holds, to see what its reader says."
        )
    tables = {key: loaded for key, loaded in read.items() if loaded}
    label = _USE.get(table_of(next(iter(read))), "Use these") if len(read) == 1 else "Use these"
    sources = listing([uploads.describe(loaded.value)[0] for loaded in tables.values()], 3)
    what = f"the {uploads.TABLE_NAMES[table_of(next(iter(read)))].lower()}" if len(read) == 1 else "the files"
    load = DataLoad(f"Loaded {what}: {sources}", tables, sole_curves)
    if tables:
        data_loads.list_effects(load.effects())
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button(label, type="primary", disabled=len(tables) < len(read))
        if waiting := [data_loads.title(key) for key in read if key not in tables]:
            st.caption(escaped(f"To settle below, or to leave out: {listing(waiting)}."), width="content")
    if pressed:
        load.apply()
