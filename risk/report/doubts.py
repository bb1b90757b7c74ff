"""Handles doubtful quotes in a report.

An interactive analysis stops and asks whether such a quote is right. A scheduled report has nobody to ask, so
it gives its figures under both readings: with the quotes as given, and with them treated as slips, which are
errors in the data.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import pandas as pd

from risk.market.market import Market
from risk.market.quality.questions import Answer, DoubtfulQuotes, Question
from risk.report.advice import toml_line
from risk.report.layout import ReportTable, Section

Outcome = TypeVar("Outcome")

AS_GIVEN, AS_SLIPS = 0, 1
"""The two readings, as places in a question's `actions`."""

FIGURES = {"value": "Value", "var": "VaR", "es": "ES", "dv01": "DV01"}
"""What is given under both readings beside the limits, with its title."""


def under_reading(
    reading: int, market: Market, work: Callable[[Market], Outcome]
) -> tuple[Outcome, list[Question]]:
    """Run `work` on the market, answering each doubtful quote that it meets with one `reading`.

    Gives the result of `work` and the questions that were answered.
    """
    asked: list[Question] = []
    while True:
        try:
            return work(market), asked
        except DoubtfulQuotes as doubt:
            if set(doubt.questions) <= set(asked):
                raise
            asked += [question for question in doubt.questions if question not in asked]
            market = market.answering(_answers(doubt.questions, reading)).at(market.as_of)


def doubt_summary(
    questions: Sequence[Question], answered: Sequence[Answer], readings: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """The keys of report.json about open questions. `readings` has the figures "as_given" and "as_slips"."""
    both_breach = all(figures["status"] == "breach" for figures in readings.values())
    return {
        "status": "breach" if both_breach else "unchecked",
        "questions": [asdict(question) for question in questions],
        "readings": {
            name: readings[name] | {"config": _config_line([*answered, *_answers(questions, reading)])}
            for name, reading in (("as_given", AS_GIVEN), ("as_slips", AS_SLIPS))
        },
    }


def doubt_section(summary: dict[str, Any], limits: pd.DataFrame) -> Section:
    """The main figures and each limit under both readings."""
    given, slips = summary["readings"]["as_given"], summary["readings"]["as_slips"]
    rows = [(title, given[key], slips[key], float("nan")) for key, title in FIGURES.items()]
    rows += [
        (f"Limit on {row.name}, {row.scope}", row.value_as_given, row.value, row.limit)
        for row in limits.itertuples()
    ]
    table = pd.DataFrame(rows, columns=["measure", "as_given", "as_slips", "limit"])
    return Section({"readings": ReportTable("Figures under both readings", table, len(table))})


def as_answered(summary: dict[str, Any], market: Market) -> dict[str, Any]:
    """A stored run's summary, with its as-given figures if the user has since accepted its quotes."""
    actions = {(answer.series, str(answer.date)): answer.action for answer in market.answers}
    questions = summary.get("questions")
    if questions and all(actions.get((q["series"], q["date"])) == q["actions"][AS_GIVEN] for q in questions):
        return summary | {
            key: value for key, value in summary["readings"]["as_given"].items() if key != "config"
        }
    return summary


def _answers(questions: Sequence[Question], reading: int) -> list[Answer]:
    return [question.answer(question.actions[reading]) for question in questions]


def _config_line(answers: Sequence[Answer]) -> str:
    return toml_line("answers", [answer.to_dict() for answer in answers])
