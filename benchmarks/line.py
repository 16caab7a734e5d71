"""One input: exactcomp beside the plain walk on GMP rationals, and beside SymPy where it finishes.

Inputs are drawn afresh on each run, times are CPU seconds and include building, and the two sides' answers must agree.
"""

import multiprocessing
import random
import time
import tracemalloc
from fractions import Fraction
from itertools import combinations, combinations_with_replacement

import numpy as np
import sympy

import exactcomp as ec
from benchmarks import plain_walk as plain
from benchmarks.spellings import SAWTOOTHS, SQUARES

UNIT = (0, 1)
TENT = ([0, Fraction(1, 2), 1], [0, 1, 0])
SYMPY_SECONDS = 20


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def compare(
    name, target, draw, ours, peer, runs=3, agree=lambda a, b: a == sympy.Rational(int(b.numerator), int(b.denominator))
):
    totals = np.zeros(2)
    for _ in range(runs):
        case = draw()
        our_time, our_answer = timed(ours, *case)
        peer_time, peer_answer = timed(peer, *case)
        if not agree(our_answer, peer_answer):
            raise AssertionError(f"{name}: the answers differ")
        totals += our_time, peer_time
    ours_mean, peer_mean = totals / runs
    print(f"{name:46} {ours_mean:9.5f} {peer_mean:9.5f} {peer_mean / ours_mean:7.2f}x  {target}", flush=True)


