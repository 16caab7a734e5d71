"""Claims: statements with checkers, and the verdicts that running them gives. `__init__.pyi` lists the names.

- Stating a claim: `definition`, with the `domains` of its arguments.
- What a checker returns: a `comparison` of two `sides`, which may suffer from `rounding`.
- One `instance`, with its `arguments`; where it holds symbols, `symbolic` settles it, with z3 as the `solver`.
- An `implication` about every k goes to `induction`, which reads `exponentials` and their signs by `dominance`.
- What else a checker did: its `hypotheses`, its `dropped` comparisons and its tests of `spelling`, read with the help
  of its `source`. `confirmation` runs it again on other numbers.
- One claim: `search`, which uses `sampling` and its `backend` for strategies and keeps a `deadline`, gives a `result`
  and its `replay`.
- Many claims: `discovery` finds them, and the `runner` runs them here or sends them, by `serialization`, to `workers`.
- Summing up: `results`, with the `standing` of the main results and the `errata` by cause.
- Showing them: `values` as text and JSON, `reports` as HTML and LaTeX, and the `pytest_plugin`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
