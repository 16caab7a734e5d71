"""A job for each measure and engine, and for each way in which a function can be large. `n` scales its size."""

import numpy as np
import sympy

import exactcomp as ec
from benchmarks.spellings import product

U = (0, 1)
CUBE = (-1, 1)
K = sympy.Symbol("k", integer=True, positive=True)
TENT = ec.factor("Min(2*x, 2 - 2*x)")


def network(*widths):
    random = np.random.default_rng(0)
    shapes = zip(widths[1:], widths, strict=False)
    return ec.network([(random.normal(0, (2 / b) ** 0.5, (a, b)), random.normal(0, 0.1, a)) for a, b in shapes])


def repeated(F, times):
    return ec.compose(*[ec.factor(F) if isinstance(F, str) else F] * times)


def knots(count):
    return ec.interpolant(np.linspace(0, 1, count), np.random.default_rng(0).random(count))


def smooth_network(width):
    tanh = ec.factor([f"tanh(x{index})" for index in range(width)])
    return network(width, 1) @ tanh @ network(width, width) @ tanh @ network(3, width)


def job(measure, *arguments, **options):
    return lambda time_limit=None: measure(*arguments, time_limit=time_limit, **options)


def certificate(bounds):
    return lambda time_limit=None: bounds.certificate.data


def truth_bounds(*arguments, **options):
    holds = ec.decide(*arguments, **options).holds
    return ec.Bounds(int(holds is True), int(holds is not False))


