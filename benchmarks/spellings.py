"""The k-fold tent, and Yarotsky's square and product, each written in several ways. Every call builds afresh."""

from fractions import Fraction

import exactcomp as ec


def _tent():
    return ec.interpolant([0, "1/2", 1], [0, 1, 0])


def _tent_network(depth, biases, weights):
    hidden = [([weights] * len(biases), biases)] * (depth - 1)
    return ec.network([([[1]] * len(biases), biases), *hidden, ([weights], [0])])


SAWTOOTHS = {
    "interpolant": lambda depth: ec.compose(*[_tent()] * depth),
    "Min": lambda depth: ec.compose(*[ec.factor("Min(2*x, 2 - 2*x)")] * depth),
    "Abs": lambda depth: ec.compose(*[ec.factor("1 - Abs(2*x - 1)")] * depth),
    "two folds a factor": lambda depth: ec.compose(
        *[ec.interpolant([0, 0.25, 0.5, 0.75, 1], [0, 1, 0, 1, 0])] * (depth // 2)
    ),
    "network of width 2": lambda depth: _tent_network(depth, [0, -0.5], [2, -4]),
    "network of width 3": lambda depth: _tent_network(depth, [0, -0.5, -1], [2, -4, 2]),
}


def _chain(depth):
    layers = [ec.factor(["Min(2*g, 2 - 2*g)", f"s - Min(2*g, 2 - 2*g)/{4**k}"]) for k in range(depth, 0, -1)]
    return ec.compose(ec.affine([[0, 1]]), *layers, ec.affine([[1], [1]]))


def _rescaled_chain(depth):
    layer = ec.factor(["Min(2*g, 2 - 2*g)", "4*s - Min(2*g, 2 - 2*g)"])
    return ec.compose(ec.affine([[0, Fraction(1, 4**depth)]]), *[layer] * depth, ec.affine([[1], [1]]))


def _sum_of_sawtooths(depth):
    tent = _tent()
    total = ec.factor("x")
    for k in range(1, depth + 1):
        total = total - ec.compose(*[tent] * k) / 4**k
    return total


def _network(depth):
    """Three units make the tent, and a fourth carries the running sum through a ReLU that never switches."""
    biases = [0, -0.5, -1, 0]
    tent = [2, -4, 2, 0]

    def running_sum(k):
        return [Fraction(-weight, 4**k) for weight in tent[:3]] + [1]

    hidden = [([tent, tent, tent, running_sum(k)], biases) for k in range(1, depth)]
    return ec.network([([[1]] * 4, biases), *hidden, ([running_sum(depth)], [0])])


SQUARES = {
    "chain": _chain,
    "rescaled chain": _rescaled_chain,
    "sum of sawtooths": _sum_of_sawtooths,
    "network": _network,
}


def product(depth, spelling="chain"):
    """Yarotsky's approximation of xy, from three of his squares."""
    square = SQUARES[spelling](depth)
    mean, x, y = (square @ ec.affine([row]) for row in (["1/2", "1/2"], [1, 0], [0, 1]))
    return 2 * mean - x / 2 - y / 2


def folds(depth, inputs):
    """The tent of each input, `depth` times over."""
    return ec.compose(*[ec.factor([f"Min(2*x{i}, 2 - 2*x{i})" for i in range(inputs)])] * depth)


def ridges(depth, spelling="Min"):
    """A sum of three sawtooths, each of another linear form in two inputs."""
    rows = (["1/3", "2/3"], ["3/4", "1/4"], ["2/5", "3/5"])
    first, second, third = (SAWTOOTHS[spelling](depth) @ ec.affine([row]) for row in rows)
    return first - second + third
