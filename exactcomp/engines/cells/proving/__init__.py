"""Writes certificates. None of it is trusted, as the *checker* in `exactcomp.certificates` verifies each step.

A proof is the tree that a compiled search has recorded, and rationals close the leaves that floats left open. Where no
tree fits, as after a search by another engine, the same search runs again with the answer known. Small functions,
those with jumps and those on unbounded domains get their whole tree in rationals. `circuits` matches the search's units
with the checker's, and `tuning` has the constants.

For properties and extrema, `properties` puts the data together. `recorded` reads the tree of boxes, and `leaves` closes
what that left open, with the linear programs of `feasibility`.

For Lipschitz constants, `writer` divides the Jacobian into independent blocks, and `trees` builds the proof for each.
`recorded_polytopes` reads the splits, and the Farkas multipliers that show units to be stable. Beyond the record,
`tightening` finds those by minimizing and maximizing each argument with the linear programs of `exact`.
"""

from exactcomp.engines.cells.proving.properties import extremum_data, property_data
from exactcomp.engines.cells.proving.writer import lipschitz_data

__all__ = ["extremum_data", "lipschitz_data", "property_data"]
