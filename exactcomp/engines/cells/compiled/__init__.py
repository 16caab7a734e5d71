"""The same walk in compiled floats, for large plain circuits. Importing this package's `driver` loads Numba.

Every float that decides something carries a bound on its error. What stays in doubt goes to the exact walk.
"""
