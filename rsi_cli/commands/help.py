"""`rsi help` and `rsi completion`."""

import click
from click.shell_completion import get_completion_class

from rsi_cli import output
from rsi_core.errors import UsageError


@click.command()
@click.argument("command", nargs=-1)
def help(command: tuple[str, ...]) -> None:
    """Show the commands, or one command's options."""
    context = click.get_current_context().find_root()
    for name in command:
        found = (
            context.command.get_command(context, name) if isinstance(context.command, click.Group) else None
        )
        if found is None:
            raise UsageError(f"`{context.command_path} {name}` is not a command. `rsi help` lists them.")
        context = click.Context(found, parent=context, info_name=name)
    text = context.get_help()
    output.result({"help": text}, text)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    It knows commands, runs, labels and library entries. Add `eval "$(rsi completion bash)"` to your
    shell's start-up file.
    """
    kind = get_completion_class(shell)
    assert kind is not None
    script = kind(click.get_current_context().find_root().command, {}, "rsi", "_RSI_COMPLETE").source()
    output.result({"script": script}, script)