def spoon_pair(m, hats, depth):
    layers = [random.sample(range(1, m + 1), 2 * hats - hats // 2) for _ in range(depth)]
    return m, [layer[:hats] for layer in layers], [layer[-hats:] for layer in layers]


def our_spoon_inner(m, first, second):
    return ec.inner(ec.spoon.element(m, first), ec.spoon.element(m, second), UNIT)


def plain_spoon_inner(m, first, second):
    return plain.inner([plain.hats(m, a) for a in first], [plain.hats(m, a) for a in second])


def random_chain(depth):
    """Factors of 6 pieces from [0, 1] to itself, with unrelated denominators."""

    def number():
        denominator = random.randrange(50, 1000)
        return Fraction(random.randrange(1, denominator), denominator)

    def factor():
        knots = set()
        while len(knots) < 5:
            knots.add(number())
        return [0, *sorted(knots), 1], [number() for _ in range(7)]

    return [factor() for _ in range(depth)]


def chain_with_many_pieces():
    while True:
        chain = random_chain(24)
        counts = (ec.count_pieces(ours_of(chain[:depth]), UNIT) for depth in range(1, 25))
        depth, count = next(((depth, count) for depth, count in enumerate(counts, 1) if count > 70_000), (0, 0))
        if 70_000 < count < 150_000:
            return (chain[:depth],)


def ours_of(chain):
    return ec.compose(*(ec.interpolant(*factor) for factor in reversed(chain)))


def plain_of(chain):
    return [plain.table(*factor) for factor in chain]


def our_pieces(chain):
    return ec.pieces(ours_of(chain), UNIT)


def same_pieces(ours, theirs):
    listed = dict(zip(*theirs, strict=True))
    sampled = random.sample(range(len(ours)), 200)
    return all(ours.limits.item((0, 0, i)) == listed[ours.breakpoints.item(i)] for i in sampled) and len(ours) < len(
        listed
    )


def plain_gram(m, elements):
    chains = [[plain.hats(m, a) for a in element] for element in elements]
    return {(i, j): plain.inner(chains[i], chains[j]) for i, j in combinations_with_replacement(range(len(chains)), 2)}


def against_the_plain_walk():
    print(f"{'work':46} {'ours, s':>9} {'peer, s':>9} {'ratio':>8}  target")
    spoons = (our_spoon_inner, plain_spoon_inner)
    our_spoon_inner(*spoon_pair(10, 3, 3))  # imports
    compare(
        "SPOON inner product, 250 hats, depth 100",
        "10x",
        lambda: spoon_pair(10**6 + random.randrange(10**6), 250, 100),
        *spoons,
    )
    compare(
        "norm of a chain of 60",
        "2x",
        lambda: (random_chain(60),),
        lambda chain: ec.norm(ours_of(chain), UNIT) ** 2,
        lambda chain: plain.inner(*[plain_of(chain)] * 2),
        runs=30,
    )
    for depth, runs in ((8, 30), (3, 300), (1, 1000)):
        compare(
            f"inner product of two chains of {depth}",
            "2x",
            lambda depth=depth: (random_chain(depth), random_chain(depth)),
            lambda first, second: ec.inner(ours_of(first), ours_of(second), UNIT),
            lambda first, second: plain.inner(plain_of(first), plain_of(second)),
            runs=runs,
        )
    listing = (our_pieces, lambda chain: plain.expand(plain_of(chain)))
    compare("listing 2²⁰ pieces of a sawtooth", "20x", lambda: ([TENT] * 20,), *listing, runs=1, agree=same_pieces)
    compare("listing about 10⁵ general pieces", "2x", chain_with_many_pieces, *listing, agree=same_pieces)
    compare("tiny call, m = 10, 3 hats, depth 3", "2x", lambda: spoon_pair(10, 3, 3), *spoons, runs=1000)
    compare("tiny call, m = 10, 2 hats, depth 1", "2x", lambda: spoon_pair(10, 2, 1), *spoons, runs=1000)
    compare(
        "Gram matrix of 200 SPOON elements",
        "10x",
        lambda: (10**4, [[random.sample(range(1, 10**4 + 1), 40) for _ in range(5)] for _ in range(200)]),
        lambda m, elements: ec.gram([ec.spoon.element(m, element) for element in elements], UNIT),
        plain_gram,
        runs=1,
        agree=lambda ours, theirs: all(Fraction(ours[at].p, ours[at].q) == value for at, value in theirs.items()),
    )


def against_numpy():
    def by_interp(chain, x):
        for xs, ys in chain:
            x = np.interp(x, np.array(xs, dtype=float), np.array(ys, dtype=float))
        return x[:, None]

    def by_matrices(layers, x):
        for weights, bias in layers[:-1]:
            x = np.maximum(x @ weights.T + bias, 0)
        return x @ layers[-1][0].T + layers[-1][1]

    rng = np.random.default_rng()
    compare(
        "evaluate, chain of 8, 10⁶ points (np.interp)",
        "0.67x",
        lambda: (random_chain(8), rng.random(10**6)),
        lambda chain, x: ours_of(chain).evaluate(x),
        by_interp,
        agree=lambda a, b: np.allclose(a, b, atol=1e-6),
    )
    compare(
        "evaluate, 1-32-32-1, 10⁶ points (matrices)",
        "0.67x",
        lambda: (
            [(rng.normal(size=s), rng.normal(size=s[0])) for s in ((32, 1), (32, 32), (1, 32))],
            rng.random((10**6, 1)),
        ),
        lambda layers, x: ec.network(layers).evaluate(x),
        by_matrices,
        agree=np.allclose,
    )


def _sympy_square_integral(depth):
    x = F = sympy.Symbol("x", real=True)
    for _ in range(depth):
        F = sympy.Piecewise((2 * F, sympy.Rational(1, 2) > F), (2 - 2 * F, True))
    return timed(sympy.integrate, F**2, (x, 0, 1))[0]


def against_sympy():
    for depth in range(1, 5):
        ours, _ = timed(lambda k: ec.norm(SAWTOOTHS["Min"](k), UNIT), depth)
        with multiprocessing.Pool(1) as pool:
            try:
                peer = pool.apply_async(_sympy_square_integral, (depth,)).get(SYMPY_SECONDS)
                outcome = f"{peer:9.4f} {peer / ours:7.0f}x"
            except multiprocessing.TimeoutError:
                outcome = f"no answer in {SYMPY_SECONDS} s"
        print(f"{f'∫F² of the {depth}-fold tent (SymPy)':46} {ours:9.4f} {outcome}", flush=True)


def at_depth():
    def three_measures(spell, depth):
        F = spell(depth)
        return ec.inner(F, F, UNIT), ec.lipschitz(F, UNIT).value, ec.count_pieces(F, UNIT)

    def both(first, second):
        F = first(40)
        G = second(40)
        return timed(ec.inner, F, G, UNIT)[0], timed(ec.identical, F, G, UNIT)[0]

    print("\n∫F², Lipschitz constant and piece count together, in seconds (target: 1 s up to depth 1,000)")
    for depth in (1000, 10_000):
        print(f"  tent, depth {depth:<30,} {timed(three_measures, SAWTOOTHS['Min'], depth)[0]:7.3f}")
    for family, spellings in (("sawtooth", SAWTOOTHS), ("Yarotsky", SQUARES)):
        for name, spell in spellings.items():
            print(f"  {f'{family}, depth 40, {name}':42} {timed(three_measures, spell, 40)[0]:7.3f}")
        slowest = np.max([both(*pair) for pair in combinations(spellings.values(), 2)], axis=0)
        print(f"  {family}, slowest two spellings: inner {slowest[0]:.3f}, identical {slowest[1]:.3f}")
    tracemalloc.start()
    listed = our_pieces([TENT] * 20)
    kept, peak = (size / len(listed) for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    print(f"2²⁰ listed pieces: {kept:.0f} bytes a piece, {peak:.0f} at the peak (target: 100)")


def main():
    against_the_plain_walk()
    against_numpy()
    against_sympy()
    at_depth()
