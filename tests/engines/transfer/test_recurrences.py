"""Sequences with linear recurrences: their signs, maxima and closed forms, against their terms."""

import pytest
import sympy
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactcomp.core.numbers import to_sympy
from exactcomp.engines.transfer.closed_forms import closed_form, condition, value_at
from exactcomp.engines.transfer.recurrences import Recurrence, larger, positive
from tests.examples import examples

k = sympy.Symbol("k", integer=True, positive=True)
ROOTS = st.sampled_from([mpq(r) for r in ("1", "-1", "2", "-2", "1/2", "9/10", "11/10", "0")])
TERMS = st.lists(st.tuples(st.integers(-40, 40), st.integers(0, 2), ROOTS), min_size=1, max_size=3)


def sequence(terms):
    def term(n):
        return sum(weight * n**power * root**n for weight, power, root in terms)

    return term, Recurrence.of(term, 1, 3 * len(terms))


@examples(1)
@given(TERMS, TERMS)
def test_signs_and_maxima_hold_far_beyond_the_first_terms(first, second):
    f, F = sequence(first)
    g, G = sequence(second)
    most = larger(F, G)
    for n in [*range(150), 400, 401]:
        assert F.signs(n) == (f(n) > 0) - (f(n) < 0)
        assert most(n) == max(f(n), g(n))
    holds = condition(positive(F).signs, k)
    assert [bool(holds.subs(k, n + 1)) for n in range(0, 60, 7)] == [f(n) > 0 for n in range(0, 60, 7)]


@examples(0.5)
@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-3, 3)), min_size=1, max_size=5))
def test_a_closed_form_gives_every_term(pairs):
    relation, terms = ([mpq(x) for x in column] for column in zip(*pairs, strict=True))
    found = Recurrence.continuing(terms, relation)
    formula = closed_form(found, k)
    while len(terms) < 30:
        terms.append(sum(a * b for a, b in zip(relation, terms[-len(relation) :], strict=True)))
    assert not formula.has(sympy.I)
    assert [sympy.expand(formula.subs(k, n)) for n in range(1, 8)] == list(map(to_sympy, terms[:7]))
    assert value_at(found, 30) == to_sympy(terms[29])


@pytest.mark.parametrize("relation", [(1, 1), (-1, 3), (1, 1, 0), (-1, 0, 2)])
@pytest.mark.parametrize("first", [(89, -55, 34), (13, 5, 2), (0, 0, -1)])
def test_signs_with_irrational_roots(relation, first):
    found = Recurrence.continuing(list(map(mpq, first[: len(relation)])), list(map(mpq, relation)))
    assert [found.signs(n) for n in range(200)] == [(found(n) > 0) - (found(n) < 0) for n in range(200)]


def test_a_transient_that_is_too_long_is_refused():
    unsolved = larger(Recurrence.of(lambda n: mpq(10**6 + 1, 10**6) ** n, 0, 1), mpq(10**6))
    assert unsolved.reason == "limit"
    assert "transient" in unsolved.message


def test_what_is_made_from_an_unsolved_sequence_is_unsolved():
    known = Recurrence.continuing([mpq(1)], [mpq(2)])
    unsolved = positive(Recurrence.continuing([mpq(1), mpq(0)], [mpq(-1), mpq(6, 5)]))
    assert "irrational roots" in unsolved.message
    results = [known + unsolved, mpq(2) * unsolved, known - unsolved, 1 - unsolved, known * unsolved, -unsolved]
    results += [larger(known, unsolved), positive(unsolved), unsolved.sampled(1, 2), unsolved.after([mpq(0)])]
    results += [Recurrence.interleaved([known, unsolved]), known.after([unsolved(0)])]
    assert all(result is unsolved for result in results)
