"""(6.129) to (6.131): the slope and the error of the interpolant, and the error of the appendix's network."""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil

import exactcomp as ec
from proofs_checks.dahmen.eq_6_125_to_6_128 import GRIDS, GRIDS_SCOPE, MULTI_AFFINE, gradients, half_grid, parsed
from proofs_checks.dahmen.shared.chains import UNIT
from proofs_checks.dahmen.shared.rates import reaches
from proofs_checks.dahmen.shared.tensor_hats import cell_box, corners, depth_for, hat_errors, hat_network, network

NODE_VALUES = ec.claims.Erratum(
    "(6.131): the error of the hats omits the factor |g(ih)|",
    "local",
    r"Give the hats the accuracy $c^* \delta / \max\{1, \|g\|_\infty\}$, or take the hats of a simplicial grid, "
    "which are exact ReLU networks.",
)
# At most four hats of two variables meet.
C_STAR = Fraction(1, 8)
ONE_CELL = "On a cell only the networks of its corners count, by the supports in (6.125)."


@ec.claim(
    "dahmen.eq-6.129",
    r"$|g_h(x) - g_h(x')| \le \sqrt{s}\, c^{-1} \|g\|_{\mathrm{Lip}} |x - x'|$ for a constant $c$ that depends on "
    r"$s$; in the max-norm $c^{-1} = \sqrt{s}$ serves",
    instances=GRIDS,
    scope=GRIDS_SCOPE,
    argument=MULTI_AFFINE,
    depends_on=["dahmen.eq-6.128"],
    mutant={"stretch": 2},
)
def slope(g: str, cells: int, stretch: int = 1) -> ec.claims.Comparison:
    function = parsed(g)
    claimed = function.input_size * ec.lipschitz(function, UNIT).value
    return ec.at_most(max(map(sum, gradients(g, cells, stretch))), claimed)


@ec.claim(
    "dahmen.eq-6.130",
    r"$|g(x) - g_h(x)| \le C h \|g\|_{\mathrm{Lip}}$, with $C = 1$",
    instances=GRIDS,
    scope=f"{GRIDS_SCOPE}, at the nodes and at the centres of cells, faces and edges",
    depends_on=["dahmen.eq-6.127"],
    mutant={"stretch": 2},
)
def interpolation_error(g: str, cells: int, stretch: int = 1) -> ec.claims.Comparison:
    function = parsed(g)
    values = half_grid(g, cells, stretch)
    error = max(abs(function(*(Fraction(k, 2 * cells) for k in i)) - value) for i, value in values.items())
    return ec.at_most(error, ec.lipschitz(function, UNIT).value / cells)


def cell_count(g: ec.Composition, delta: Fraction) -> int:
    """1/h for the proof's h ≤ δ/(2C‖g‖), with C = 1."""
    return ceil(2 * Fraction(ec.representations.lipschitz_norm(g, UNIT).upper) / delta)


@ec.claim(
    "dahmen.eq-6.131",
    r"Hats of accuracy $c^* \delta$, with $c^* = 1/(2 \max_x \#\mathcal{I}_h(x))$, give "
    r"$\|g - \sum_i g(ih) \mathcal{N}_{i,\delta}\|_\infty \le \delta$",
    instances=[{"level": 10, "delta": Fraction(1, 4), "depth": 3}],
    scope="the appendix's own network for the constant g = level of two variables, with the proof's h, on one cell",
    argument=ONE_CELL,
    erratum="proof step",
    cause=NODE_VALUES,
    stands="Proposition 2.2 stands, as hats on simplices are exact ReLU networks.",
)
def inexact_hats(level: int, delta: Fraction, depth: int) -> ec.claims.Comparison:
    g = ec.affine([[0, 0]], [level])
    cells = cell_count(g, delta)
    cell = (0, 0)
    errors = [
        hat_errors(hat_network(cells, node, depth), cells, node, cell_box(cells, cell))[0] for node in corners(cell)
    ]
    ec.assume(max(errors) <= C_STAR * delta, label=r"each hat has the accuracy $c^* \delta$")
    return ec.at_most(ec.norm(g - network(g, cells, depth, corners(cell)), cell_box(cells, cell), p="inf"), delta)


@ec.claim(
    "dahmen.eq-6.131.corrected",
    r"Hats of accuracy $c^* \delta / \max\{1, \|g\|_\infty\}$ give "
    r"$\|g - \sum_i g(ih) \mathcal{N}_{i,\delta}\|_\infty \le \delta$",
    g=["Abs(x - y)", "1000 + Max(x, y)", "20*Min(x, 1/3 - y)"],
    delta=[Fraction(1, 4), Fraction(1, 10**4)],
    scope="the appendix's own network in two variables, at the centre of two cells and where the hats err most",
    argument=ONE_CELL,
    depends_on=["dahmen.eq-6.125", "dahmen.eq-6.130"],
    mutant=[{"power": 0}, {"coarser": 16}],
)
def scaled_hats(g: str, delta: Fraction, power: int = 1, coarser: int = 1) -> Iterator[ec.claims.Comparison]:
    function = parsed(g)
    cells = cell_count(function, coarser * delta)
    depth = depth_for(C_STAR * delta / max(1, ec.norm(function, UNIT, p="inf")) ** power)
    for cell in ((0, 0), (cells // 3, 0)):
        built = network(function, cells, depth, corners(cell))
        points = [[(i + offset) / cells for i in cell] for offset in (Fraction(1, 2), Fraction(1, 2**depth))]
        yield reaches(max(abs(function(*x) - built(*x)) for x in points), delta)
