"""The data page: loading files, editing the book, extrapolation, credit rules, data quality and templates."""

import pandas as pd
import streamlit as st

import risk
from risk.config.credit_rules import EXAMPLE, parse_credit_rules, rules_as_toml
from risk.config.extrapolation import EXAMPLES as EXTRAPOLATIONS
from risk.ingest import sample_files
from risk.ingest.downloads.market_names import is_about_a_fault
from risk.ingest.saving import book_table
from risk.ingest.table_keys import table_of
from risk.market.history_kinds import HISTORY_KINDS
from risk.workbench import (
    controls,
    data_loads,
    data_sources,
    dated_books,
    downloading,
    editor,
    prompts,
    show,
    uploads,
)
from risk.workbench.calls import run
from risk.workbench.dataset import file_name
from risk.workbench.visit import current
from risk.workbench.wording import escaped

TEMPLATES = {
    "ust": "Yield curve",
    "book_bonds": "Book of bonds",
    "book_mixed": "Book of every instrument",
    **{table: kind.title for table, kind in HISTORY_KINDS.items() if table in sample_files()},
    "liabilities_pension": "Liabilities",
    "sectors": "Sectors",
}

visit = current()
data = visit.data
show.title(
    "Data",
    "What every page works on. Nothing changes until you choose to use a file, and Undo takes that back.",
)


def in_use() -> None:
    stored = [*data.curves, *(key for key in data_loads.tables_in_use() if table_of(key) != "curves")]
    for key, (named, loaded) in zip(stored, data_loads.tables_in_use().items(), strict=True):
        name = data_loads.title(named)
        source, holds, _ = uploads.describe(loaded.value)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(f"**{escaped(name)}:** {escaped(holds)} :gray[· {escaped(source)}]", width="stretch")
            if not data.sample and st.button("Remove", key=controls.key("remove", key), type="tertiary"):
                visit.remove_table(key, f"Removed: {name}")
                show.rerun_with_message(f"{name} removed. Undo takes it back.")
    for note in filter(is_about_a_fault, data.market.provenance.notes if data.market else ()):
        st.warning(escaped(note), icon=":material/cloud_off:")
    if not data.curves:
        st.markdown(":orange-badge[To add] There is no yield curve yet. Click a market, or drop a file.")
    if data.books is None and "book" not in data.tables:
        st.markdown(":orange-badge[To add] There is no book yet. Drop one, fetch a fund, or type in Book.")


def load() -> None:
    with st.container(border=True, gap="xsmall"), show.errors_in_place():
        st.subheader("In use", anchor=False)
        in_use()
    data_sources.choices()
    with st.container(border=True), show.errors_in_place():
        st.subheader("Download one curve, or prices", anchor=False)
        downloading.single_tables()


def book() -> None:
    held = visit.book_to_change
    st.caption("Change cells, add rows at the foot, or select rows and delete them. You can paste too.")
    dated_books.note_date_of_edits()
    rows = editor.edit_book()
    with controls.row():
        applied = editor.pressed_once("Apply the changes", "check", disabled=bool(data.unread_tables))
        if held is not None:
            name = file_name("book.csv", held.simulated)
            show.download("Download the book in use", lambda: show.csv_bytes(book_table(held)), name)
    if applied:
        editor.apply(rows)


def market() -> None:
    st.caption(
        "A payment past a curve's last tenor needs a rule for its discount factor. Choose one for every "
        "curve, or type your own. By default cash flows keep the last zero rate, and other positions "
        "the last forward rate. Beside a table of liabilities, every position keeps the last zero rate."
    )
    chosen = data.settings.extrapolation
    st.selectbox(
        "Extrapolation",
        list(dict.fromkeys([*EXTRAPOLATIONS, *filter(None, [chosen])])),
        None,
        placeholder="The default",
        accept_new_options=True,
        width=380,
        **controls.setting("extrapolation", chosen),
    )
    rules = {name: str(curve.extrapolation or "the default") for name, curve in visit.market.curves.items()}
    show.table("Rule in force", pd.Series(rules, name="extrapolation").rename_axis("curve"))


def credit_rules() -> None:
    held = visit.book
    st.caption(
        "Each position's class, rating, sector and issuer come from its columns, identifiers and name. "
        "A rule overrides them for the positions that it matches, where `*` stands for any text."
    )
    typed = st.text_area(
        "Rules, as in a report config",
        rules_as_toml(data.settings.credit_rules),
        placeholder=EXAMPLE,
        height=160,
        max_chars=100_000,
        key=controls.key("credit rules", hash(data.settings.credit_rules)),
    )
    with show.errors_in_place():
        if st.button("Apply the rules", type="primary", icon=":material/check:"):
            rules = parse_credit_rules(typed, "The text")
            held.with_credit_rules(rules)  # refuses a rule that does not fit the book
            visit.configure(credit_rules=rules)
            show.rerun_with_message("The rules are in force.")
    prices = risk.price(held, visit.market)
    show.table("Classes in force", prices[["type", "class", "rating", "sector", "issuer", "spread"]])


def quality() -> None:
    found = run("quality", risk.check_data, visit.market)
    counts = found.findings["severity"].value_counts()
    show.headlines(
        show.Headline("Errors", f"{counts.get('error', 0):,}", "values that cannot be right"),
        show.Headline("Warnings", f"{counts.get('warning', 0):,}", "worth a look"),
        show.Headline("Notes", f"{counts.get('note', 0):,}", "for the record"),
    )
    prompts.ask_about_quotes(found.questions)
    if data.settings.answers:
        show.table("Your answers", pd.DataFrame([answer.to_dict() for answer in data.settings.answers]))
        st.button(
            "Ask again", on_click=lambda: visit.attempt(visit.configure, answers=()), icon=":material/undo:"
        )
    if len(found.findings):
        show.table("Findings", found.findings, rows=8)
    show.chart(found.plot(controls.pick("Table", found.tables.keys())))
    show.table("Tables", found.summary())


def templates() -> None:
    st.caption(
        "Layouts that load as they are, filled with simulated figures. Replace the rows with your own."
    )
    paths = {
        **{name: sample_files()[key] for key, name in TEMPLATES.items()},
        "Stress scenarios": risk.stress.example_file(),
    }
    with controls.row():
        for name, path in paths.items():
            show.download(name, path.read_bytes, path.name)
    show.table("A book of bonds", pd.read_csv(sample_files()["book_bonds"]).iloc[::4].reset_index(drop=True))


show.tabs(
    {
        "Load": load,
        "Book": book,
        "History": dated_books.view,
        "Market": market,
        "Credit rules": credit_rules,
        "Quality": quality,
        "Templates": templates,
    }
)
