"""`verify`, which hands a certificate to the checker of its format."""

from os import PathLike
from typing import Any

from exactcomp.certificates.certificate import EXTREMUM, PROPERTY, Certificate, CertificateError, Data
from exactcomp.certificates.lipschitz import check_lipschitz
from exactcomp.certificates.properties import check_extremum, check_property
from exactcomp.core.composition import Composition, require_composition
from exactcomp.core.errors import InputError, quote
from exactcomp.core.properties import Property


def verify(
    F: Composition, certificate: Certificate | Data | str | PathLike[str], property: Property | None = None
) -> Any:
    """Check a certificate for F, and return what it proves.

    Parameters
    ----------
    F : Composition
    certificate : Certificate, dict or path
        The certificate, its JSON data, or the file that holds it.
    property : Property, optional
        A property from `ec.load`. The certificate is rejected unless it proves this one.

    Returns
    -------
    Bounds or Property
        The bounds on a Lipschitz constant or an extremum, for the domain and the norm that the certificate names, or
        the property that holds.

    Raises
    ------
    CertificateError
        If the certificate does not prove its statement for F.
    InputError
        If it is not a certificate of a known version.

    Examples
    --------
    >>> import exactcomp as ec
    >>> F = ec.factor("Max(x, y) - Abs(x + y)")
    >>> ec.verify(F, ec.lipschitz(F, (-1, 1)).certificate)
    Bounds(exactly 3)
    """
    require_composition(F, "F")
    if property is not None and not isinstance(property, Property):
        raise InputError(f"property is {quote(property)}; expected one from ec.load")
    if isinstance(certificate, str | PathLike):
        certificate = Certificate.load(certificate)
    elif not isinstance(certificate, Certificate):
        certificate = Certificate(certificate)
    data = certificate.data
    try:
        if data["format"] == PROPERTY:
            return check_property(F, data, property)
        if property is not None:
            raise CertificateError("it is not the certificate of a property")
        if data["format"] == EXTREMUM:
            return check_extremum(F, data)
        check_lipschitz(F, data)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = error if isinstance(error, InputError) else "a part of its proof is missing or has the wrong form"
        raise CertificateError(f"the certificate is malformed, or made for another function: {cause}") from None
    return certificate.stated_bounds(F.scale)
