"""Class names are unique, public functions have networkx's sections, and test folders mirror the packages."""

import ast
import inspect
from collections import Counter
from typing import NoReturn

import exactcomp as ec
from tests.test_imports import ROOT, sources


def public_members(module):
    for name in module.__all__:
        value = getattr(module, name)
        yield from public_members(value) if inspect.ismodule(value) else [value]


def missing_sections(function):
    signature = inspect.signature(function)
    needed = {
        "Parameters": bool(signature.parameters),
        "Returns": signature.return_annotation not in (None, NoReturn),
        "Raises": True,
        "Examples": True,
    }
    text = inspect.getdoc(function) or ""
    return [title for title, is_needed in needed.items() if is_needed and f"\n{title}\n---" not in text]


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in sources().values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_each_package_and_engine_has_a_folder_of_tests():
    library = ROOT / "exactcomp"
    packages = [path.parent.relative_to(library) for path in library.glob("*/__init__.py")]
    packages += [path.parent.relative_to(library) for path in library.glob("engines/*/__init__.py")]
    assert [package for package in packages if not any((ROOT / "tests" / package).rglob("test_*.py"))] == []


def test_public_functions_have_their_sections():
    functions = list(filter(inspect.isfunction, public_members(ec)))
    assert ec.spoon.network in functions
    assert {function: missing for function in functions if (missing := missing_sections(function))} == {}
    assert missing_sections(public_members) == ["Parameters", "Returns", "Raises", "Examples"]


def test_public_classes_have_an_example():
    classes = list(filter(inspect.isclass, public_members(ec)))
    assert ec.claims.Result in classes
    assert [each for each in classes if ">>> " not in (each.__doc__ or "")] == []
