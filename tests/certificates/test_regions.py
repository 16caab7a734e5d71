"""What the checker believes about a region holds there, whatever splits led to it."""

from fractions import Fraction

from gmpy2 import mpq, mpz
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec
from exactcomp.certificates.function import Function
from exactcomp.certificates.jacobian import Gradient, compare, is_within
from exactcomp.certificates.lipschitz import output_groups
from exactcomp.certificates.network import Network
from exactcomp.certificates.rows import CONSTANT, varies
from exactcomp.engines.cells.goals import norm_of
from exactcomp.engines.cells.proving.tightening import splittable
from tests.engines.cells import oracle

SQUARE = ((mpq(-1), mpq(1)),) * 2
NETWORKS = oracle.networks()


def some_region(network, data):
    """A region after a few splits at any levels, with the oracle's cells clipped to it."""
    function = Function(network.composition().program, SQUARE)
    region, cells = Network(function), oracle.cells(network, [(-1, 1)] * 2)
    for _ in range(data.draw(st.integers(0, 4))):
        if units := [number for number in splittable(region) if varies(region.units[number].argument)]:
            level = data.draw(st.sampled_from([mpq(0), mpq(1, 2), mpq(-1, 3)]))
            region = region.halves(data.draw(st.sampled_from(units)), level)[data.draw(st.booleans())]
            form = [Fraction(str(region.cuts[-1].row.get(key, 0))) for key in (*function.inputs, CONSTANT)]
            cells = [(part, forms) for polygon, forms in cells if oracle.area(part := oracle.clip(polygon, form)) > 0]
    return region, cells


@given(NETWORKS, st.sampled_from(["inf", "1", "2"]), st.data())
def test_no_bound_below_the_steepest_cell_is_accepted(network, norm, data):
    region, cells = some_region(network, data)
    for outputs in output_groups(region.function, norm) if cells else ():
        jacobians = [[list(map(mpq, forms[output][:2])) for output in outputs] for _, forms in cells]
        if steepest := max(norm_of(jacobian, norm)[0] for jacobian in jacobians):
            gradients = [Gradient(region, output, region.function.inputs) for output in outputs]
            assert not is_within(gradients, norm, steepest * (1 - mpq(1, 10**80)))


@given(NETWORKS, st.data())
def test_each_argument_stays_in_its_enclosure(network, data):
    region, cells = some_region(network, data)
    enclosures = {number: region.argument(number) for number in region.units}
    for point in {point for polygon, _ in cells for point in polygon}:
        values = dict(zip((*region.function.inputs, CONSTANT), map(mpq, (*point, 1)), strict=True))
        for number, (argument, table, _, _) in region.function.units.items():
            x = sum((weight * values[key] for key, weight in argument.items()), mpq(0))
            values[number] = table(x)
            if number in enclosures:
                row, error, scale = enclosures[number]
                assert all(isinstance(entry, int | mpz | mpq) for entry in (*row.values(), error, scale))
                assert abs(x * scale - sum(weight * values[key] for key, weight in row.items())) <= error
                assert region.units[number].low <= x <= region.units[number].high


def test_the_spread_of_a_fit_is_rounded_up():
    for bias in (mpq(1, 7), mpq(2, 7), mpq(3, 7)):
        region = Network(Function(ec.network([([[1, 0]], [bias]), ([[1]], [0])]).program, ((mpq(-1), mpq(2, 3)),) * 2))
        (slope, intercept, deviation, _), (inner, outer) = region.relaxation(0), region.scales[0]
        for z in (bias - 1, 0, bias + mpq(2, 3)):
            assert abs(max(z, 0) * outer - slope * z * inner - intercept) <= deviation


def test_a_spectral_norm_is_compared_exactly():
    matrix, tiny = [[mpq(3), mpq(0)], [mpq(4), mpq(5)]], mpq(1, 10**50)  # the squares of its singular values: 45 and 5
    assert [compare(matrix, "2", number) for number in (mpq(5), 45 - tiny, mpq(45), 45 + tiny)] == [1, 1, 0, -1]
