"""Interval arithmetic. Every result encloses the true range.

- `rational`: sums, products and smooth functions of intervals with rational ends.
- `tables`: the ranges and jumps of piecewise-linear tables on such intervals.
- `spectral`: the 2-norm of a matrix of such intervals.
- `floats`: sums, products, smooth functions and tables on arrays of intervals in floats.
- `back_substitution`: an upper bound on a whole network, from linear bounds on its units.
- `elementary`: the smooth functions in floats with proven error bounds, on which `floats` rests.
"""
