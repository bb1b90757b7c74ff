"""A small file in each layout of the market's histories."""

GRID = """USD swaption normal vols as of 2024-03-19
Expiry,2Y,5Y,10Y
1M,112.5,101.2,93.1
1Y,131.2,117.8,105.4
5Y,104.6,99.3,92.7
"""
LONG_VOLS = """date,currency,expiry,tenor,offset,vol
2024-03-18,USD,1Y,10Y,-50,103.1
2024-03-18,USD,1Y,10Y,0,105.2
2024-03-18,USD,1Y,10Y,50,110.3
2024-03-19,USD,1Y,10Y,-50,102.4
2024-03-19,USD,1Y,10Y,0,104.5
2024-03-19,USD,1Y,10Y,50,109.6
"""
KEYS = """20240319,SWAPTION/RATE_SLNVOL/EUR/1Y/10Y/ATM,0.15
20240319,SWAPTION/RATE_SLNVOL/EUR/1Y/10Y/Smile/-0.01,0.02
20240319,SWAPTION/SHIFT/EUR/10Y,0.03
20240319,CAPFLOOR/RATE_NVOL/EUR/5Y/6M/0/0/0.025,0.0090
"""
VOLS = {
    "grid": GRID,
    "long": LONG_VOLS,
    "keys": KEYS,
    "pairs": "Swaption,Vol\n1Mx2Y,112.5\n1Mx10Y,93.1\n1Yx2Y,131.2\n1Yx10Y,105.4\n",
    "history": "Date,1Mx2Y,1Yx10Y,MOVE\n2024-03-18,112.5,105.4,98.5\n2024-03-19,113.1,106.2,99.7\n",
    "stacked": "ATM\n,2Y,10Y\n1Y,120.5,105.5\n\nATM -50bp\n,2Y,10Y\n1Y,118.5,103.5\n",
    "smile": "expiry,tenor,-50,ATM,+50\n1Y,10Y,103.1,105.2,110.3\n5Y,10Y,91.4,92.7,95.6\n",
    "caps": "Cap maturity,2%,3%,4%\n1Y,95.5,90.1,92.3\n2Y,105.2,101.4,103.8\n5Y,110.7,106.3,108.9\n",
    "black": "Lognormal vols shift 3%\nExpiry,2Y,10Y\n1M,16.5,14.2\n1Y,18.1,15.3\n",
    "sabr": "expiry,tenor,alpha,beta,rho,nu\n1Y,10Y,0.052,0.5,-0.12,0.45\n5Y,10Y,0.046,0.5,-0.08,0.31\n",
}

CPI_BY_YEAR = """Series Id:,CUUR0000SA0
Not Seasonally Adjusted

Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,HALF1
2023,,,,,,,,,,307.671,307.051,306.746,302.408
2024,308.417,310.326,312.332,,,,,,,,,,
"""
CPI_BY_PERIOD = """Series ID,Year,Period,Value
CUUR0000SA0,2023,M11,307.051
CUUR0000SA0,2023,M12,306.746
CUUR0000SA0,2023,M13,304.702
CUUR0000SA0,2024,M01,308.417
"""
CPI = {
    "by year": CPI_BY_YEAR,
    "by period": CPI_BY_PERIOD,
    "by date": "observation_date,CPIAUCNS\n2023-11-01,307.051\n2023-12-01,306.746\n2024-01-01,308.417\n",
    "daily": "date,refCpi\n2024-03-14,307.44674\n2024-03-15,307.50065\n2024-03-16,307.55455\n",
}

EVENTS = {
    "plain": "date,kind\n2027-01-20,UK CPI\n2027-02-17,UK CPI\n2028-01-26,FOMC\n",
    "timed": (
        "Date,Event,Time,Zone,Cancelled\n2027-01-20,UK CPI,07:00,London,no\n"
        "2027-02-17,UK CPI,07:00,Europe/London,no\n2027-01-27,FOMC,14:00,ET,yes\n"
    ),
}

EIOPA = """,Main menu,Euro,United Kingdom
,,EUR_30_06_2026_SWP_LLP_20_EXT_40_UFR_3.30,UK_30_06_2026_OIS_LLP_50_EXT_40_UFR_3.30
,Coupon_freq,1,1
,LLP,20,50
,UFR,3.3,3.3
,VA,,
,1,0.02501,0.04001
,2,0.02602,0.04102
,3,0.02703,0.04203
,4,0.02804,0.04304
"""

SPREADS = {
    "bp": "date,IG,HY\n2024-03-15,93.5,316.2\n2024-03-18,92.1,310.4\n2024-03-19,91.7,312.8\n",
    "percent": "observation_date,BAMLH0A0HYM2\n2024-03-15,3.16\n2024-03-18,3.11\n2024-03-19,3.13\n",
}
FIXINGS = {
    "wide": "date,SOFR,EFFR\n2024-03-15,5.31,5.33\n2024-03-18,5.32,5.33\n2024-03-19,5.29,5.34\n",
    "long": (
        "Effective Date,Rate Type,Rate (%),Volume ($Billions)\n03/19/2024,SOFR,5.29,1750\n"
        "03/19/2024,EFFR,5.34,89\n03/18/2024,SOFR,5.32,1712\n03/18/2024,EFFR,5.33,91\n"
    ),
}
