"""Certificates of properties, extrema and Lipschitz constants, and their checker.

Each upper bound is a branch-and-bound tree, and each lower bound is the value at a witness. For a property or an
extremum, weak duality shows at each leaf that no point there is a counterexample. For a Lipschitz constant, Farkas
multipliers prove which units are stable on each region, and at each leaf the chain rule in interval arithmetic bounds
the Jacobian, as in LipBaB (Bhowmick, D'Souza and Raghavan, 2021).

The checker solves no linear program. Its only floats are those of `layers` and `boxes`, whose rounding error it bounds.
It shares no code with the engines or with `exactcomp.circuit`, on purpose: a fault there cannot make it accept a false
statement. docs/reference/certificates.md gives the formats, and the order in which to read these files.
"""

from exactcomp.certificates.certificate import Certificate, CertificateError
from exactcomp.certificates.checker import verify

__all__ = ["Certificate", "CertificateError", "verify"]
