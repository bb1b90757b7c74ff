"""A finished report: what it says in figures and sentences, and its three forms."""

import json
from dataclasses import dataclass
from datetime import date
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from risk.config.var import METHODS
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.exposure import LINE_TITLES
from risk.ingest.downloads.market_names import is_about_a_fault
from risk.report.contents import TITLES
from risk.report.doubts import FIGURES
from risk.report.fund import fund_lines, fund_tables
from risk.report.layout import ReportTable, Section, amount_style, flat
from risk.report.limits import LimitUse
from risk.report.pnl import PERIODS
from risk.var import VaRResult

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_ASKED, _MOST_CAUSES = 10, 6


def _counted(left_out: str) -> str:
    """The start of a description of what is left out, which counts the positions by kind."""
    return left_out.partition(": ")[0]


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """One day's risk, limits and checks.

    Attributes
    ----------
    headline, sections, record : dict
        The top-level values of report.json, its sections, and what it was made from. If the headline has
        "questions", every figure takes those quotes as slips, and its "readings" give both ways.
    limits : LimitUse
        The use of each limit.
    value_at_risk : VaRResult
        The result behind `var` and `es`.
    provenance : Provenance
        The date, currency and sources.
    folder : Path or None
        Its stored run, once it is written.
    undelivered : tuple of str
        Which deliveries failed, and why.
    not_copied : str or None
        Why the copies at the top of the report folder could not be replaced.
    """

    headline: dict[str, Any]
    sections: dict[str, Section]
    record: dict[str, Any]
    limits: LimitUse
    value_at_risk: VaRResult
    provenance: Provenance
    folder: Path | None = None
    undelivered: tuple[str, ...] = ()
    not_copied: str | None = None

    @property
    def var(self) -> float:
        """The headline value at risk, as a positive loss in the reporting currency."""
        return self.value_at_risk.headline_var

    @property
    def es(self) -> float:
        """The headline expected shortfall, as a positive loss in the reporting currency."""
        return self.value_at_risk.headline_es

    @property
    def status(self) -> str:
        """The worst status of any limit: "breach", "unchecked", "warning" or "ok".

        While a quote is in doubt it is "breach" if both readings breach a limit, and otherwise "unchecked".
        """
        return str(self.headline["status"])

    @property
    def measure(self) -> str:
        """Such as "1-day 99%, Monte Carlo"."""
        return f"{self.value_at_risk.settings.label}, {METHODS[self.value_at_risk.method]}"

    def amount(self, figure: float, sign: str = "") -> str:
        """An amount as text, to a precision that suits the book.

        Parameters
        ----------
        figure : float
            In the reporting currency.
        sign : str
            "+" to mark a rise.

        Returns
        -------
        str
            Such as "+15,800".
        """
        text = format(figure, sign + amount_style(self.es).text)
        return text if text.strip("+0.") else text.lstrip("+")

    def cautions(self, brief: bool = False) -> list[str]:
        """What a reader should know before any figure: simulated, old or doubtful data, and omissions.

        Parameters
        ----------
        brief : bool
            Only count what is left out, for a page that gives the share priced elsewhere.

        Returns
        -------
        list of str
            Sentences.
        """
        head = self.headline
        made = date.fromisoformat(head["generated"][:10])
        found = ["Simulated data: no figure describes a real market."] if head["simulated"] else []
        if head["differences"]:
            found.append(head["differences"])
        if head["stale"]:
            found.append(f"Not current. {' '.join(head['stale'])}")
        if head["backfilled"]:
            found.append(f"Backfilled on {made}: these figures were not published on {self.as_of}.")
        if head["left_out"]:
            left_out = _counted(head["left_out"]) if brief else head["left_out"]
            found.append(f"Left out of every figure and limit: {left_out}.")
        if (coverage := self.provenance.coverage) and not coverage.is_whole and not brief:
            found.append(str(coverage))
        if fund := head["fund"]:
            found += filter(None, [fund["missing"]])
            if fund["benchmark"] and fund["benchmark"]["left_out"]:
                found.append(f"Left out of the benchmark: {_counted(fund['benchmark']['left_out'])}.")
        if down := [note for note in self.provenance.notes if is_about_a_fault(note)]:
            found.append(" ".join(down))
        if warnings := head["data_warnings"]:
            found.append(f"{warnings[0]} See Data quality for more." if warnings[1:] else warnings[0])
        return found

    def questions(self) -> list[str]:
        """A sentence for each quote in doubt, after one that says how the report reads them."""
        asked = [question["text"] for question in self.headline["questions"]]
        if not asked:
            return []
        opening = "Doubtful quotes need an answer. Figures that do not say otherwise take them as slips."
        rest = [f"report.json has {len(asked) - _MOST_ASKED:,} more."] if asked[_MOST_ASKED:] else []
        return [opening, *asked[:_MOST_ASKED], *rest]

    def answers(self) -> list[tuple[str, str]]:
        """For each reading of the doubtful quotes, an instruction and the line that settles them so."""
        readings = self.headline["readings"]
        if not readings:
            return []
        where = "under [data] in the config, in place of any answers there"
        return [
            (f"If they are right as given, put this {where}:", readings["as_given"]["config"]),
            ("If they are slips, correct the data, or put this there:", readings["as_slips"]["config"]),
        ]

    def _readings(self) -> list[str]:
        if "questions" not in self.sections:
            return []
        lines = []
        for row in self.sections["questions"].tables["readings"].records():
            given, slips = (
                "not known" if row[key] is None else self.amount(row[key]) for key in ("as_given", "as_slips")
            )
            limit = f", of {self.amount(row['limit'])}" if row["limit"] else ""
            lines.append(f"{row['measure']}: {given} as given, {slips} as slips{limit}.")
        return lines

    @property
    def var_exceeded(self) -> bool:
        """Whether the hypothetical or the actual loss exceeded an earlier VaR that this report checked."""
        return any(found["exceeded"] or found["actual_exceeded"] for found in self.headline["outcomes"])

    def checks(self) -> list[str]:
        """A sentence or two for each earlier VaR that this report checked against the P&L that followed."""
        return [self._check(found) for found in self.headline["outcomes"]]

    def _check(self, found: dict[str, Any]) -> str:
        def made(pnl: float) -> str:
            return f"{'lost' if pnl < 0 else 'gained'} {self.amount(abs(pnl))}"

        name = f"The VaR of {found['as_of']}" + ("" if found["published"] else " (worked out today)")
        whose = "that run's" if found["published"] else "that day's"
        moved = (
            None
            if found["missing"]
            else f"{whose} positions {made(found['pnl'])} on the move to {found['until']}"
        )
        if found["actual_exceeded"]:
            var = found["headline_var"]
            times = f", {-found['actual'] / var:.1f} times VaR" if var > 0 else ""
            which = "actual and hypothetical" if found["exceeded"] else "actual"
            rest = f"Without trades and marks, {moved}." if moved else found["missing"]
            return (
                f"{name}, {self.amount(var)}, was exceeded on {which} P&L: the book {made(found['actual'])}"
                f"{times}. {rest}"
            )
        actual = (
            "" if found["actual"] is None else f" With trades and marks, the book {made(found['actual'])}."
        )
        if not moved:
            return f"{name} could not be checked. {found['missing']}{actual}"
        verdict = "was exceeded" if found["exceeded"] else "held"
        return f"{name}, {self.amount(found['var'])}, {verdict}: {moved}.{actual}"

    def pnl_causes(self) -> list[dict[str, Any]]:
        """The largest lines of the day's P&L, each with its "line" and "pnl", and then the rest together."""
        lines = (self.headline["pnl"] or {}).get("lines", {})
        ranked = sorted(
            (line for line in lines if abs(lines[line]) >= 0.005), key=lambda line: -abs(lines[line])
        )
        shown = ranked if len(ranked) <= _MOST_CAUSES else ranked[: _MOST_CAUSES - 1]
        causes = [{"line": LINE_TITLES[line], "pnl": lines[line]} for line in shown]
        rest = ranked[len(shown) :]
        return causes + ([{"line": "Other lines", "pnl": sum(lines[line] for line in rest)}] if rest else [])

    def pnl_lines(self) -> list[str]:
        """Sentences on the P&L of the day, its largest lines, the month and the year, and what they cover."""
        if not (pnl := self.headline["pnl"]):
            return []
        kind = "hypothetical" if pnl["actual"] is None else "actual"
        causes = ", ".join(f"{cause['line']} {self.amount(cause['pnl'], '+')}" for cause in self.pnl_causes())
        day = f"{kind.capitalize()} P&L {self.amount(pnl[kind], '+')} {self.currency} since {pnl['since']}"
        to_date = [
            f"{title} {self.amount(pnl[name]['actual'], '+')}" for name, title in PERIODS.items() if pnl[name]
        ]
        return [*filter(None, [f"{day} ({causes})" if causes else day, ". ".join(to_date)]), *pnl["notes"]]

    def lines(self, with_answers: bool = True) -> list[str]:
        """The report in a few lines of plain text, as for a log or a mail.

        Parameters
        ----------
        with_answers : bool
            Include the lines of a config that would settle any doubtful quotes.

        Returns
        -------
        list of str
            The first is the title, date and measure.
        """
        previous = self.headline["previous"]
        figures = [
            f"{name} {self.amount(now)} {self.currency}"
            + (f" ({self.amount(now - previous[key], '+')} since {previous['as_of']})" if previous else "")
            for name, key, now in (("VaR", "var", self.var), ("ES", "es", self.es))
        ]
        head = f"{self.headline['title']}, as of {self.as_of} ({self.measure})"
        doubts = [*self.questions(), *self._readings(), *(chain(*self.answers()) if with_answers else ())]
        limits = [
            self.limits.verdict,
            *self.limits.lines(),
            *self.headline["lasting_breaches"],
            *self.limits.gaps,
        ]
        fund = fund_lines(self.headline["fund"], self.headline["currency"])
        notes = [*self.headline["earlier_runs"], *filter(None, [self.not_copied])]
        return [
            head,
            *doubts,
            *self.cautions(),
            *fund,
            *figures,
            *self.pnl_lines(),
            *self.checks(),
            *limits,
            *notes,
        ]

    def summary(self) -> pd.DataFrame:
        """VaR, ES, value and DV01: under both readings while a quote is in doubt."""
        figures = self.headline["readings"] or {self.measure: self.headline}
        return pd.DataFrame(figures).loc[["var", "es", "value", "dv01"]].rename(FIGURES).astype(float)

    def plot(self) -> "Figure":
        """Limit use, or VaR by factor if no limit is set."""
        return self.limits.plot() if len(self.limits.table) else self.value_at_risk.plot_contributions()

    def titled_sections(self) -> list[tuple[str, str, Section]]:
        """Each section's key, title and content, with the record as the last."""
        analysis = self.record["settings"]["analysis"] | {"paths": self.headline["paths"]}
        stated = {"generated": self.headline["generated"], **analysis, **self.record["versions"]}
        rows = [
            (key, ", ".join(value) if isinstance(value, list) else str(value))
            for key, value in stated.items()
            if value is not None
        ]
        inputs, settings = pd.DataFrame(self.record["inputs"]), pd.DataFrame(rows, columns=["key", "setting"])
        in_words = inputs.assign(input=inputs["input"].str.replace("[_:]", " ", regex=True))
        tables = {
            "inputs": ReportTable("Inputs", inputs, on_page=in_words),
            "settings": ReportTable("Settings and versions", settings),
        }
        return [
            (key, TITLES[key], part) for key, part in (self.sections | {"record": Section(tables)}).items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json."""
        sections = {key: section.to_dict() for key, section in self.sections.items()}
        return {
            **self.headline,
            "version": self.record["versions"]["eigenrisk"],
            **self.record,
            "sections": sections,
        }

    def to_json(self) -> bytes:
        """report.json: strict JSON, in which a missing figure is null."""
        return json.dumps(self.to_dict(), indent=1, allow_nan=False).encode()

    def to_html(self) -> bytes:
        """report.html: one page that needs no network."""
        from risk.report.page import render_page

        return render_page(self.titled_sections(), report=self, head=self.headline, amount=self.amount)

    def to_xlsx(self) -> bytes:
        """report.xlsx: a sheet for each section, with unrounded numbers."""
        from risk.report.workbook import render_workbook

        caption = f"{self.headline['title']}, as of {self.as_of}. Amounts in {self.currency}."
        if self.provenance.simulated:
            caption += " Simulated data."
        sheets = {title: section for _, title, section in self.titled_sections()}
        figures = ReportTable(self.measure, flat(self.summary().iloc[:, 0].rename("amount"), "measure"))
        first = sheets.pop(TITLES["questions"], Section({"figures": figures}))
        tables = first.tables | fund_tables(self.headline["fund"])
        return render_workbook({"Summary": Section(tables, notes=self.lines()[1:]), **sheets}, caption)
