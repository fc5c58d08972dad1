"""`rsi --help`."""

import importlib
import pkgutil
import re
import subprocess
import sys

import click

import rsi_cli.commands
from rsi_cli.main import cli


def listed(text):
    sections = re.findall(r"^(\w[^\n]*):\n((?:  .*\n?)+)", text, re.MULTILINE)
    return {
        job: [line.split()[0] for line in body.splitlines()] for job, body in sections if job != "Options"
    }


def below(command):
    for each in getattr(command, "commands", {}).values():
        yield each
        yield from below(each)


def test_every_command_is_in_one_group_and_takes_one_line():
    modules = pkgutil.walk_packages(rsi_cli.commands.__path__, "rsi_cli.commands.")
    values = (value for each in modules for value in vars(importlib.import_module(each.name)).values())
    defined = {value for value in values if isinstance(value, click.Command)}
    on_top = defined - {each for command in defined for each in below(command)}

    groups = listed(click.Context(cli, terminal_width=78).get_help())

    assert sorted(name for group in groups.values() for name in group) == sorted(each.name for each in on_top)


def test_the_help_begins_with_the_everyday_commands_and_imports_none():
    code = "import sys, rsi_cli.main as m; m.cli.main(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert next(iter(listed(printed).values())) == ["report", "lint", "evolve", "adopt", "revert"]
    assert re.findall(r"rsi_cli\.commands\.\S+", printed) == []
