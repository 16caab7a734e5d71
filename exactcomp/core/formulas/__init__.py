"""Formulas, on their way from text to primitives.

Text becomes a SymPy expression through `tokens`, `ambiguous_names` and `parser`, which knows the functions in
`vocabulary`. `sympy_nodes` builds and walks expressions, and `serialization` stores them. `factor` holds them as a
`Factor`, whose program comes from `lowering`, with the help of `cancellation` and `table_algebra`.
`scales` first takes out a common irrational factor, and `templates` makes parameters and roots further inputs.
The inequalities of a polyhedron are read by `comparisons`, and those of `ec.decide` by `conditions`.
"""
