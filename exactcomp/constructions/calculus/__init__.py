"""ReLU networks as Elbrächter and Petersen measure and combine them (arXiv:2606.08727v1, Appendix B)."""

from exactcomp.constructions.calculus.operations import compose, extend, linear_combination, parallel
from exactcomp.constructions.calculus.sizes import connectivity, depth, layers, weight_size, width

__all__ = [
    "compose",
    "connectivity",
    "depth",
    "extend",
    "layers",
    "linear_combination",
    "parallel",
    "weight_size",
    "width",
]
