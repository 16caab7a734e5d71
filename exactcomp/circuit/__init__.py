"""The scalar circuit that every engine reads.

A `Program` has vector-valued steps. A circuit is the same function as an arithmetic circuit: a list of scalar nodes in
topological order, each of which applies one operation to affine forms in the earlier nodes. `CircuitBuilder` folds
constants and stores equal nodes once (hash consing); an engine subclasses it to add its own simplifications.
"""

from exactcomp.circuit.builder import CircuitBuilder
from exactcomp.circuit.forms import AffineForm, constant_form, form_of, linear_combination, sparse_sum, variable
from exactcomp.circuit.graph import Circuit, Node, needed_nodes, node_of
from exactcomp.circuit.parts import connected_components
from exactcomp.circuit.programs import program_of

__all__ = [
    "AffineForm",
    "Circuit",
    "CircuitBuilder",
    "Node",
    "connected_components",
    "constant_form",
    "form_of",
    "linear_combination",
    "needed_nodes",
    "node_of",
    "program_of",
    "sparse_sum",
    "variable",
]
