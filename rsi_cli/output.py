"""What a command prints: results on stdout, progress on stderr, or one JSON object under `--json`."""

import json
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from rsi_core.text import inert

Command = TypeVar("Command", bound=Callable[..., Any])
_JSON = "rsi.json"


def json_option(command: Command) -> Command:
    def remember(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
        context.meta[_JSON] = context.meta.get(_JSON, False) or wanted

    return click.option(
        "--json", is_flag=True, expose_value=False, callback=remember, help="Print one JSON object."
    )(command)


def use_json() -> None:
    click.get_current_context().meta[_JSON] = True


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_JSON))


def result(data: Mapping[str, object], show: str | Callable[[], object] | None = None) -> None:
    """End a command: print `data` under `--json`, else print or call `show`, and name the next command, if any."""
    if wants_json():
        click.echo(json.dumps(data))
        return
    if isinstance(show, str):
        say(show)
    elif show:
        show()
    if data.get("next"):
        say(f"next: {data['next']}")


def paint(text: str, colour: str | None = None, bold: bool = False) -> str:
    """`click.echo` takes the colour off again where there is no terminal."""
    plain = os.environ.get("NO_COLOR") or not text or not (colour or bold)
    return inert(text) if plain else click.style(inert(text), fg=colour, bold=bold or None)


def say(text: str = "", colour: str | None = None, *, bold: bool = False, err: bool = False) -> None:
    click.echo(paint(text, colour, bold), err=err)


def progress(text: str) -> None:
    say(text, err=True)
