"""The `exactcomp` command. Its modules import the rest of the package only when they run, so that --help is quick."""

import atexit
import gc
from difflib import get_close_matches
from importlib import import_module
from itertools import takewhile
from typing import Any

import click

from exactcomp import __version__
from exactcomp.core.errors import Error

COMMANDS = ("check", "analyze", "inner", "lipschitz", "decide", "verify", "plot", "spoon", "transport")


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"exactcomp.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        # Commands that take formulas let unknown options through, as a formula may begin with a minus sign.
        if command is not None and command.context_settings.get("ignore_unknown_options"):
            known = ["--help", *(text for option in command.params for text in option.opts + option.secondary_opts)]
            for word in takewhile(lambda word: word != "--", rest):
                option = word.partition("=")[0]
                if option.startswith("--") and option not in known:
                    raise click.NoSuchOption(option, possibilities=get_close_matches(option, known), ctx=ctx)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (Error, OSError) as error:
            from exactcomp.cli.output import printable

            raise _BadInput(printable(str(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="exactcomp")
def main() -> None:
    """Exact answers about compositions of piecewise-linear functions."""
    # Most of a small command is imports, whose objects Python would search for cycles again and again, and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
