"""Proofs of Lipschitz constants, and their checker, which uses rationals only and imports no engine."""

from exactcomp.certificates.certificate import Certificate, CertificateError
from exactcomp.certificates.checker import verify

__all__ = ["Certificate", "CertificateError", "verify"]
