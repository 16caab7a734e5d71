"""Claims: statements with checkers, and the verdicts that running them gives. `__init__.pyi` lists the names.

- Stating a claim: `definition`, with the `domains` of its arguments.
- What a checker returns: a `comparison` of two `sides`.
- One `instance`; where it holds symbols, `symbolic` settles it, with z3 as the `solver`.
- One claim: `search`, which uses `sampling` for strategies and keeps a `deadline`, gives a `result` and its `replay`.
- Many claims: `discovery` finds them, and the `runner` runs them here or sends them, by `serialization`, to `workers`.
- Showing them: `values` as text and JSON, `reports` as HTML and LaTeX, and the `pytest_plugin`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
