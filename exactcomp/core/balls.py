"""The one place where exact real numbers are compared: in ball arithmetic, or by an identity in symbols.

SymPy's own `>`, `abs`, `floor` and `is_zero` read a few floating-point digits, and take log(1.0000000001) for 0.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cmp_to_key, lru_cache, reduce
from typing import Any, TypeAlias

import flint
import sympy
from flint import arb
from gmpy2 import mpq

from exactcomp.core.errors import LimitError, NotExactError
from exactcomp.core.long_numbers import LongRoot, bits_of, from_gmp
from exactcomp.core.polynomials import from_sympy, residue
from exactcomp.core.subexpressions import arguments_of, postorder, written_size

Real: TypeAlias = "mpq | int | sympy.Expr"

# The longest end of a ball that is written out as a rational.
MAX_BITS = 2**25
# The working precisions in bits, tried in turn. Only long rationals raise them, up to `MAX_PRECISION`.
PRECISIONS = (128, 1024, 16384)
MAX_PRECISION = 2**19
# SymPy's search for an identity takes time exponential in the number of parts.
MAX_SIMPLIFIED_PARTS = 500
# SymPy would expand a larger rational exponent or multiple of an angle into a polynomial of that degree.
MAX_DEGREE = 24

# python-flint has one precision for all threads.
_precision_lock = threading.RLock()
_UNIT = sympy.Dummy(positive=True)
_ANALYTIC_NAMES = "exp sin cos tan cot asin acos atan sinh cosh tanh erf erfc"
_ANALYTIC = {getattr(sympy, name) for name in _ANALYTIC_NAMES.split()}
_METHODS = "exp log sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma zeta floor"


def _power(base: arb, exponent: arb) -> arb:
    """FLINT has no power of a ball whose midpoint is 0, not even its square."""
    if base.mid().is_zero() and exponent.is_integer() and exponent > 0:
        return arb(0, (base.rad() ** exponent).upper())
    return base**exponent


_OPERATIONS: dict[Any, Callable[..., arb]] = {
    **{getattr(sympy, name): getattr(arb, name) for name in _METHODS.split()},
    sympy.Add: lambda *terms: sum(terms, arb(0)),
    sympy.Mul: lambda *factors: math.prod(factors, start=arb(1)),
    sympy.Max: lambda *entries: reduce(arb.max, entries),
    sympy.Min: lambda *entries: reduce(arb.min, entries),
    sympy.Pow: _power,
    LongRoot: pow,
    sympy.Abs: abs,
    sympy.sign: arb.sgn,
    sympy.ceiling: arb.ceil,
    sympy.frac: lambda x: x - x.floor(),
    sympy.Mod: lambda x, divisor: x - divisor * (x / divisor).floor(),
    sympy.factorial: lambda n: (n + 1).gamma(),
    sympy.LambertW: lambda x, branch=None: x.lambertw(0 if branch is None else int(branch.unique_fmpz())),
    type(sympy.pi): arb.pi,
    type(sympy.E): arb.const_e,
    type(sympy.EulerGamma): arb.const_euler,
    type(sympy.Catalan): arb.const_catalan,
    type(sympy.GoldenRatio): lambda: (1 + arb(5).sqrt()) / 2,
    type(sympy.oo): arb.pos_inf,
    type(-sympy.oo): arb.neg_inf,
    **dict.fromkeys(map(type, (sympy.I, sympy.zoo, sympy.nan)), arb.nan),
}


def enclose(number: sympy.Expr) -> arb:
    """A ball, at python-flint's current precision, that holds a SymPy number."""
    balls: dict[sympy.Basic, arb] = {}
    for part in postorder([number]):
        if part.is_Rational or part.is_Float:
            exact = part if part.is_Rational else sympy.Rational(part)
            balls[part] = arb(exact.p) / arb(exact.q)
        elif isinstance(part, sympy.CRootOf):
            roots = real_roots(tuple(map(int, reversed(part.poly.all_coeffs()))), flint.ctx.prec)
            balls[part] = roots[part.index] if part.index < len(roots) else arb.nan()
        elif part.func in _OPERATIONS:
            balls[part] = _OPERATIONS[part.func](*(balls[argument] for argument in part.args))
        elif part.is_Symbol:
            raise NotExactError(
                f"a number is needed, but this depends on {part}; choose a value with subs, or use .value of Bounds"
            )
        else:
            raise NotExactError(
                f"cannot enclose {type(part).__name__} in a ball; expected a number made of elementary functions"
            )
    return balls[number]


@lru_cache(maxsize=4096)
def real_roots(coefficients: tuple[int, ...], bits: int) -> tuple[arb, ...]:
    """Disjoint balls around the real roots of a polynomial, in order. Its constant comes first."""
    with _precision_lock, flint.ctx.workprec(bits):
        roots: Any = flint.fmpz_poly(list(coefficients)).complex_roots()
    return tuple(sorted((root.real for root, _ in roots if root.imag.is_zero()), key=arb.mid))


