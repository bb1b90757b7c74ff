"""Eigenrisk: yield-curve and portfolio risk built on principal components.

Rates and coupons are in percent; shocks, spreads and normal volatilities in bp. VaR and ES are
positive losses. The public names are listed in `__init__.pyi` and load on first use.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
