"""The optimiser behind `tracking_trades`. It works on arrays, with thousands of candidates."""
