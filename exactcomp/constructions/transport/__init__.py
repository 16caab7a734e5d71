"""Networks with a guaranteed error for parametric transport equations, after sections 4 and 6 of Dahmen's paper."""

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
