"""The exact engine for several inputs. It splits the box along kinks and keeps the full-dimensional cells."""

from exactcomp.engines.cells.integration import integrals
from exactcomp.engines.cells.listing import Cell, Cells, count_cells, pieces
from exactcomp.engines.cells.optima import lipschitz, maximum
from exactcomp.engines.cells.regions import count_pieces
from exactcomp.engines.cells.support import nonzero_point

__all__ = [
    "Cell",
    "Cells",
    "count_cells",
    "count_pieces",
    "integrals",
    "lipschitz",
    "maximum",
    "nonzero_point",
    "pieces",
]
