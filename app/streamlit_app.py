"""The workbench's entry script. Start it with `risk app`."""

from pathlib import Path

import streamlit as st

from risk.workbench import shell
from risk.workbench.navigation import (
    Page,
    has_assets,
    has_benchmark,
    has_book,
    has_credit,
    has_curve,
    has_own_figures,
    is_bank,
    is_pension_fund,
)

HERE = Path(__file__).parent
MENU = {
    "": [Page("overview", "Overview", "dashboard")],
    "Book": [
        Page("positions", "Positions", "table_rows", has_book),
        Page("exposures", "Exposures", "bar_chart", has_book),
        Page("credit", "Credit", "corporate_fare", has_credit),
        Page("pnl", "P&L", "waterfall_chart", has_book),
        Page("benchmark", "Benchmark", "compare_arrows", has_book),
        Page("attribution", "Attribution", "leaderboard", has_benchmark),
        Page("reconcile", "Reconcile", "rule", has_own_figures, scope="whole"),
    ],
    "Risk": [
        Page("var", "VaR", "area_chart", has_book),
        Page("stress", "Stress", "bolt", has_book),
        Page("backtest", "Backtest", "fact_check", has_book),
        Page("bank", "Bank", "account_balance", is_bank, scope="whole"),
        Page("pension", "Pension", "elderly", is_pension_fund, scope="whole"),
        Page("report", "Report", "description", has_book, scope="whole"),
    ],
    "Market": [
        Page("curve", "Curve", "show_chart", has_curve, scope="market"),
        Page("factors", "Factors", "stacked_line_chart", has_curve),
        Page("term_structure", "Term structure", "ssid_chart", has_curve, scope="market"),
        Page("paths", "Simulated curves", "timeline", has_curve, scope="market"),
    ],
    "Trades": [
        Page("hedge", "Hedge", "shield", has_book),
        Page("tracking_trades", "Tracking trades", "swap_horiz", has_benchmark, scope="whole"),
        Page("relative_value", "Relative value", "balance", has_curve),
        Page("portfolios", "Principal portfolios", "donut_small", has_assets, scope="market"),
    ],
    "Setup": [
        Page("start", "Start", "rocket_launch", lambda visit: False, scope="market"),
        Page("data", "Data", "database", scope="whole"),
        Page("workspace", "Workspace", "folder_open", scope="whole"),
    ],
}

st.set_page_config(page_icon=HERE / "icon.svg", layout="wide", initial_sidebar_state=250)
st.logo(str(HERE / "logo.svg"), icon_image=str(HERE / "icon.svg"))
st.html(HERE / "style.css")
shell.draw(MENU)
