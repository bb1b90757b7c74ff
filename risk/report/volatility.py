"""What a report shows of rate volatility, for a book that has any."""

from risk.core.errors import InputError
from risk.factors import vol_factors, vol_surface
from risk.factors.basis import WINDOW
from risk.factors.surface import quoted_currencies
from risk.factors.volatility import surface_histories
from risk.report.layout import ReportTable, Section, flat
from risk.report.measures import Measures


def vega_part(measures: Measures) -> Section:
    """Vega by bucket, the quoted surfaces that it lies on, and the factors of the first one's history."""
    exposure, market = measures.exposure, measures.market
    if not exposure.vega.columns.size:
        return Section({})
    vega = exposure.vega_grid.stack().rename("vega").reset_index()
    vega = vega[vega["vega"] != 0].sort_values("vega", key=abs, ascending=False, kind="stable")
    tables = {"vega": ReportTable("Vega by bucket, largest first", vega, 15, total=["vega"], share=["vega"])}
    drawn = [exposure.plot_vega]
    notes = []
    held = [currency for currency in quoted_currencies(market) if currency in set(vega["currency"])]
    try:
        for surface in (vol_surface(market, currency) for currency in held):
            drawn += [surface.plot] if surface.volatilities.swaptions(surface.curve.currency) else []
            drawn += [surface.plot_smile] if surface.has_smile else []
            drawn += [surface.plot_caplets] if len(surface.caplets) else []
        if currency := next((each for each in held if each in surface_histories(market)), None):
            fitted = vol_factors(market, market.dates[-WINDOW:][0], currency=currency)
            shares = flat(fitted.explained.iloc[:5].rename("explained"), "factor")
            tables["vol_factors"] = ReportTable(
                f"Factors of the {currency} surface", shares, total=["explained"], bars="explained"
            )
            drawn.append(fitted.plot)
    except InputError as error:
        notes.append(error.cause)
    return Section(tables, drawn, notes)
