"""The `risk check` command."""

from dataclasses import replace
from typing import Annotated

import typer

import risk
from risk.cli.advice import answer_flags, in_flags
from risk.cli.options import Json, shared_options
from risk.cli.output import progress_bar, say, show, show_json, table_text
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.quality.questions import DoubtfulQuotes

_MOST_LINES = 25


@shared_options
def command(
    context: typer.Context,
    inputs: Inputs,
    everything: Annotated[bool, typer.Option("--all", help="List every finding, including notes.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with code 2 on an error or an open question.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check the data for gaps and bad quotes, and check that the book can be priced."""
    from risk.funds.reconciliation import can_reconcile

    market, curves, series = None, {}, {}
    if inputs.sample_name or inputs.market:
        market = inputs.load_market()
        quality = risk.check_data(market)
    else:
        # The tables are checked one by one, since they may be too faulty to make a market.
        with progress_bar("Downloading") as progress:
            if inputs.curves or not any(getattr(inputs, table) for table in HISTORY_KINDS):
                curves = dict(inputs.load_curves(progress))
            series = {table: inputs.load_series(table, progress) for table in HISTORY_KINDS}
        quality = risk.check_data(curves or None, as_of=inputs.as_of, answers=inputs.answers, **series)
    notes = [
        f"{curve.source}: read as a {curve.kind} curve of {curve.quote} rates, "
        f"in {curve.currency or 'no stated currency'}."
        for curve in curves.values()
    ]
    book = inputs.load_book() if inputs.book or inputs.liabilities else None
    if book is not None:
        counts = f"{book.source}: {len(book.positions):,} positions read, {len(book.skipped):,} left out."
        notes += [counts, *book.notes]
    refusal, reconciled = None, None
    try:
        if curves:
            market = inputs.market_of(curves.get("", curves), **series)
            quality = replace(quality, questions=market.screened.questions)
        if book is not None and market is not None:
            priced = risk.pricing.pricer_for(book, market).provenance
            notes += filter(None, [priced.left_out and f"Left out: {priced.left_out}", *priced.notes])
            reconciled = risk.reconcile(book, market) if can_reconcile(book) else None
    except InputError as error:
        if book is not None:
            refusal = error
            why = f"{error.cause} {in_flags(error, context.command.params)}".strip()
            if isinstance(error, DoubtfulQuotes):  # the quotes are listed below
                why = "It rests on a doubtful quote."
            notes.append(f"The book cannot be priced as it stands. {why}")
    quality = replace(quality, provenance=quality.provenance.noting(notes))
    caution = reconciled.caution if reconciled else ""
    if as_json:
        own = {"reconciliation": reconciled.to_dict()} if reconciled else {}
        show_json(quality.to_dict() | own | {"ok": quality.ok and not refusal})
    else:
        if caution:
            say(f"Warning: {caution} `risk reconcile` lists the differences.\n")
        show(quality)
        if reconciled and len(reconciled.summary()):
            say(f"\nOur figures against the file's own, on {reconciled.as_of}")
            say(table_text(reconciled.summary()))
        lines = quality.lines() if everything else quality.lines(["error", "warning"])[:_MOST_LINES]
        if rest := len(quality.findings) - len(lines):
            lines.append(f"--all lists {rest:,} more.")
        if questions := quality.questions:
            lines += ["", "Open questions", *(each.text for each in questions), answer_flags(questions)]
        say("\n" + "\n".join(lines or [caution or "Nothing suspect was found."]))
    if strict and refusal:
        raise refusal
    if strict and quality.questions:
        raise DoubtfulQuotes(quality.questions)
    if strict and not quality.ok:
        raise InputError("The data holds values that cannot be right. Mend them at their source.")
