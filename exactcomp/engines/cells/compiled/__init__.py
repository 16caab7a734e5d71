"""Searches in compiled floats, for large plain circuits. Importing `driver` or `maximizer` loads Numba.

Every float that decides something carries a bound on its error. What stays in doubt goes to exact arithmetic.

The walk over cells is `driver` → `machine` → `forward`, `backward` → `simplex`, with guesses from `climbing`.
Linear regions are counted by `merging` → `patterns`, on top of that walk.
Maxima over many inputs are `maximizer` → `relaxation` → `dual`. All read the circuit as `arrays`.
"""