WITH_BOUNDS = {
    "decision": lambda n: job(truth_bounds, network(2, *[3] * 4 * n, 2), "y0 != 1/7 or y1 <= x0", CUBE),
    "decision with jumps": lambda n: job(
        truth_bounds, ec.factor("x + sign(x)") @ network(2, 3 * n, 1), "y != 1/2", CUBE
    ),
    "deep line": lambda n: job(ec.lipschitz, network(1, *[4] * 6 * n, 1), CUBE),
    "deep chain": lambda n: job(ec.maximum, repeated(TENT, 100 * n), U),
    "wide line": lambda n: job(ec.minimum, network(1, 12 * n, 12 * n, 1), CUBE),
    "many outputs on a line": lambda n: job(ec.lipschitz, network(1, 4, 80 * n), CUBE),
    "many knots": lambda n: job(ec.maximum, knots(500 * n) @ ec.factor("x/2 + y/3"), U),
    "steps": lambda n: job(ec.maximum, ec.factor(f"floor({300 * n}*x) - frac({300 * n - 1}*x)"), U, max_pieces=2000),
    "deep cells": lambda n: job(ec.lipschitz, network(2, *[3] * 4 * n, 1), CUBE),
    "polytopes": lambda n: job(ec.lipschitz, product(12 * n, "network"), U),
    "quadratic": lambda n: job(ec.maximum, network(2, 2 * n, 3, 1) - ec.factor("x*y"), CUBE),
    "many inputs": lambda n: job(ec.maximum, network(60 * n, 8, 1), CUBE),
    "many outputs in cells": lambda n: job(ec.lipschitz, network(2, 4, 30 * n), CUBE, 2),
    "jumps": lambda n: job(ec.lipschitz, ec.factor("x*(x > y) + y*(x <= y)") @ network(2, 2 * n, 2), CUBE),
    "piecewise": lambda n: job(ec.lipschitz, ec.factor("Piecewise((x, x < 9), (0, x > 10))") @ network(2, 3 * n, 1), U),
    "polynomial": lambda n: job(ec.maximum, repeated("3.7*x*(1 - x)", 8 * n), U),
    "smooth": lambda n: job(ec.lipschitz, smooth_network(2 * n), U, tolerance="1/4"),
    "smooth head": lambda n: job(ec.lipschitz, ec.factor("sigmoid(x)") @ network(2, 4 * n, 1), U, tolerance="1/50"),
    "deep chain on the line": lambda n: job(ec.maximum, repeated(TENT, 100 * n), ("-inf", "inf")),
    "smooth on a simplex": lambda n: job(ec.maximum, smooth_network(2 * n), ec.simplex(3), tolerance="1/4"),
    "regularizer": lambda n: job(ec.regularizer, network(2, *[3] * 2 * n, 1), U),
}
WITHOUT_BOUNDS = {
    "integral": lambda n: job(ec.integrate, network(1, 10 * n, 10 * n, 1), CUBE),
    "integral in cells": lambda n: job(ec.integrate, network(3, 2 * n, 2, 1), CUBE),
    "integral on polytopes": lambda n: job(ec.norm, product(12 * n), U),
    "integral of a ridge": lambda n: job(ec.integrate, repeated(TENT, 9) @ ec.affine([[f"1/{9 * n}"] * 9 * n]), U),
    "polynomial integral": lambda n: job(ec.integrate, ec.factor("x**5") @ knots(100 * n), U),
    "closed form": lambda n: job(ec.inner, knots(4 * n), ec.factor("exp(x)"), U),
    "quadrature": lambda n: job(ec.integrate, ec.factor("exp(x**2)") @ knots(4 * n), U),
    "derivative": lambda n: job(lambda F, **limit: ec.derivative(F, **limit).output_size, repeated(TENT, 100 * n)),
    "solve": lambda n: job(ec.solve, knots(80 * n) - "1/2", U),
    "convexity": lambda n: job(ec.is_convex, ec.factor("Min(Abs(x - y), 5)") + abs(network(2, n)[0]), U),
    "riesz bounds": lambda n: job(ec.riesz_bounds, [repeated(TENT, k) for k in range(1, n + 2)], U),
    "inner": lambda n: job(ec.inner, repeated(TENT, 50 * n), repeated(TENT, 50 * n + 1), U),
    "sup norm": lambda n: job(ec.norm, network(2, 4, 4 * n), CUBE, "inf"),
    "gram": lambda n: job(ec.gram, [repeated(TENT, 1 + k % 5) * k for k in range(1, 20 * n)], U),
    "count": lambda n: job(ec.count_pieces, repeated(TENT, 100 * n), U),
    "closed form in the depth": lambda n: job(ec.integrate, ec.iterate(ec.factor(f"Max(x - 1/{60 * n}, 0)"), K), U),
    "count for every depth": lambda n: job(ec.count_pieces, ec.iterate(repeated(TENT, 20 * n), K), U),
    "slope for every depth": lambda n: job(ec.lipschitz, ec.iterate(ec.factor(f"Max(x - 1/{20 * n}, 0)"), K), U),
    "count in cells": lambda n: job(ec.count_pieces, network(2, 8 * n, 1), CUBE),
    "cells in the plane": lambda n: job(ec.count_pieces, network(2, 8 * n, 1), ("-inf", "inf")),
    "improper integral": lambda n: job(ec.norm, network(2, 2 * n, 2, 1), ("-inf", "inf")),
    "cells": lambda n: job(ec.count_cells, network(2, 8 * n, 1), CUBE),
    "listing": lambda n: job(lambda F, **limit: len(ec.pieces(F, CUBE, **limit)), network(1, 10 * n, 10 * n, 1)),
    "identical": lambda n: job(
        ec.identical, F := network(2, 3 * n, 1), ec.factor("Max(x, 0)") @ F + ec.factor("Min(x, 0)") @ (2 * F) / 2, CUBE
    ),
    "to_network": lambda n: job(
        lambda F, **limit: ec.to_network(F, U, **limit).output_size,
        repeated(ec.factor(["x*(x > y) + y*(x <= y)", "Max(x, 1 - y, 1/3)"]), 10 * n) @ network(2, 8 * n, 2),
    ),
    "parameter": lambda n: job(ec.integrate, repeated(TENT * ec.parameter("a", 0, 1), 3 + n), U),
    "implant": lambda n: job(
        lambda F, **limit: ec.implant(F, U, "1/50", **limit).error_bound, repeated("sin(x)", 8 * n)
    ),
}
WITHOUT_LIMIT = {
    "certificate": lambda n: certificate(ec.lipschitz(network(2, 3 * n, 4, 1), CUBE)),
    "plot": lambda n: job(network(1, 10 * n, 10 * n, 1).plot, CUBE, method="exact"),
}
