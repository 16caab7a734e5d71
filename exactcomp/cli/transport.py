"""`exactcomp transport`."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import asdict
from decimal import ROUND_CEILING, Context, Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import exactcomp as ec
from exactcomp.cli.arguments import json_option
from exactcomp.cli.output import print_json, print_table, printable
from exactcomp.cli.plot import PICTURE, save_picture

if TYPE_CHECKING:
    from exactcomp.constructions.transport import Problem, TransportApproximation

# Without --points, the sample takes about this many evaluations of a term of the field: a second or two.
SAMPLE_WORK = 20_000_000


@click.command()
@click.argument("file", metavar="PROBLEM.toml", type=click.Path(exists=True, dir_okay=False))
@click.option("--eps", required=True, metavar="E", help="The error that the network must stay within.")
@click.option("--characteristics", is_flag=True, help="Build the characteristics z, not the solution u.")
@click.option("--paper", is_flag=True, help="Take the paper's numbers of steps, sweeps and cells.")
@click.option("--points", type=click.IntRange(1, 10**6), metavar="N", help="How many points to compare with SciPy.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The seed of those points.")
@click.option("--plot", help="Draw the result and its error to a .png, .svg or .pdf.", **PICTURE)
@click.option("--save", type=click.Path(dir_okay=False), help="Write the network to a .json or .onnx file.")
@json_option
def transport(
    file: str,
    eps: str,
    characteristics: bool,
    paper: bool,
    points: int | None,
    seed: int,
    plot: Path | None,
    save: str | None,
    as_json: bool,
) -> None:
    """Build a network within E of the solution of a parametric transport equation.

    For a problem with neither initial values nor a source it builds the characteristics.
    """
    problem = ec.transport.load(file)
    build = ec.transport.characteristics if characteristics or not problem.has_data else ec.transport.solution
    network = build(problem, eps, parameters="paper" if paper else "least")
    work = network.steps * network.sweeps * network.cells * len(problem.names) * problem.dimension
    count = points or min(max(SAMPLE_WORK // work, 16), 1000)
    report = _report(problem, network, eps, count, seed)
    if as_json:
        print_json(report)
    else:
        print_table(_rows(report))
    if save:
        with warnings.catch_warnings(action="ignore", category=ec.formats.RoundingWarning):
            for note in ec.save(network.composition, save):
                click.echo(printable(f"Note: {save}: {note}"), err=True)
    if plot:
        save_picture(ec.plot.draw_transport(problem, network, points=min(count, 300), rng=seed), plot)


def _report(problem: Problem, network: TransportApproximation, eps: str, count: int, seed: int) -> dict[str, Any]:
    sample = ec.transport.sample(problem, count, seed)
    # These concern the characteristics forward in time, which may blow up where the solution is sound.
    constants = paper = None
    with suppress(ec.Error):
        constants = asdict(problem.constants())
        counted = ec.transport.paper_parameters(problem, eps)
        paper = {key: getattr(counted, key) for key in ("steps", "sweeps", "cells", "weights")}
    return {
        "function": network.function,
        "inputs": list(problem.names),
        "error_bound": network.error_bound,
        "error_seen": float(abs(network.composition.evaluate(sample) - network.reference(problem, sample)).max()),
        "points": count,
        **{key: getattr(network, key) for key in ("steps", "sweeps", "cells", "weights", "stored_weights")},
        "constants": constants,
        "paper": paper,
    }


def _rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    from exactcomp.core.number_text import short_text

    def sizes(of: dict[str, Any]) -> str:
        return f"K = {of['steps']}, μ = {of['sweeps']}, q = {short_text(of['cells'], 12)}"

    constants = report["constants"]
    paper = report["paper"]
    symbols = {"speed": "A", "lipschitz": "L", "space_lipschitz": "λ", "time_lipschitz": "Lₜ"}
    rows = [
        ("network", f"{report['function']} of ({', '.join(report['inputs'])})"),
        ("error bound", _above(report["error_bound"])),
        ("error seen", f"{report['error_seen']:.3g} at {report['points']:,} points, against SciPy's RK45"),
        ("steps, sweeps, cells", sizes(report)),
        ("weights", f"{report['weights']:,} written out, {report['stored_weights']:,} stored"),
    ]
    if constants:
        rows.append(("field", ", ".join(f"{symbol} ≤ {_above(constants[key])}" for key, symbol in symbols.items())))
    if paper:
        weights = f", {Decimal(paper['weights']):.2g} weights" if paper["weights"] else ""
        rows.append(("the paper's z", sizes(paper) + weights))
    return rows


def _above(bound: Any) -> str:
    """An upper bound in three digits, rounded up."""
    return f"{Context(3, ROUND_CEILING).divide(bound.p, bound.q):g}" if bound.is_Rational else "∞"
