"""`exactcomp decide`."""

from __future__ import annotations

import csv
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import exactcomp as ec
from exactcomp.cli import arguments
from exactcomp.cli.output import print_json, printable

if TYPE_CHECKING:
    from exactcomp.core.properties import Decision, Property

Report = dict[str, Any]
# The networks and properties that a process keeps while it runs a list.
KEPT_FILES = 64


class Instance(NamedTuple):
    network: str
    property: str
    time_limit: float | None


@click.command(context_settings=arguments.TAKES_FORMULAS)
@click.argument("network", required=False)
@click.argument("property_path", metavar="[PROPERTY]", required=False)
@arguments.box_option
@click.option("--instances", metavar="CSV", help="Decide each row: network, property and perhaps a time limit.")
@click.option("--time-limit", metavar="S", callback=arguments.checked_seconds, help="The seconds for one instance.")
@click.option("--certificate", type=click.Path(dir_okay=False), metavar="OUT", help="Write the proof here.")
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Use this many cores.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the instances on the Dask cluster with this scheduler.")
@arguments.max_pieces_option
@arguments.loading_options
@arguments.json_option
def decide(
    network: str | None,
    property_path: str | None,
    box: arguments.BoxOption,
    instances: str | None,
    time_limit: float | None,
    certificate: str | None,
    jobs: int,
    scheduler: str | None,
    max_pieces: int | None,
    as_json: bool,
) -> None:
    """Decide a property of a network or a formula: a VNN-LIB file, or a condition such as 'y0 > y1' with --box.

    For a file, the first line is unsat if the property holds, or sat if a counterexample follows. For a condition it is
    holds or fails. It may also be timeout, or unknown if a limit on pieces or mere bounds leave the question open.
    """
    limits = arguments.given(max_pieces=max_pieces)
    if instances is None:
        if network is None or property_path is None or scheduler:
            raise click.UsageError("expected NETWORK and PROPERTY, or else --instances, which --scheduler needs")
        _decide_one(Instance(network, property_path, time_limit), box, certificate, as_json, limits | {"jobs": jobs})
    elif network or certificate or arguments.has_domain(box):
        raise click.UsageError("--instances takes no NETWORK, --box, --where or --certificate")
    else:
        task = partial(_row_report, os.path.dirname(os.path.abspath(instances)), arguments.loading(), limits)
        _print_rows(_reports(task, _read_instances(instances, time_limit), jobs, scheduler), as_json)


def _decide_one(
    instance: Instance, box: arguments.BoxOption, certificate: str | None, as_json: bool, limits: dict[str, Any]
) -> None:
    from exactcomp.core.budget import bounds_on_interrupt

    F = arguments.read_function(instance.network)
    is_condition = re.search("[<>=≤≥≠]", instance.property) and not os.path.exists(instance.property)
    claim = instance.property if is_condition else arguments.load_property(instance.property)
    if is_condition or arguments.has_domain(box):
        limits = limits | {"box": arguments.read_box(box, F)}
    if certificate is not None:
        arguments.require_room(certificate, instance.network, instance.property)
    with bounds_on_interrupt():
        decision, report = _decided(F, claim, instance, limits)
    if as_json:
        print_json(report)
    else:
        _print_result(report)
    if certificate is not None and decision.certificate is not None:
        decision.certificate.save(certificate)
    elif certificate is not None and decision.holds:
        raise arguments.no_certificate(instance.network)
    elif certificate is not None:
        click.echo("No certificate was written, as only a property that holds has one.", err=True)


def _decided(
    F: ec.Composition, claim: Property | str, instance: Instance, options: dict[str, Any]
) -> tuple[Decision, Report]:
    from exactcomp.cli.counterexamples import counterexample, outputs_at
    from exactcomp.formats.files import float_type

    start = time.monotonic()
    decision = ec.decide(F, claim, time_limit=instance.time_limit, **options)
    seconds = time.monotonic() - start
    yes, no = ("holds", "fails") if isinstance(claim, str) else ("unsat", "sat")
    report: Report = {"result": yes if decision.holds else no, "seconds": round(seconds, 4)}
    if decision.holds is None:
        is_late = seconds >= (inf if instance.time_limit is None else instance.time_limit)
        report |= {"result": "timeout" if is_late else "unknown", "reason": decision.reason}
    elif decision.witness is not None and (isinstance(claim, str) or "box" in options):
        report |= {"witness": list(decision.witness), "outputs": outputs_at(F, decision.witness)}
    elif decision.witness is not None and not isinstance(claim, str):
        report |= counterexample(F, claim, decision.witness, float_type(instance.network))
    return decision, report | {"notes": F.notes}


