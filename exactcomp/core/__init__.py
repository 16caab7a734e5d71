"""What every other package stands on: numbers, factors, `Composition`, and its lowering to a `Program`.

Functions. `constructors` makes a `composition`, which is a `dag` of `factors`. Further factors come from `formulas`,
`grid` and `arithmetic`. `layering` and `components` read a composition as it is written.

Programs. Each factor lowers itself to a `program` of four primitives, whose data are an `affine_map`, a `table` or
a `smooth` function. An `algebra` gives the primitives a meaning; `interpreters` and `tracing` run or transform them.

Numbers. Engines compute in GMP rationals (`numbers`, `rational_array`), and results are SymPy numbers or `bounds`.
`balls` compares irrational numbers, `constants` does their arithmetic, and `long_numbers` and `number_text` print them.

Calls. `budget` holds the limits of a call; `waiting` and `progress` serve it. `display` reaches the drawing code.
"""
