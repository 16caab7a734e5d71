"""The library has no circle of imports, and uses only the public interfaces of its dependencies."""

import ast
import pickle
import re
import subprocess
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import networkx as nx

import exactcomp as ec

ROOT = Path(__file__).parent.parent
PACKAGES = ("exactcomp", "proofs_checks")
# Public in spite of their underscore: the methods of a named tuple, and the documented way to end a process.
PYTHON_NAMES = {"_replace", "_asdict", "_make", "_fields", "_exit"}
# What a subclass defines for SymPy or IPython to call. It may be called on `self` and `super()` only.
HOOK = re.compile(r"_(print_[A-Z]\w*|eval_(evalf|power)|sympystr|latex|repr_\w+_)")
# The names that SymPy's reference documents under a submodule and that `sympy` itself lacks.
SYMPY_IMPORTS = {
    "sympy.functions.elementary.piecewise.ExprCondPair",
    "sympy.logic.boolalg.Boolean",
    "sympy.logic.boolalg.BooleanFalse",
    "sympy.logic.boolalg.BooleanTrue",
    "sympy.printing.latex.LatexPrinter",
}


@cache
def sources():
    """The syntax tree of each module. A package's stub counts as part of it, since it lists what loads lazily."""
    trees = {}
    for path in sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py*")):
        if path.suffix in (".py", ".pyi"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            trees.setdefault(name, ast.Module([], [])).body += ast.parse(path.read_text(encoding="utf-8")).body
    return trees


def imported_by(module, tree):
    """The full names that are imported anywhere: in functions, for type checking, and by `import_module`."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=source, names=names, level=level):
                base = [module] * level + [source] * bool(source)  # only the stubs import relatively
                yield from (".".join([*base, alias.name]) for alias in names)
            case ast.Call(func=ast.Name("import_module") | ast.Attribute(attr="import_module"), args=[argument]):
                if isinstance(argument, ast.Constant):
                    yield argument.value


def circles(trees):
    graph = nx.DiGraph()
    for module, tree in trees.items():
        for name in imported_by(module, tree):
            graph.add_edge(module, name if name in trees else name.rpartition(".")[0])
    return [sorted(part) for part in nx.strongly_connected_components(graph) if len(part) > 1]


def is_private(name):
    return name == "__xnew__" or (name.startswith("_") and not name.endswith("__") and name != "_")


def own_names(tree):
    """The names of methods and of class attributes, and the attributes that are set on `self`."""
    for node in ast.walk(tree):
        match node:
            case ast.ClassDef(body=body):
                for statement in body:
                    targets = getattr(statement, "targets", [getattr(statement, "target", statement)])
                    yield from (getattr(target, "id", getattr(target, "name", "")) for target in targets)
            case ast.Attribute(value=ast.Name("self"), attr=name, ctx=ast.Store()):
                yield name


def borrowed_names(trees):
    """The private names that are used, though the library does not define them."""
    own = {name for tree in trees.values() for name in own_names(tree) if not HOOK.fullmatch(name)} | PYTHON_NAMES
    for module, tree in trees.items():
        for name in imported_by(module, tree):
            package, *parts = name.split(".")
            is_internal = package in ("sympy", "mpmath") and len(parts) > 1 and name not in SYMPY_IMPORTS
            if package not in PACKAGES and (is_internal or any(map(is_private, parts))):
                yield f"{module}: {name}"
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(value=ast.Name("self") | ast.Call(func=ast.Name("super")), attr=name) if (
                    HOOK.fullmatch(name)
                ):
                    pass
                case (
                    ast.Attribute(attr=name)
                    | ast.Call(func=ast.Name("getattr" | "setattr" | "hasattr"), args=[_, ast.Constant(str(name)), *_])
                ) if is_private(name) and name not in own:
                    yield f"{module}: {name}"


def test_there_is_no_circle_of_imports():
    assert circles(sources()) == []


def test_no_private_name_of_a_dependency_is_used():
    assert list(borrowed_names(sources())) == []


def test_subclasses_override_no_private_method_of_sympy_but_its_hooks():
    """A name that the library defines itself passes the test above, although it may stand in for one of SymPy's."""
    defined = {
        statement.name
        for tree in sources().values()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef) and any(ast.unparse(base).startswith("sympy.") for base in node.bases)
        for statement in node.body
        if isinstance(statement, ast.FunctionDef) and is_private(statement.name)
    }
    assert "_eval_evalf" in defined
    assert [name for name in defined if not HOOK.fullmatch(name)] == []