def ball_at_root(polynomial: flint.fmpq_poly, coefficients: tuple[int, ...], index: int, bits: int) -> arb:
    """A ball around the value of a polynomial at one of the `real_roots` of another."""
    root = real_roots(coefficients, bits)[index]
    with _precision_lock, flint.ctx.workprec(bits):
        return arb(flint.arb_poly(polynomial.numer())(root) / polynomial.denom())


def ball_ends(ball: arb) -> tuple[mpq, mpq]:
    """The exact ends of a finite ball."""
    parts = (ball.mid().man_exp(), ball.rad().man_exp())
    if any(abs(exponent) > MAX_BITS for _, exponent in parts):
        raise LimitError(f"the ends of the ball {ball} have over {MAX_BITS:,} bits; compare logarithms instead")
    middle, radius = (mpq(int(mantissa)) * mpq(2) ** int(exponent) for mantissa, exponent in parts)
    return middle - radius, middle + radius


def _balls(number: sympy.Expr) -> Iterator[arb]:
    """Ever narrower balls around the number. If it holds long rationals, which may cancel, one more is tried."""
    for bits in PRECISIONS:
        yield _ball(number, bits)
    length = sum(bits_of(part) for part in postorder([number]) if part.is_Rational)
    if 4 * length > PRECISIONS[-1]:
        yield _ball(number, min(4 * length, MAX_PRECISION))


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Set python-flint's precision for a block, during which no other thread changes it."""
    with _precision_lock, flint.ctx.workprec(bits):
        yield


def _ball(number: sympy.Expr, bits: int) -> arb:
    with working_precision(bits):
        return enclose(number)


def is_shown_real(number: sympy.Expr) -> bool:
    """Whether a ball shows that the number is real and finite."""
    return any(ball.is_finite() for ball in _balls(number))


def order(left: Real, right: Real) -> int | None:
    """The sign of left − right, or None if neither balls nor algebra settle it."""
    first = _expression(left)
    second = _expression(right)
    if first.is_Rational and second.is_Rational:
        gap = first.p * second.q - second.p * first.q
        return int(gap > 0) - int(gap < 0)
    if first == second:
        return 0
    if first is sympy.oo or second is -sympy.oo:
        return 1
    if first is -sympy.oo or second is sympy.oo:
        return -1
    difference = sympy.Add(first, sympy.Mul(-1, second, evaluate=False), evaluate=False)
    for attempt, ball in enumerate(_balls(difference)):
        if ball > 0 or ball < 0:
            return 1 if ball > 0 else -1
        # No ball shows that an irrational difference is 0, so algebra is tried once, after the two cheap precisions.
        if ball.is_zero() or (attempt == 1 and ball.is_finite() and _vanishes(difference)):
            return 0
        if attempt == 1 and not ball.is_finite() and (zeros := _roots_of_zero(difference)):
            with sympy.evaluate(False):
                plain = difference.xreplace(zeros)
            return order(plain, 0)
    return None


def _roots_of_zero(number: sympy.Expr) -> dict[sympy.Basic, sympy.Expr]:
    """A plain 0 for each root whose radicand vanishes. No ball holds such a root, as the radicand may be negative."""
    zeros: dict[sympy.Basic, sympy.Expr] = {}
    for part in postorder([number]):
        if part.is_Pow and part.exp.is_Rational and part.exp.p > 0 and part.exp.q > 1:
            radicand = _ball(part.base, PRECISIONS[1])
            if radicand.is_finite() and radicand.contains(0) and _vanishes(part.base):
                zeros[part] = sympy.S.Zero
        elif part.is_Mul and not zeros.keys().isdisjoint(part.args):
            # SymPy may have taken the radicand for negative, and put i before its root.
            factors = [zeros.get(factor, factor) for factor in part.args]
            zeros[part] = sympy.Mul(*(factor for factor in factors if factor is not sympy.I), evaluate=False)
    return zeros


def compare(left: Real, right: Real) -> int:
    """The sign of left − right. Raises `NotExactError` where `order` cannot tell."""
    found = order(left, right)
    if found is None:
        raise NotExactError(
            f"cannot tell how {_described(left)} compares with {_described(right)}: too close, or too large"
        )
    return found


by_value = cmp_to_key(compare)
"""The key for `max`, `min` and `sorted`."""


def sign(number: Real) -> int:
    """−1, 0 or 1. Raises `NotExactError` if it cannot tell."""
    return compare(number, sympy.S.Zero)


