import numpy as np
import pytest

import exactcomp as ec


def kolmogorov(d):
    """Σ_j Φ_j(Σ_i φ_ij(x_i)), as inner functions, their sums, outer functions and their sum."""
    terms = range(2 * d + 1)
    return ec.compose(
        ec.affine([[1] * len(terms)]),
        ec.factor([f"Abs(s{j} - {j})" for j in terms]),
        ec.affine(np.kron(np.eye(len(terms)), np.ones(d))),
        ec.factor([f"Abs(x{i} - {j})" for j in terms for i in range(d)]),
    )


SPACE, PARAMETERS, CELLS = (1, 2), (1, 2, 3), (1, 2)


def affine_field():
    """Equation (3.14) with m = 2 and three parameters."""
    first = [f"y{j}" for j in PARAMETERS] + [f"Max(x1, {j + k}*x2)" for j in PARAMETERS for k in SPACE]
    second = [" + ".join(f"a{j}*b{j}{k}" for j in PARAMETERS) for k in SPACE]
    return ec.factor(second) @ ec.factor(first)


def quadrature_step():
    """Equations (6.94) and (6.95) with m = 2, three parameters and two cells."""
    first = ["x1", "x2", "y1", "y2", "y3", *(f"Min(t, {i})" for i in CELLS)]
    first += [f"Max(z{i}1, {j + k}*z{i}2)" for i in CELLS for j in PARAMETERS for k in SPACE]
    second = [f"a{k} + " + " + ".join(f"c{i}*b{j}*d{i}{j}{k}" for i in CELLS for j in PARAMETERS) for k in SPACE]
    return ec.factor(second) @ ec.factor(first)


@pytest.mark.parametrize(
    ("F", "literal", "paper", "sparsity"),
    [
        (ec.factor(["x", "y", "z"]), 3, 0, 0),
        (ec.affine(np.eye(3)), 3, 0, 0),
        (ec.factor(["y", "x"]), 2, 2, 1),
        (ec.factor(["x1 + x2", "x1 - x2"]), 4, 2, 1),
        (ec.factor(["x1*x2", "x1*x3"]), 4, 1, 1),
        (ec.factor("u + v") @ ec.factor(["x1", "Abs(x2)"]), 4, 3, 1),
        (ec.network([(np.ones((3, 3)), np.ones(3)), (np.ones((1, 3)), [1])]), 12, 10, 3),
        (kolmogorov(2), 30, 21, 1),
        (affine_field(), 27, 16, 2),
        (quadrature_step(), 55, 32, 2),
        (ec.factor(["5", "x*x*y"]), 2, 2, 2),
        (ec.factor("x*(x + 1) - x**2 + y"), 2, 1, 1),
        (ec.affine([[0, 1]]), 1, 1, 1),
    ],
)
def test_examples(F, literal, paper, sparsity):
    assert (ec.complexity(F), ec.complexity(F, count="paper"), ec.sparsity(F)) == (literal, paper, sparsity)


def test_a_skipped_layer_costs_an_identity():
    tent = ec.factor("Min(2*x, 2 - 2*x)")
    F = ec.factor("x") + tent @ tent
    assert [layer.output_size for layer in F.layered()] == [2, 2, 1]
    assert ec.complexity(F) == sum(map(ec.complexity, F.layered())) == 6


def test_a_square_is_generic_though_written_as_a_product():
    F = ec.factor("x + y")
    assert ec.complexity(F * F) == 3
