"""Interval arithmetic with rational ends and on arrays of floats, and the ranges of piecewise-linear tables."""
