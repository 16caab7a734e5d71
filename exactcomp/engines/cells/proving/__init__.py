"""Writes certificates of Lipschitz constants, by a second branch and bound that knows the constant already.

`writer` divides the Jacobian into independent blocks, and `trees` splits the box for each until the checker can bound
every leaf. On each region `tightening` finds stable units by optimization-based bound tightening: it minimizes and
maximizes each argument with a linear program, whose dual solution gives the Farkas multipliers. The programs are solved
in rationals by `exact` or in floats by `floats`. The search runs on the checker's own regions and tests each claim with
them, so no float is trusted. `tuning` has the constants.
"""

from exactcomp.engines.cells.proving.properties import extremum_data, property_data
from exactcomp.engines.cells.proving.writer import lipschitz_data

__all__ = ["extremum_data", "lipschitz_data", "property_data"]
