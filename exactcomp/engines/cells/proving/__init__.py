"""Writes certificates. None of it is trusted.

For properties and extrema, `properties` puts the data together. `recorded` reads the tree that a search recorded, and
`leaves` closes what that left open, with the linear programs in rationals of `feasibility`.

For Lipschitz constants there is a second branch and bound, which knows the constant already. `writer` divides the
Jacobian into independent blocks, and `trees` splits the box for each until the checker can bound every leaf. On each
region, optimization-based bound tightening finds stable units: it minimizes and maximizes each argument with a linear
program, whose dual solution gives the Farkas multipliers.

`float_regions` does this with the kernels of `float_claims` and `float_jacobian`, which follow the checker's bounds in
floats. Small functions, those with jumps, and the regions where floats cannot tell get the checker's own regions and
`tightening`, whose programs are solved in rationals by `exact` or in floats by `floats`. `tuning` has the constants.
"""

from exactcomp.engines.cells.proving.properties import extremum_data, property_data
from exactcomp.engines.cells.proving.writer import lipschitz_data

__all__ = ["extremum_data", "lipschitz_data", "property_data"]
