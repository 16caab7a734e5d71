"""Certificates of Lipschitz constants on polyhedra and unbounded domains."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from sympy import oo

import exactcomp as ec
from exactcomp.certificates import CertificateError
from exactcomp.cli import main

DOMAINS = [
    ec.polyhedron("x0 >= 0", "x1 > 0", "x0 + x1 < 1"),
    ec.polyhedron("x0 + x1 <= 1", "x0 - x1 <= 1", "x1 - x0 <= 1", "-x0 - x1 <= 1"),
    ec.polyhedron("x0 >= 2*x1 + 1"),
    (-oo, oo),
    [(2, oo), (1, 1)],
]
FORMULAS = [
    "Max(x, y) - Abs(x + y) + 5*Max(x + y - 1, 0)",
    "Abs(x) + 3*Max(y - 7, 0)",
    "Piecewise((x + y, x > 2*y), (3*y, True))",
    "sign(4*x - y - 9) + sign(4*x - 1)",
]


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("formula", FORMULAS)
def test_the_constant_is_proved(formula, domain):
    F = ec.factor(formula)
    for norm in ("inf", 1, 2):
        bounds = ec.lipschitz(F, domain, norm)
        assert bounds.certificate.data["version"] == 2
        assert ec.verify(F, json.loads(json.dumps(bounds.certificate.data))) == bounds


@pytest.mark.parametrize("domain", DOMAINS[1:4])
def test_a_network(domain):
    random = np.random.default_rng(0)
    N = ec.network([(random.normal(size=shape), random.normal(size=shape[0])) for shape in [(8, 2), (8, 8), (1, 8)]])
    bounds = ec.lipschitz(N, domain)
    assert ec.verify(N, bounds.certificate) == bounds


def test_a_proof_holds_for_no_other_domain():
    F = ec.factor(FORMULAS[0])
    data = ec.lipschitz(F, DOMAINS[0]).certificate.data
    wider = [[{"0": "-1", "1": "-1"}, "11/10", ">="]]
    flat = [*data["domain"], [{"0": "1", "1": "1"}, "-1", ">="]]
    for change in ({"domain": wider}, {"domain": []}, {"version": 1}, {"domain": flat, "witness": ["1/2", "1/2"]}):
        with pytest.raises(CertificateError):
            ec.verify(F, data | change)
    G = ec.factor("Abs(x) + Max(x - 100, 0)")
    with pytest.raises(CertificateError):
        ec.verify(G, ec.lipschitz(G, (0, 50)).certificate.data | {"version": 2, "domain": [], "box": [["0", "oo"]]})


def test_the_command_names_the_domain(tmp_path):
    ec.lipschitz(ec.factor(FORMULAS[0]), DOMAINS[2]).certificate.save(tmp_path / "proof.json")
    result = CliRunner().invoke(main, ["verify", FORMULAS[0], str(tmp_path / "proof.json")])
    assert "0.5*x0 - x1 >= 0.5" in result.output
    assert "verified" in result.output
