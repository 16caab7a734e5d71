"""Any continuous piecewise-linear composition as a plain ReLU network.

1. `continuity` rewrites it without jumps and products, by `fusion` of tables and from its linear `regions`.
2. `maxima` finds its maxima, and `balancing` writes those and the tables in ReLUs.
3. `layers` lays the ReLUs out as a chain of affine `maps`.
"""

from math import inf

from exactcomp.constructions.networks.balancing import in_relus
from exactcomp.constructions.networks.layers import layers_of
from exactcomp.constructions.networks.maps import chain_of_maps, merges_cheaply, network_of
from exactcomp.constructions.networks.maxima import with_maxima
from exactcomp.core.affine_map import AffineMap
from exactcomp.core.box import BoxLike
from exactcomp.core.budget import MAX_PIECES, Budget
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.domain import as_domain
from exactcomp.core.numbers import Number
from exactcomp.measures.options import known_options_only, make_budget


@known_options_only
def to_network(
    F: Composition, box: BoxLike = None, *, max_pieces: int = MAX_PIECES, time_limit: Number = None
) -> Composition:
    """A plain ReLU network that is exactly F: a chain of affine maps with a ReLU between each two.

    If F is written in continuous tables and affine maps, the network equals it on all of ℝᵈ, and its size is at most
    proportional to F's size times its depth. A maximum of n values takes ⌈log₂ n⌉ hidden layers. If F is written with
    jumps or products, it must be continuous and piecewise linear on the closed domain, and the network equals it there.

    Parameters
    ----------
    F : Composition
    box : box or polyhedron, optional
        The domain. By default it is `F.box` or, without one, all of ℝᵈ.
    max_pieces : int
        The most cells, with their faces, to go through in removing jumps.
    time_limit : number, optional
        In seconds.

    Returns
    -------
    Composition
        It keeps F's names, notes and irrational scale, and carries the domain if that is a box with finite ends.

    Raises
    ------
    InputError
        If F jumps on the domain, or is not defined on all of it.
    NotExactError
        If F is not piecewise linear with rational coefficients.
    LimitError
        If the network would be too large, or a limit is reached.

    Examples
    --------
    >>> import exactcomp as ec
    >>> N = ec.to_network(ec.factor("Max(a, b, c, d, e)"))
    >>> ec.calculus.depth(N), N(3, 1, 4, 1, 5)
    (4, 5)
    >>> ec.calculus.width(ec.to_network(ec.factor("Abs(Mod(x, 2) - 1)"), (0, 5)))
    5
    """
    require_composition(F, "F")
    with make_budget(max_pieces, time_limit) as budget:
        domain = None if box is None else as_domain(box, F)
        maps = chain_of_maps(F) if merges_cheaply(F) else None
        maps = maps or _converted(F, domain, budget)
    carried = F.box if domain is None else domain.box if domain.kind == "box" else None
    return network_of(maps, scale=F.scale, names=F.names, box=carried, notes=F.notes)


def maps_of(network: Composition, name: str) -> list[AffineMap]:
    """The maps W₁, …, W_L, without the scale: those of a chain of layers as it stands, and else of `to_network`."""
    if maps := chain_of_maps(require_composition(network, name)):
        return maps
    with Budget() as budget:
        return _converted(network, None, budget)


def _converted(F: Composition, box: BoxLike, budget: Budget) -> list[AffineMap]:
    program = F.program
    if not program.is_plain:
        from exactcomp.constructions.networks.continuity import without_jumps
        from exactcomp.measures.task import prepare

        budget.report("removing jumps")
        task = prepare({"F": F}, (F.box or (-inf, inf)) if box is None else box, budget)
        program = without_jumps(F, task, budget)
    budget.report("writing the network")
    return layers_of(in_relus(with_maxima(program)))
