"""What a reader must know before any figure: unread files, positions left out, and suspect data."""

import streamlit as st

from risk.core.errors import InputError
from risk.core.provenance import Coverage
from risk.funds.reconciliation import reconciliation_caution
from risk.market.quality.questions import DoubtfulQuotes
from risk.market.quality_report import recent_warnings
from risk.pricing import pricer_for
from risk.workbench import filtering, prompts, show
from risk.workbench.calls import page_run
from risk.workbench.visit import Visit
from risk.workbench.wording import escaped, readable

_CAUTION = ":material/warning:"


def ask_about_files(visit: Visit) -> None:
    """Put the readers' questions about a workspace's files. Its other tables stay loaded meanwhile."""
    for key, loaded in visit.data.tables.items():
        if loaded.error:
            prompts.show_error(loaded.error, settings=False)
            if chosen := prompts.ask_reading_option(loaded.error, f"{key}.{visit.load_count}"):
                visit.read_again(key, *chosen)
                show.rerun_with_message("The file is read again.")


def about_data(visit: Visit, scope: str) -> None:
    """Warn of positions that are left out, a book of another date, and suspect quotes."""
    if visit.data.market_error:
        raise visit.data.market_error
    if visit.data.market is None or (book := visit.loaded_book) is None:
        return
    market = visit.market
    try:
        pricer = pricer_for(book, market)
        shown = pricer_for(filtering.shown(book), market).provenance
        left_out, coverage = shown.left_out, shown.coverage
    except DoubtfulQuotes as doubt:
        prompts.ask_about_quotes(doubt.questions)
        return
    except InputError as error:
        prompts.show_error(error)
        return
    lines = []
    if caution := reconciliation_caution(book, market):
        lines.append(f"{caution} The Reconcile page lists the differences.")
    if coverage and scope != "market":
        _show_coverage(coverage, left_out)
    if book.as_of and book.as_of != market.as_of:
        lines.append(f"The book is dated {book.as_of}, but the market is as of {market.as_of}.")
    drivers = tuple(pricer.drivers)
    lines += market.memo(("cautions", drivers), lambda: recent_warnings(market, drivers))[:2]
    if lines:
        st.warning(escaped(readable("\n".join(lines))), icon=_CAUTION)


def _show_coverage(coverage: Coverage, left_out: str) -> None:
    if coverage.is_whole:
        page_run().notes.append(str(coverage))
        return
    details = [f"Left out of every figure: {left_out}."] if left_out else []
    with st.container(key="coverage"), st.expander(_coverage_line(coverage), icon=_CAUTION, type="compact"):
        st.warning(escaped(readable("\n".join([*details, str(coverage)]))))


def _coverage_line(coverage: Coverage) -> str:
    """What is not priced exactly, in one line."""
    shares, count, parts = coverage.shares, coverage.left_out, []
    if count:
        size = f"{'at least ' if coverage.unvalued else ''}{shares['not_priced']:.1%} of gross value"
        positions = "1 position is" if count == 1 else f"{count:,} positions are"
        parts.append(
            f"{positions} left out of every figure" + (f" ({size})." if coverage.not_priced else ".")
        )
    if coverage.proxy:
        parts.append(f"{shares['proxy']:.1%} of gross value is priced by proxy.")
    return " ".join(parts)
