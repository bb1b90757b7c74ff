"""Credit classes, and the risk factor that moves each of them in a market.

`CreditMarket.of(snapshot)` says which driver moves a class, a rating or a sector on that date, where its
moves come from, and at what level it stands. The figures and the vocabulary are in
`data/profiles/credit.toml`.
"""

from risk.market.credit.classes import CLASSES, GRADE_OF, RATINGS, CreditClass, OwnMoves
from risk.market.credit.sources import CreditDriver, CreditMarket

__all__ = ["CLASSES", "GRADE_OF", "RATINGS", "CreditClass", "CreditDriver", "CreditMarket", "OwnMoves"]
