"""Products, books and the one revaluation path. Other packages import only from here."""

from risk.pricing import products  # noqa: F401  (importing them registers them)
from risk.pricing.active.histories import accepting_past, active_books, side_history
from risk.pricing.active.net_assets import net_assets
from risk.pricing.active.pricer import ActivePricer, ScaledPricer, active_book, active_pricer, benchmark_book
from risk.pricing.active.securities import security_numbers
from risk.pricing.ageing.book import AgedBook
from risk.pricing.basket_table import deliverables
from risk.pricing.behaviour import pnl_with_behaviour
from risk.pricing.book import Book, checked_net_assets, count_by_type
from risk.pricing.book_pricer import OLDEST_BOOK, VALUE_WEIGHT, BookPricer, pricer_for, resolved_for, revalue
from risk.pricing.columns import Column
from risk.pricing.comparable import Comparable
from risk.pricing.credit.distress import DISTRESSED_SPREAD
from risk.pricing.credit.ratings import read_rating
from risk.pricing.credit.vocabulary import RATINGS
from risk.pricing.drivers import CurveRows
from risk.pricing.engines.banking.indices import FIXED_RATE, months_in
from risk.pricing.engines.banking.schedule import Schedule, banking_schedule
from risk.pricing.filing import HELD_ON, OTHER_ASSETS, Filing
from risk.pricing.filings.cells import VALUE as FILED_VALUE
from risk.pricing.filings.faulty_rows import book_of_filing
from risk.pricing.filings.filed_values import filed_worth
from risk.pricing.futures.codes import contract_code, names_contract
from risk.pricing.futures.issuers import deliverable_currencies
from risk.pricing.history.blotter import Event, history_of_trades
from risk.pricing.history.history import BookHistory, book_on
from risk.pricing.history.matching import Matching, match_positions
from risk.pricing.history.trades import TRADE_COLUMNS
from risk.pricing.interest.book import InterestBook
from risk.pricing.interest.rates import MonthlyCurves
from risk.pricing.issuers import names_issuer
from risk.pricing.jump_to_default import default_losses
from risk.pricing.ledger.close import Close
from risk.pricing.ledger.payments import Carried, carry_over
from risk.pricing.ledger.reconcile import reconcile_books
from risk.pricing.mapping import ResolvedBook
from risk.pricing.market_values import with_values_in_step
from risk.pricing.netting import netted
from risk.pricing.parts import describe_part, group_tags, is_part, part_of
from risk.pricing.price_table import price
from risk.pricing.pricer import Pricer
from risk.pricing.product import Product, book_columns, book_types, register, registered_products
from risk.pricing.published import in_years_squared, published_columns
from risk.pricing.revaluation.grouping import Grouping
from risk.pricing.screening import NO_INDEX_RATIO, Screened, screen
from risk.pricing.yields import bill_from_discount, price_from_yield

__all__ = [
    "DISTRESSED_SPREAD",
    "FILED_VALUE",
    "FIXED_RATE",
    "HELD_ON",
    "NO_INDEX_RATIO",
    "OLDEST_BOOK",
    "OTHER_ASSETS",
    "RATINGS",
    "TRADE_COLUMNS",
    "VALUE_WEIGHT",
    "ActivePricer",
    "AgedBook",
    "Book",
    "BookHistory",
    "BookPricer",
    "Carried",
    "Close",
    "Column",
    "Comparable",
    "CurveRows",
    "Event",
    "Filing",
    "Grouping",
    "InterestBook",
    "Matching",
    "MonthlyCurves",
    "Pricer",
    "Product",
    "ResolvedBook",
    "ScaledPricer",
    "Schedule",
    "Screened",
    "accepting_past",
    "active_book",
    "active_books",
    "active_pricer",
    "banking_schedule",
    "benchmark_book",
    "bill_from_discount",
    "book_columns",
    "book_of_filing",
    "book_on",
    "book_types",
    "carry_over",
    "checked_net_assets",
    "contract_code",
    "count_by_type",
    "default_losses",
    "deliverable_currencies",
    "deliverables",
    "describe_part",
    "filed_worth",
    "group_tags",
    "history_of_trades",
    "in_years_squared",
    "is_part",
    "match_positions",
    "months_in",
    "names_contract",
    "names_issuer",
    "net_assets",
    "netted",
    "part_of",
    "pnl_with_behaviour",
    "price",
    "price_from_yield",
    "pricer_for",
    "published_columns",
    "read_rating",
    "reconcile_books",
    "register",
    "registered_products",
    "resolved_for",
    "revalue",
    "screen",
    "security_numbers",
    "side_history",
    "with_values_in_step",
]
