"""Writes docs/api.md from the docstrings: `python docs/build_api.py`. A test checks that the page is current."""

import inspect
import re
from pathlib import Path
from types import ModuleType

import exactcomp as ec

PAGE = Path(__file__).with_name("api.md")


def _signature(function):
    bare = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self":
            bare.append(parameter.replace(annotation=inspect.Parameter.empty))
    return re.sub(r"mpq\((\d+),(\d+)\)", r"\1/\2", str(inspect.Signature(bare)))


def _prose(member):
    """The docstring up to its first section or example."""
    return re.split(r"^\w+\n-+$|>>>", inspect.getdoc(member) or "", flags=re.MULTILINE)[0].strip()


def _sections(member):
    """The entries under Parameters, Returns and Raises that have a description, as a list."""
    lines = []
    sections = re.split(r"^(\w+)\n-+\n", inspect.getdoc(member) or "", flags=re.MULTILINE)[1:]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in ("Parameters", "Attributes", "Returns", "Raises"):
            verb = f"{title} " if title in ("Returns", "Raises") else ""
            for head, text in re.findall(r"^(\S.*)\n((?: .*\n?)+)", body, flags=re.MULTILINE):
                lines.append(f"- {verb}`{head.partition(' : ')[0]}`: {' '.join(text.split())}")
    return lines


def _entry(name, member):
    if not inspect.isclass(member):
        return [f"### `{name}{_signature(member)}`", _prose(member), "\n".join(_sections(member))]
    lines = _sections(member)
    for attribute, value in vars(member).items():
        value = getattr(value, "func", getattr(value, "fget", value))
        if not attribute.startswith("_") and inspect.isfunction(value) and value.__doc__:
            call = _signature(value) if inspect.isfunction(vars(member)[attribute]) else ""
            lines.append(f"- `.{attribute}{call}`: {' '.join(_prose(value).split())}")
            lines += [f"  {line}" for line in _sections(value)]
    return [f"### `{name}`", _prose(member), "\n".join(lines)]


def _section(prefix, module):
    members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    blocks = [f"## `{prefix}`"]
    for name, member in members.items():
        is_repeated = module is not ec and name in ec.__all__ and getattr(ec, name) is member
        if (inspect.isclass(member) or inspect.isfunction(member)) and not is_repeated:
            blocks += _entry(f"{prefix}.{name}", member)
    for name, member in members.items():
        if isinstance(member, ModuleType) and len(inner := _section(f"{prefix}.{name}", member)) > 1:
            blocks += inner
    return blocks


def render():
    blocks = ["# API", "`docs/build_api.py` makes this page from the docstrings. `help(ec.NAME)` also shows examples."]
    return "\n\n".join(filter(None, blocks + _section("ec", ec))) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
