"""The sections that describe the book and its market on the report's date."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from risk.core.errors import InputError
from risk.core.result import Result
from risk.exposure import price_profile
from risk.factors import credit_factors, curve_factors
from risk.factors.basis import WINDOW, factor_basis
from risk.factors.credit import spread_histories
from risk.hedging import hedge
from risk.market.labels import as_title
from risk.market.market import Market
from risk.market.quality_report import DataQuality
from risk.pricing import net_assets
from risk.report import charts
from risk.report.holdings import Holdings
from risk.report.layout import MOVE, SHARE, TAG, ReportTable, Section, flat, largest_in_order, stacked_by_tag
from risk.report.measures import Measures, with_names
from risk.report.volatility import vega_part
from risk.var import LongVaRResult

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_CLEAR_GAIN = 0.05  # of VaR


def risk_section(measures: Measures) -> Section:
    """VaR and ES by factor and by tag."""
    var = measures.var

    def shared(table: pd.DataFrame, label: str, total: float = var.var) -> pd.DataFrame:
        return flat(table, label, share=table["var"] / (total or float("nan")))

    by_factor = shared(var.headline_factors, "factor", var.headline_var)
    tables = {"by_factor": ReportTable("Contributions by factor", by_factor, total=("var", "es", "share"))}
    if groups := {tag: shared(var.by(tag), "group") for tag in measures.tags}:
        tables["by_tag"] = ReportTable("Contributions by group", _stacked(groups, "var"), 0)
    notes = [f"Standard errors: VaR {var.std_error:,.0f}, ES {var.es_std_error:,.0f}."] if var.paths else []
    if isinstance(var, LongVaRResult):
        notes.append(
            f"The book ages, and losses are after its carry of {var.carry:,.0f}. Without that, VaR is "
            f"{var.var_excluding_carry:,.0f}."
        )
    elif var.has_options:
        notes.append(
            f"The headline is the larger of VaR with the date held, {var.var:,.0f}, and VaR with the options "
            f"aged, {var.var_options_aged:,.0f}. Groups and positions add up to the first. VaR including all "
            f"carry and time decay is {var.var_including_carry:,.0f}."
        )
    return Section(tables, [var.plot, var.plot_contributions], notes)


def curve_section(measures: Measures, since: date) -> Section:
    """Each curve's quotes and their moves since a date, and the factors of the curves that the book is on."""
    market = measures.market
    move, curves = market.move(since, market.as_of), market.snapshot().curves
    held = [placed.curve.name for placed in measures.pricer.curves] or list(curves)
    quotes = pd.DataFrame(
        [
            (name, tenor, quote, move[label])
            for name in held
            for tenor, quote, label in zip(
                curves[name].tenors, curves[name].quotes, market.curve_drivers(name), strict=True
            )
        ],
        columns=["curve", "tenor", "yield", "move_bp"],
    )
    basis = factor_basis(market, [label for name in held for label in market.curve_drivers(name)])
    scores = basis.projection @ move[basis.drivers]
    steps = max(int((market.dates > pd.Timestamp(since)).sum()), 1)
    factors = flat(
        basis.volatility.rename("volatility_bp"),
        "factor",
        move_bp=scores,
        move_sd=scores / basis.volatility / steps**0.5,
    )
    tables = {
        "factors": ReportTable(f"Factor scores, and their moves since {since}", factors),
        "quotes": ReportTable(f"Yields, and their moves since {since}", quotes, 0),
    }
    drawn: list[Callable[[], Figure]] = [
        partial(draw, quotes, market.provenance) for draw in (charts.yields, charts.moves)
    ]
    notes = [f"Factors are fitted to the latest {min(WINDOW, len(market.dates) - 1):,} moves."]
    try:
        fitted = curve_factors(market.curves[held[0]], market.dates[-WINDOW - 1 :][0], market.as_of)
    except InputError as error:
        return Section(tables, drawn, [error.cause])
    shares = flat(fitted.explained.iloc[:5].rename("explained"), "component")
    tables["components"] = ReportTable(
        f"Components of the {held[0]} curve", shares, total=["explained"], bars="explained"
    )
    if len(curves) > 1:
        notes.append(f"The charts of loadings and cumulative moves are those of {held[0]}.")
    credit = _credit_factors(market)
    plots = [*drawn, fitted.plot, fitted.plot_scores, *credit.charts]
    return Section(tables | credit.tables, plots, [*notes, *credit.notes])


