"""Certificates of Lipschitz constants, and their checker.

The lower bound is the norm of the Jacobian at a witness. The upper bound is a branch-and-bound tree. Each split divides
a region along a breakpoint of one unit, Farkas multipliers prove which units are stable on each region, and at each
leaf the chain rule in interval arithmetic bounds the Jacobian, as in LipBaB (Bhowmick, D'Souza and Raghavan, 2021).

The checker solves no linear program and uses no float. It shares no code with the engines or with `exactcomp.circuit`,
on purpose: a fault there cannot make it accept a false bound. docs/certificates.md gives the format, and the order in
which to read these files.
"""

from exactcomp.certificates.certificate import Certificate, CertificateError
from exactcomp.certificates.checker import verify

__all__ = ["Certificate", "CertificateError", "verify"]
