"""The entry point: finding the command, and turning every error into a message and an exit code."""

import atexit
import gc
import importlib
import json
import keyword
import os
import sys
from functools import cache
from typing import Any, NoReturn

import click

from rsi_cli import output
from rsi_cli.catalog import COMMANDS, GROUPS
from rsi_core.errors import RsiError, UsageError, explain


@cache
def _with_json(command: click.Command) -> click.Command:
    """Every command and subcommand takes --json."""
    for subcommand in getattr(command, "commands", {}).values():
        _with_json(subcommand)
    return output.json_option(command)


class Root(click.Group):
    last_context: click.Context | None = None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"rsi_cli.commands.{COMMANDS[cmd_name].module}")
        command: click.Command = getattr(module, f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name)
        return _with_json(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in GROUPS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), entry.summary) for name, entry in commands.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from rsi_cli import typos

            typos.refuse_typo(args, COMMANDS)
            args = ["start", "--", *args]
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        self.last_context = ctx
        return super().invoke(ctx)


@click.group(cls=Root, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rsi", message="rsi %(version)s")
@output.json_option
@click.pass_context
def cli(context: click.Context) -> None:
    """Improve a coding agent's harness from evidence of how the agent really behaves.

    `rsi` alone says where this project stands. `rsi TASK...` is short for `rsi start TASK...`.
    `rsi COMMAND --help` lists a command's options.
    """
    from rsi_cli.api import lookup
    from rsi_cli.project import host

    host.state().look_up = lookup.project_if_used
    if context.invoked_subcommand is None:
        from rsi_cli.commands.status import overview

        overview()


def main() -> NoReturn:
    # Collecting garbage during the imports, and once more at the exit, would be a fifth of a command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(cli.main(prog_name="rsi", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        output.progress(error.format_message())
        sys.exit(error.exit_code)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        # Parsing stopped short, so it is not known whether --json was an option or a word of a task.
        _fail(UsageError(error.format_message() + hint), as_json="--json" in sys.argv)
    except click.Abort:
        _fail(RsiError("Interrupted."), _wanted_json())
    except BrokenPipeError:
        os._exit(1)
    except Exception as error:
        if os.environ.get("RSI_DEBUG"):
            raise
        _fail(explain(error), _wanted_json())


def _wanted_json() -> bool:
    context = cli.last_context if isinstance(cli, Root) else None
    if context is None or context.invoked_subcommand is None:
        return "--json" in sys.argv
    with context.scope(cleanup=False):
        return output.wants_json()


def _fail(error: RsiError, as_json: bool) -> NoReturn:
    if as_json:
        click.echo(json.dumps({"error": {"code": error.code, "message": str(error)}}))
    else:
        output.progress(f"error: {error}")
    sys.exit(error.exit_code)
