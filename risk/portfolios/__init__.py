"""portfolios"""