def floor(number: sympy.Expr) -> int:
    """The greatest integer that is at most the number. Raises `NotExactError` if it cannot tell."""
    if number.is_Rational:
        return int(number.p // number.q)
    for ball in _balls(number):
        if ball.is_finite() and ball.rad() < 0.25:
            highest = 0 if abs(ball) < 0.5 else int(ball_ends(ball)[1] // 1)
            return highest if compare(number, highest) >= 0 else highest - 1
    if ball.is_finite():
        raise LimitError(f"the floor of {_described(number)} is past the limit of {PRECISIONS[-1]:,} bits of precision")
    raise NotExactError(f"cannot tell the floor of {_described(number)}")


def enclosure(number: sympy.Expr, bits: int = 100) -> tuple[mpq, mpq]:
    """Rationals below and above the number, which agree in their first `bits` bits unless it is too close to 0."""
    if number.is_Rational:
        return (mpq(number.p, number.q),) * 2
    ball = _accurate_ball(number, bits)
    if not ball.is_finite():
        raise NotExactError(f"cannot show that {_described(number)} is a finite real number")
    return ball_ends(ball)


def approximation(number: sympy.Expr, digits: int = 30) -> sympy.Expr:
    """A SymPy float for the number, for display and plots. Unlike those of `evalf`, its digits are right."""
    if number.is_Number:
        return sympy.N(number, digits)
    ball = _accurate_ball(number, 4 * digits + 10)
    if not ball.is_finite():
        return sympy.nan
    mantissa, exponent = (0, 0) if ball.contains(0) else ball.mid().man_exp()
    return sympy.N(int(mantissa), digits) * sympy.Float(2, digits) ** int(exponent)


def _accurate_ball(number: sympy.Expr, bits: int) -> arb:
    for ball in _balls(number):
        if ball.rel_accuracy_bits() >= bits:
            break
    return ball


def _expression(number: Real) -> sympy.Expr:
    return number if isinstance(number, sympy.Basic) else from_gmp(number)


def _described(number: Real) -> str:
    expression = _expression(number)
    ball = _accurate_ball(expression, 30)
    if expression.is_Rational and bits_of(expression) < 60:
        return str(expression)
    return f"a constant near {ball.mid().str(7, radius=False)}" if ball.is_finite() else "a constant"


def _vanishes(number: sympy.Expr) -> bool:
    """Whether algebra shows that the number is 0."""
    roots = [part for part in postorder([number]) if isinstance(part, sympy.CRootOf)]
    if len(roots) == 1 and (rest := residue(number, roots[0], from_sympy(roots[0].poly), MAX_DEGREE**2)) is not None:
        return rest.is_zero()
    if written_size([number]) > MAX_SIMPLIFIED_PARTS:
        return False
    identity = sympy.expand(_in_symbols(number))
    if not identity.atoms(sympy.Function):
        identity = identity.xreplace({_UNIT: sympy.S.One})
    if identity == 0:
        return True
    if identity.is_number and identity.is_algebraic:
        return bool(sympy.minimal_polynomial(identity).is_Symbol)
    return bool(sympy.simplify(identity) == 0 or sympy.cancel(sympy.expand(identity.rewrite(sympy.exp))) == 0)


def _in_symbols(number: sympy.Expr) -> sympy.Expr:
    """The number with a symbol in each transcendental part, so that SymPy cannot decide anything numerically.

    `_UNIT` stands for 1 in the arguments of functions, which keeps sin(2) = 2·sin(1)·cos(1). Others stand for π,
    for the logarithm of each prime, and for whatever else is no algebraic operation.
    """
    symbols: defaultdict[object, sympy.Dummy] = defaultdict(lambda: sympy.Dummy(positive=True))
    reals: defaultdict[object, sympy.Dummy] = defaultdict(lambda: sympy.Dummy(real=True))
    done: dict[sympy.Basic, sympy.Expr] = {}
    for part in postorder([number]):
        inner = [done[argument] for argument in arguments_of(part)]
        if part.is_Number:
            done[part] = sympy.Rational(part)
        elif isinstance(part, sympy.CRootOf) or part is sympy.GoldenRatio:
            done[part] = part
        elif not inner:
            done[part] = sympy.exp(_UNIT) if part is sympy.E else symbols[part]
        elif part.is_Add or part.is_Mul:
            done[part] = part.func(*inner)
        elif part.func in (sympy.Pow, LongRoot) and inner[1].is_Rational and _is_simple(inner[1]):
            done[part] = part.func(*inner).doit(deep=False)
        elif part.func is sympy.log and inner[0].is_Rational and max(inner[0].p, inner[0].q) < 2**256:
            primes = sympy.factorrat(inner[0], limit=2**12)
            done[part] = sympy.Add(*(times * symbols["log", prime] for prime, times in primes.items()))
        elif part.func is sympy.log and not inner[0].is_number:
            done[part] = sympy.expand_log(sympy.log(sympy.factor(sympy.together(inner[0]))))
        elif part.func in _ANALYTIC and _is_simple(inner[0]):
            done[part] = part.func(inner[0] * _UNIT if inner[0].is_number else inner[0])
        elif part.func in _ANALYTIC:
            weight, rest = part.args[0].as_coeff_Mul(rational=True)
            done[part] = part.func(sign(weight) * reals[abs(weight), rest])
        else:
            done[part] = reals[part]
    return done[number]


def _is_simple(expression: sympy.Expr) -> bool:
    """Whether its rationals are small enough to be the degrees of polynomials."""
    return all(max(abs(number.p), number.q) <= MAX_DEGREE for number in expression.atoms(sympy.Rational))
