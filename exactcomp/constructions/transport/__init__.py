"""Networks with a guaranteed error for parametric transport equations, after sections 4 and 6 of Dahmen's paper.

This is the method of characteristics. Their ODE is solved on K time steps by μ Picard iterations ("sweeps") each, with
the integral taken by the midpoint rule on q cells, and with implants in place of the data.

1. `region` encloses the characteristics in a box. On it `constants` bounds the data and their derivatives, by the
   bisection in `suprema`, and between the jumps in time that `periods` finds.
2. `bound` is the a priori error bound as a function of K, μ and q. docs/methods/constructions.md derives it.
3. `building` implants the data and chooses K, μ and q, and `network` assembles the DAG.

`paper` has the paper's own choice of K, μ and q, and `reference` a floating-point solver to compare with.
"""

from exactcomp.constructions.transport.building import TransportApproximation, characteristics, solution
from exactcomp.constructions.transport.constants import Constants
from exactcomp.constructions.transport.paper import PaperParameters, paper_parameters
from exactcomp.constructions.transport.problem import Problem
from exactcomp.constructions.transport.problem_file import load
from exactcomp.constructions.transport.reference import reference_characteristics, reference_solution, sample

__all__ = [
    "Constants",
    "PaperParameters",
    "Problem",
    "TransportApproximation",
    "characteristics",
    "load",
    "paper_parameters",
    "reference_characteristics",
    "reference_solution",
    "sample",
    "solution",
]
