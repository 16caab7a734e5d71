"""`exactcomp check`: run claims and print their verdicts."""

import click

import exactcomp as ec
from exactcomp.cli.arguments import json_option
from exactcomp.cli.output import print_json


@click.command()
@click.argument("selection", nargs=-1, metavar="[ID | PATTERN | FILE.py]...")
@json_option
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--self-test", is_flag=True)
@click.option("--jobs", type=click.IntRange(1), default=1)
def check(selection: tuple[str, ...], as_json: bool, seed: int, self_test: bool, jobs: int) -> None:
    """Check the papers' statements, or the claims of your own file."""
    results = ec.check(*selection, seed=seed, self_test=self_test)
    if as_json:
        print_json(results.to_json())
    else:
        for r in results:
            click.echo(f"{'' if r.ok else 'UNEXPECTED '}{r.seconds:.2f}s n={r.instances} {r!r}\n{r.traceback}".strip())
    raise SystemExit(0 if results.ok else 1)