def _print_result(report: Report) -> None:
    """The competition's format. All else goes to the error stream, so that its tools can read the output."""
    from exactcomp.cli.counterexamples import assignment
    from exactcomp.core.number_text import full_text

    click.echo(report["result"])
    notes = [report["reason"]] if "reason" in report else []
    if report["result"] == "fails":
        for letter, values in (("x", report["witness"]), ("y", report["outputs"])):
            click.echo("\n".join(f"{letter}{index} = {full_text(value)}" for index, value in enumerate(values)))
    elif "witness" in report:
        click.echo(assignment(report["witness"], report["outputs"]))
    if "survives_rounding" in report:
        notes.append(f"the counterexample {_survival(report)}")
    for note in [*notes, *report["notes"]]:
        click.echo(f"Note: {printable(note)}", err=True)


def _survival(report: Report) -> str:
    return f"{'survives' if report['survives_rounding'] else 'does not survive'} rounding to {report['float_type']}"


def _read_instances(path: str, time_limit: float | None) -> list[Instance]:
    """The rows of the competition's list. A time limit that is given replaces theirs."""
    from exactcomp.measures.options import seconds_of

    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        rows = list(csv.reader(text.splitlines(), delimiter=max(",;\t", key=text.count), skipinitialspace=True))
    except (UnicodeDecodeError, csv.Error):
        raise ec.InputError(f"cannot read {path}: it is not a CSV file in UTF-8") from None
    instances: list[Instance] = []
    for line, row in enumerate(rows, 1):
        network, claim, seconds, *rest = [cell.strip() for cell in [*row, "", "", ""]]
        is_header = not instances and claim and "." not in network + claim
        if is_header or not (network or claim):
            continue
        if not claim.lower().endswith((".vnnlib", ".vnnlib.gz")) or any(rest):
            raise ec.InputError(f"line {line} of {path} is not a row network,property.vnnlib,seconds")
        try:
            instances.append(
                Instance(network, claim, seconds_of(seconds or None) if time_limit is None else time_limit)
            )
        except ec.InputError as error:
            raise ec.InputError(f"line {line} of {path}: {error}") from None
    if not instances:
        raise ec.InputError(f"{path} lists no instances")
    return instances


def _reports(
    task: Callable[[Instance], Report], instances: Sequence[Instance], jobs: int, scheduler: str | None
) -> Iterator[Report]:
    from exactcomp.core.budget import Budget

    with (
        ec.claims.dask_executor(scheduler) if scheduler else nullcontext() as cluster,
        Budget(jobs=min(jobs, len(instances)), executor=cluster).workers() as executor,
    ):
        yield from (map if executor is None else executor.map)(task, instances)


@lru_cache(KEPT_FILES)
def _loaded(path: str, changed: int, options: tuple[tuple[str, Any], ...] | None) -> Any:
    """A function, or without options a property. A worker may outlive a version of the file."""
    return arguments.load_property(path) if options is None else arguments.load_function(path, dict(options))


def _row_report(folder: str, loading: dict[str, Any], limits: dict[str, int], instance: Instance) -> Report:
    """The report on one row. A fault in its files is reported, and does not end the list."""
    names = {"network": instance.network, "property": instance.property}
    paths = [os.path.join(folder, name) for name in names.values()]
    # The competition's lists name the files as they are once unpacked.
    network, claim = (
        f"{path}.gz" if not os.path.exists(path) and os.path.exists(f"{path}.gz") else path for path in paths
    )
    try:
        F = _loaded(network, os.stat(network).st_mtime_ns, tuple(loading.items()))
        wanted = _loaded(claim, os.stat(claim).st_mtime_ns, None)
        return names | _decided(F, wanted, Instance(network, claim, instance.time_limit), limits)[1]
    except (ec.Error, OSError) as error:
        return names | {"result": "error", "seconds": 0, "reason": str(error)}


def _print_rows(reports: Iterator[Report], as_json: bool) -> None:
    """A line of CSV as each instance is done, or one JSON list. The exit status is 2 if one had an error."""
    done = []
    for report in reports:
        done.append(report)
        if not as_json:
            remark = _survival(report) if "witness" in report else report.get("reason", "")
            cells = [*(report[key] for key in ("network", "property", "result", "seconds")), remark]
            csv.writer(sys.stdout, lineterminator="\n").writerow(printable(str(cell)) for cell in cells)
            sys.stdout.flush()
    if as_json:
        print_json(done)
    if any(report["result"] == "error" for report in done):
        raise SystemExit(2)