def _credit_factors(market: Market) -> Section:
    """The factors of the market's spreads, if it has several."""
    if len(spread_histories(market)) < 2:
        return Section({})
    try:
        fitted = credit_factors(market, market.dates[-WINDOW:][0])
    except InputError as error:
        return Section({}, notes=[error.cause])
    moves = fitted.moves.iloc[:, :3].stack().rename("move_bp").rename_axis(["series", "factor"]).reset_index()
    shares = flat(fitted.explained.iloc[:5], "factor")
    tables = {
        "credit_factors": ReportTable("Credit factors", shares, total=["explained"], bars="explained"),
        "credit_moves": ReportTable(
            "Spreads' moves for one standard deviation of each credit factor (bp)",
            moves,
            named={"index": "Series", **{name: as_title(name) for name in fitted.moves}},
            formats=dict.fromkeys(fitted.moves, MOVE),
            on_page=flat(fitted.moves.iloc[:, :3], "index"),
        ),
    }
    return Section(tables, [fitted.plot, fitted.plot_scores])


def exposure_section(measures: Measures) -> Section:
    """Sensitivities in total, by factor, by tenor and by tag."""
    exposure = measures.exposure
    totals = exposure.positions.sum().to_frame().T.rename(columns={"equity": "equity_1pc", "fx": "fx_1pc"})
    tables, drawn = {"totals": ReportTable("Totals", totals)}, []
    if measures.pricer.curves:
        factors = flat(exposure.factor.sum().rename("per_bp"), "factor", per_sd=exposure.factor_sd.sum())
        key_rate = flat(exposure.key_rate.sum().rename("dv01"), "tenor")
        tables["factors"] = ReportTable("Exposure to each factor's score", factors, bars="per_sd")
        tables["key_rate"] = ReportTable(
            "Key-rate DV01",
            key_rate,
            20,
            total=["dv01"],
            share=["dv01"],
            bars="dv01",
            on_page=largest_in_order(key_rate, "dv01", 20),
        )
        drawn = [exposure.plot, exposure.plot_ladder]
    if measures.pricer.has_models:
        profile = price_profile(measures.book, measures.market)
        tables["profile"] = ReportTable("Value against a shift of rates", flat(profile.table, "shift_bp"), 0)
        drawn.append(profile.plot)
    vega = vega_part(measures)
    tables, drawn = tables | vega.tables, [*drawn, *vega.charts]
    columns = ["value", "dv01", "cs01", "vega", "carry"]
    if groups := {tag: flat(exposure.by(tag)[columns], "group") for tag in measures.tags}:
        tables["by_tag"] = ReportTable(
            "Exposures by group", _stacked(groups, "dv01"), total=columns, share=["dv01"]
        )
    units = (
        "DV01 and CS01 are losses per +1 bp. Gamma is per bp squared, and vega per +1 bp of normal "
        "volatility. Carry and roll-down are over the horizon."
    )
    return Section(tables, drawn, [units, *vega.notes])


def stress_section(measures: Measures) -> Section:
    """P&L in each scenario, worst first."""
    stress = measures.stress
    table = flat(
        stress.pnl,
        "scenario",
        horizon=stress.plausibility["horizon"],
        distance=stress.plausibility["distance"],
        held_still=stress.held_still.reindex(stress.pnl.index, fill_value=""),
        period=stress.periods.reindex(stress.pnl.index, fill_value=""),
    )
    table = table.astype({"scenario": "str"}).sort_values("pnl", kind="stable")
    if measures.book.net_assets:
        table.insert(2, "of_net_assets", table["pnl"] / net_assets(measures.pricer))
    shown = ReportTable(
        "P&L by scenario, worst first", table, 20, formats={"of_net_assets": SHARE}, bars="pnl"
    )
    return Section({"scenarios": shown}, (), own_notes(stress, measures))