def test_the_checks_notice_faults():
    texts = {
        "a": "def f():\n import b\nfrom numba import _helperlib\nfrom sympy.core.alphabets import greeks",
        "b": "if TYPE_CHECKING:\n from a import f\nx._argset = getattr(x, '_mpf_')\nx._eval_evalf(5)",
    }
    trees = {name: ast.parse(text) for name, text in texts.items()}
    assert circles(trees) == [["a", "b"]]
    assert len(list(borrowed_names(trees))) == 5


def test_every_dependency_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    listed = [
        *project["dependencies"],
        *(line for extra in project["optional-dependencies"].values() for line in extra),
    ]
    declared = {re.match(r"[\w-]+", line)[0] for line in listed}
    used = {name.partition(".")[0] for module, tree in sources().items() for name in imported_by(module, tree)}
    providers = packages_distributions()
    for package in used - {*sys.stdlib_module_names, *PACKAGES}:
        assert declared & {name.lower().replace("_", "-") for name in providers.get(package, [package])}, package


IMPORT_EVERYTHING = """
import importlib, inspect, sys, warnings

def definitions():
    for name, module in list(sys.modules.items()):
        for key, value in list(getattr(module, "__dict__", {}).items()):
            yield (name, key), value
            if issubclass(type(value), type) and vars(value).get("__module__") == name:
                yield from (((name, key, inner), entry) for inner, entry in list(vars(value).items()))

def is_ours(value):
    function = value.__func__ if type(value) in (classmethod, staticmethod) else value
    function = function.fget if type(function) is property else function
    return type(function) is type(is_ours) and function.__globals__.get("__name__", "").startswith(PACKAGES)

def noting_ours(original):
    def change(*arguments, **options):
        caller = inspect.currentframe().f_back.f_globals["__name__"]
        before = list(warnings.filters)
        original(*arguments, **options)
        if caller.startswith(PACKAGES):
            ours.extend(entry for entry in warnings.filters if entry not in before)
    return change

PACKAGES = ("exactcomp", "proofs_checks")
ours = []
warnings.filterwarnings = noting_ours(warnings.filterwarnings)
warnings.simplefilter = noting_ours(warnings.simplefilter)
for name in sys.argv[1:]:
    importlib.import_module(name)
print([entry for entry in ours if entry in warnings.filters])
print([place for place, value in definitions() if not place[0].startswith(PACKAGES) and is_ours(value)])
"""


def run(code, *arguments, stdin=b""):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True, cwd=ROOT).stdout.decode()


def test_importing_patches_nothing_and_leaves_no_warning_filter():
    modules = [name for name in sources() if name.startswith("exactcomp") and not name.endswith("__main__")]
    assert run(IMPORT_EVERYTHING, *modules).split() == ["[]", "[]"]


def test_the_package_loads_lazily():
    assert run("import sys, exactcomp; print({'numpy', 'sympy', 'matplotlib'} & set(sys.modules))").strip() == "set()"


def test_unpickled_objects_display_without_any_import():
    F = ec.factor("Abs(x)")
    G = ec.factor("Abs(x) + y")
    values = [F, ec.maximum(F, (0, 1)), ec.pieces(F, (-1, 1)), ec.pieces(G, (-1, 1)), ec.factor_table(F, (0, 1))]
    code = (
        "import pickle, sys; values = pickle.load(sys.stdin.buffer); "
        "print(ascii([value._repr_html_() for value in values])); "
        "from matplotlib.figure import Figure; "
        "print(values[0].plot((0, 1), ax=Figure().subplots()).lines[0].get_xydata().tolist())"
    )
    html, points = run(code, stdin=pickle.dumps(values)).splitlines()
    assert html == ascii([value._repr_html_() for value in values])
    assert points == "[[0.0, 0.0], [1.0, 1.0]]"
