"""Shows an error or a question to a visitor, with the buttons and boxes that resolve it."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from risk.config.var import METHODS
from risk.core.errors import InputError, Remedy
from risk.ingest.inputs import READING_OPTIONS
from risk.ingest.table_keys import TABLES
from risk.market.quality.questions import ACTIONS, Question
from risk.workbench.calls import RemedyButton, page_run
from risk.workbench.visit import current
from risk.workbench.wording import escaped, readable

_MOST_QUOTES, _MOST_BUTTONS, _LINES_IN_VIEW = 10, 3, 5
_SKIP = "Go on without them"
_READING_QUESTIONS = {
    "unit": "What unit are the figures in?",
    "written_in": "What unit are the figures in?",
    "dayfirst": "Does the day come before the month?",
    "decimal": "Which is the decimal mark?",
    "sheet": "Which sheet?",
    "duplicates": "Which of two rows for one date counts?",
    "scale": "What are notionals multiples of?",
    "columns": "What does that column hold?",
    "tenor_unit": "What unit are the tenors in?",
    "encoding": "How is the text encoded?",
    "quote": "Are these par yields or zero rates?",
    "model": "Are the volatilities normal or lognormal?",
    "compounding": "How are the rates compounded?",
}


_SETTINGS = {
    "as_of": "Value it on {}".format,
    "skip_unsupported": lambda _: _SKIP,
    "method": lambda method: f"Use {METHODS[method]}",
    "horizon": "Set the horizon to {} days".format,
    "window": "Look back over {:,} dates".format,
    "currency": "Report in {}".format,
    "extrapolation": "Extrapolate by {}".format,
}
"""The workspace's settings that can resolve an error, each with the label of its button."""


def show_error(error: InputError, *, settings: bool = True) -> None:
    """Show an error's cause with a button for each remedy, unless the page has shown it already.

    Pass `settings=False` for an error in a file that is not loaded yet. The workspace's settings do not apply
    to such a file, so no button offers to change them.
    """
    if error.cause in page_run().asked:
        st.info("These figures wait until the matter above is settled.", icon=":material/help:")
        return
    page_run().asked.add(error.cause)
    lines = readable(error.cause).splitlines()
    shown = len(lines) if len(lines) <= _LINES_IN_VIEW + 2 else _LINES_IN_VIEW
    st.error(escaped("\n".join(lines[:shown])), icon=":material/error:")
    if rest := lines[shown:]:
        st.expander(f"{len(rest)} more lines", type="compact").caption(escaped("\n".join(rest)))
    if error.remedies:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for remedy in error.remedies if settings else ():
                _remedy_buttons(remedy, f"remedy.{hash(error.cause)}.{remedy.option}")
            if any(remedy.option in TABLES for remedy in error.remedies):
                link_to_data("Add what is missing on the Data page")


def link_to_data(label: str) -> None:
    """Link to the Data page, unless it is the open one."""
    if page_run().page != "data":
        st.page_link("views/data.py", label=label, icon=":material/database:")


def _remedy_buttons(remedy: Remedy, key: str) -> None:
    """Buttons that set the option: on the page if it has a control for that, or else in the workspace."""
    visit, option, choices = current(), remedy.option, remedy.choices
    button = page_run().remedies.get(option)
    if button is None:
        is_already_set = option == "skip_unsupported" and visit.data.settings.skip_unsupported
        if (
            option not in _SETTINGS
            or is_already_set
            or (option == "method" and not set(choices) <= set(METHODS))
        ):
            return
        button = RemedyButton(_SETTINGS[option], lambda choice: visit.configure(**{option: choice}))
    for choice in choices[:_MOST_BUTTONS]:
        value = str(choice) if option == "as_of" else choice
        st.button(
            escaped(button.label(value)), f"{key}.{value}", on_click=visit.attempt, args=(button.apply, value)
        )
    if option == "currency" and not choices:
        st.text_input(
            "Reporting currency",
            max_chars=3,
            width=170,
            key=key,
            on_change=lambda: visit.attempt(button.apply, st.session_state[key].upper()),
        )


def ask_reading_option(error: InputError, key: str = "reading") -> tuple[str, Any] | None:
    """Show a control for each reader's option that would resolve an error, and return any choice made."""
    for place, remedy in enumerate(error.remedies):
        if remedy.option not in READING_OPTIONS:
            continue
        question = _READING_QUESTIONS.get(remedy.option, f"Which {remedy.option.replace('_', ' ')}?")
        look: dict[str, Any] = {"key": f"{key}.{hash(error.cause)}.{place}", "width": 380}
        if len(remedy.choices) == 1:
            label = _SKIP if remedy.option == "skip_unsupported" else _single_choice_label(remedy)
            if st.button(escaped(label), look["key"]):
                return remedy.option, remedy.choices[0]
        elif names := list(map(choice_name, remedy.choices)):
            chosen = st.selectbox(question, range(len(names)), None, names.__getitem__, **look)
            if chosen is not None:
                return remedy.option, remedy.choices[chosen]
        elif typed := st.text_input(question, max_chars=40, **look):
            return remedy.option, typed
    return None


def _single_choice_label(remedy: Remedy) -> str:
    """The label of the button for a remedy that suggests only one value."""
    (choice,) = remedy.choices
    if not isinstance(choice, dict):
        return f"Read it with {remedy.option.replace('_', ' ')}: {choice_name(choice)}"
    roles = (f"{label} as {'a mere label' if role == 'tag' else role}" for label, role in choice.items())
    return f"Read {', '.join(roles)}"


def choice_name(choice: object) -> str:
    """The value of a reader's option, in words."""
    if isinstance(choice, dict):
        return ", ".join(f"{label}: {role}" for label, role in choice.items())
    if isinstance(choice, bool):
        return "Yes" if choice else "No"
    return str(choice)


def ask_about_quotes(questions: Sequence[Question]) -> None:
    """Show each doubtful quote with a button for each answer, unless the page has shown it already."""
    asked = page_run().asked
    new = [question for question in questions if (question.series, question.date) not in asked]
    asked.update((question.series, question.date) for question in new)
    if not new:
        return
    with st.container(border=True, gap="small"):
        st.markdown("**:material/help: Doubtful quotes.** No figure uses one until you answer.")
        for question in new[:_MOST_QUOTES]:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(escaped(question.text), width="stretch")
                for action in question.actions:
                    _answer_button(action.capitalize(), action, [question])
        if len(new) > 1:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.caption(f"{min(len(new), _MOST_QUOTES)} of {len(new):,} are shown.", width="stretch")
                for action in ACTIONS:
                    if all(action in question.actions for question in new):
                        _answer_button(f"{action.capitalize()} all", action, new)


def _answer_button(label: str, action: str, questions: Sequence[Question]) -> None:
    st.button(
        label,
        key=f"answer.{label}.{questions[0].series}.{questions[0].date}",
        help=f"{ACTIONS[action].capitalize()}.",
        on_click=current().attempt,
        args=(current().answer, [question.answer(action) for question in questions]),
    )