def hedge_section(measures: Measures) -> Section:
    """The hedge of least variance against any benchmark, and the risk that it would leave."""
    analysis = measures.analysis
    if not analysis.hedge:
        raise InputError("The config sets hedge to false.")
    labels = analysis.hedge_with and list(analysis.hedge_with)
    shared = analysis.model_dump(include={"confidence", "horizon", "seed"})
    found = hedge(measures.book, measures.market, labels or None, benchmark=measures.benchmark, **shared)
    if not len(found.trades):
        raise InputError("There is nothing to hedge: no trade lowers the risk with these instruments.")
    is_active = measures.benchmark is not None
    before = measures.var_of(found.at_risk) if is_active else measures.var
    both = {"before": before, "after": measures.var_of(found.left_at_risk)}
    effect = pd.DataFrame({k: {"VaR": v.var, "ES": v.es, "DV01": v.dv01} for k, v in both.items()})
    effect.loc["Trading cost"] = 0.0, found.cost
    tables = {
        "effect": ReportTable(
            f"{'Active risk' if is_active else 'Risk'} before and after", flat(effect, "measure")
        ),
        "tickets": ReportTable("Tickets", flat(found.tickets, "ticket"), total=("dv01", "cost")),
    }
    # `found.caution` costs two more VaR runs, so ask for it only if the gain is small or near the cost.
    gain = before.var - both["after"].var
    caution = found.caution if gain < max(_CLEAR_GAIN * before.var, 2 * found.cost) else None
    return Section(tables, [found.plot], [*filter(None, [caution]), *own_notes(found, measures)])


def quality_section(measures: Measures, quality: DataQuality) -> Section:
    """The span of each history, and what looks wrong in it."""
    findings = quality.findings[["severity", "table", "series", "first", "last", "detail"]]
    tables = {
        "histories": ReportTable("Histories", flat(quality.summary(), "table")),
        "findings": ReportTable("Findings, worst and latest first", findings, 10),
    }
    return Section(tables, (), own_notes(quality, measures))


def omission_section(measures: Measures) -> Section:
    """Positions and risks that the figures leave out, and what they assume."""
    var = measures.var
    amounts = {f"Not in VaR: {name}": amount for name, amount in var.not_in_figure.items()}
    if var.dv01_beyond_last_pillar:
        amounts["DV01 beyond the last pillar, where the curve is extrapolated"] = var.dv01_beyond_last_pillar
    amounts["Carry, roll-down and time decay over the horizon"] = var.carry
    notes = [
        f"Positions left out: {var.provenance.left_out or 'none'}.",
        str(var.provenance.coverage),
        *var.provenance.notes,
        "Scenarios move the market and hold the date and the positions. Default is not in VaR, and "
        "liquidity, funding and counterparty risk are not measured.",
    ]
    table = flat(pd.Series(amounts, name="amount"), "measure")
    return Section({"amounts": ReportTable("Not in VaR", table)}, (), notes)


def position_section(measures: Measures) -> Section:
    """Every position, by the size of its contribution to VaR."""
    pricer = measures.pricer
    labels = {"type": pricer.groups("type")}
    labels |= {TAG + tag: pricer.groups(tag) for tag in measures.tags if tag not in ("type", "id")}
    figures = measures.exposure.positions[["value", "dv01"]], measures.var.positions
    holdings = Holdings(measures)
    terms = {"notional": holdings.notional.mask(pricer.positions.is_cash), "maturity": holdings.maturity}
    table = pd.concat([pd.DataFrame(labels), *figures], axis=1).assign(**terms)
    table = table.sort_values("var", key=abs, ascending=False, kind="stable")
    named = with_names(flat(table, "id"), pricer.book)
    amounts = ["value", "dv01", "var", "es"]
    described = named.columns.drop([*amounts, "notional"]).tolist()
    shown = ReportTable(
        "Largest contributions to VaR first",
        named,
        25,
        total=amounts,
        share=["var"],
        bars="var",
        on_page=named[[*described, "notional", *amounts]],
    )
    return Section({"positions": shown})


def _stacked(groups: dict[str, pd.DataFrame], size: str) -> pd.DataFrame:
    ranked = {tag: table.sort_values(size, key=abs, ascending=False) for tag, table in groups.items()}
    return stacked_by_tag(ranked)


def own_notes(result: Result, measures: Measures) -> list[str]:
    """A result's notes, without those that the whole report shares."""
    return [note for note in result.provenance.notes if note not in measures.var.provenance.notes]
