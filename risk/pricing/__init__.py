"""Instruments, books and the one revaluation path."""

from risk.pricing.book import Book
from risk.pricing.compiling import BookPricer, pricer_for
from risk.pricing.grouping import Grouping
from risk.pricing.pricer import Pricer
from risk.pricing.prices import price, revalue
from risk.pricing.yields import bill_from_discount, price_from_yield

__all__ = [
    "Book",
    "BookPricer",
    "Grouping",
    "Pricer",
    "bill_from_discount",
    "price",
    "price_from_yield",
    "pricer_for",
    "revalue",
]
