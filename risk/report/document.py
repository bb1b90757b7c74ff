"""A finished report, and its three forms."""

import json
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.report.layout import Section, Table, amount_style
from risk.report.limits import LimitUse
from risk.var import METHODS, VaRResult

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TITLES = {
    "limits": "Limits",
    "risk": "VaR and ES",
    "change": "Why VaR changed",
    "trend": "Trend",
    "curves": "Curves and factors",
    "exposures": "Exposures",
    "stress": "Stress tests",
    "pnl": "P&L explain",
    "backtest": "Backtest",
    "hedge": "Suggested hedge",
    "positions": "Positions",
    "quality": "Data quality",
    "omissions": "Not in the figures",
    "record": "Record",
}
"""Each section's title, by key."""


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """`headline` holds the top-level values of report.json, and `record` what it was made from.

    Once written, `folder` is its stored run, and `undelivered` says which deliveries failed and why.
    """

    headline: dict[str, Any]
    sections: dict[str, Section]
    record: dict[str, Any]
    limits: LimitUse
    value_at_risk: VaRResult
    provenance: Provenance
    folder: Path | None = None
    undelivered: tuple[str, ...] = ()

    @property
    def var(self) -> float:
        """Value at risk, as a positive loss in the reporting currency."""
        return self.value_at_risk.var

    @property
    def es(self) -> float:
        """Expected shortfall, as a positive loss in the reporting currency."""
        return self.value_at_risk.es

    @property
    def status(self) -> str:
        """The worst status of any limit: "breach", "unchecked", "warning" or "ok"."""
        return self.limits.status

    @property
    def measure(self) -> str:
        """Such as "1-day 99%, Monte Carlo"."""
        return f"{self.value_at_risk.settings.label}, {METHODS[self.value_at_risk.method]}"

    def amount(self, figure: float, sign: str = "") -> str:
        """An amount as text, to a precision that suits the book. `sign` is "+" to mark a rise."""
        text = format(figure, sign + amount_style(self.es).text)
        return text if text.strip("+0.") else text.lstrip("+")

    def cautions(self) -> list[str]:
        """To know before any figure: simulated, old or doubtful data, and what is left out."""
        head = self.headline
        made = date.fromisoformat(head["generated"][:10])
        found = ["Simulated data: no figure describes a real market."] * head["simulated"]
        if head["stale"]:
            found.append(f"Not current. {' '.join(head['stale'])}")
        if head["backfilled"]:
            found.append(f"Backfilled on {made}: these figures were not published on {self.as_of}.")
        if head["left_out"]:
            found.append(f"Left out of every figure and limit: {head['left_out']}.")
        if warnings := head["data_warnings"]:
            found.append(warnings[0] + " See Data quality for more." * (len(warnings) > 1))
        return found

    def checks(self) -> list[str]:
        """A sentence for each earlier VaR that this report checked against the move that followed."""
        return [
            f"The VaR of {found['as_of']} could not be checked. {found['missing']}"
            if found["missing"]
            else f"The VaR of {found['as_of']}, {self.amount(found['var'])}, "
            f"{'was exceeded' if found['exceeded'] else 'held'}: that run's positions "
            f"{'lost' if found['pnl'] < 0 else 'gained'} {self.amount(abs(found['pnl']))} "
            f"on the move to {found['until']}."
            for found in self.headline["outcomes"]
        ]

    def lines(self) -> list[str]:
        """The report in a few lines of plain text, as for a log or a mail."""
        previous = self.headline["previous"]
        figures = [
            f"{name} {self.amount(now)} {self.currency}"
            + (f" ({self.amount(now - previous[key], '+')} since {previous['as_of']})" if previous else "")
            for name, key, now in (("VaR", "var", self.var), ("ES", "es", self.es))
        ]
        head = f"{self.headline['title']}, as of {self.as_of} ({self.measure})"
        return [head, *self.cautions(), *figures, *self.checks(), self.limits.verdict, *self.limits.lines()]

    def summary(self) -> pd.DataFrame:
        """VaR, ES, value and DV01."""
        names = {"var": "VaR", "es": "ES", "value": "Value", "dv01": "DV01"}
        return pd.Series({title: self.headline[key] for key, title in names.items()}).to_frame(self.measure)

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
        tables = {
            "inputs": Table("Inputs", pd.DataFrame(self.record["inputs"])),
            "settings": Table("Settings and versions", pd.DataFrame(rows, columns=["key", "setting"])),
        }
        return [
            (key, TITLES[key], part) for key, part in (self.sections | {"record": Section(tables)}).items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json."""
        sections = {key: section.to_dict() for key, section in self.sections.items()}
        return {**self.headline, "version": self.record["versions"]["eigenrisk"], **self.record} | {
            "sections": sections
        }

    def to_json(self) -> bytes:
        """report.json: strict JSON, in which a missing figure is null."""
        return json.dumps(self.to_dict(), indent=1, allow_nan=False).encode()

    def to_html(self) -> bytes:
        """report.html: one page that needs no network."""
        from risk.report.page import render_page

        return render_page(self).encode(errors="replace")

    def to_xlsx(self) -> bytes:
        """report.xlsx: a sheet for each section, with unrounded numbers."""
        from risk.report.workbook import render_workbook

        return render_workbook(self)
