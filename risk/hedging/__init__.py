"""hedging"""
