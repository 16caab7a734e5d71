"""Exact answers for all values of some parameters, and for algebraic constants.

An engine that needs only an ordered field runs on rational functions of the parameters (`field`). Each comparison is
settled at a sample point, and the polynomials whose signs it used are recorded, so the run is valid wherever they have
those signs (`space`). Runs at further samples cover the whole range: by roots for one parameter (`intervals`), and with
z3 for several (`regions`). Samples on the boundaries are real algebraic numbers (`algebraic`).

One run with its conditions is a *case* (`cases`), and `covering` gathers them all. Within a run, `lowering` builds the
circuit over the field, and `task` puts the question to `engines.transfer` for one input, or to `cells` for several.
`depths`, `unbounded` and `unbounded_depths` do so for a symbolic depth, an unbounded interval, and both.
"""
