"""Estimates with their intervals, in plain NumPy and SciPy."""
