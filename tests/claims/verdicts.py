import exactcomp as ec


def run(checker, *, check=None, **options):
    """The result of a checker as a claim of its own."""
    return ec.check(ec.claim("test.claim", "A statement", **options)(checker), **(check or {}))[0]
