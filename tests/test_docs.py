"""The reference pages keep up with the code."""

import re
from pathlib import Path

import click

from rsi_cli.main import cli
from rsi_core.settings.schema import Budgets, Settings

ROOT = Path(__file__).parents[1]
EVERYWHERE = {"--json"}


def page(name):
    return (ROOT / "docs" / name).read_text()


def commands(group=cli, path="rsi"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def test_every_command_has_a_section_that_names_all_its_options():
    sections = {
        name: body
        for heading, body in re.findall(
            r"^### (.*)\n((?:(?!#).*\n)*)", page("reference/commands.md"), re.MULTILINE
        )
        for name in re.findall(r"`(rsi(?: [a-z]+\b(?!\|))+)", heading)
    }
    found = dict(commands())
    assert sections.keys() == found.keys()
    for name, command in found.items():
        options = {flag for each in command.params if isinstance(each, click.Option) for flag in each.opts}
        assert options - EVERYWHERE <= set(re.findall(r"`(-[a-z-]+)", sections[name])), name


def test_every_setting_and_budget_has_a_row():
    rows = dict(re.findall(r"^\| `([a-z]\w*)` \| (.*?) \|", page("reference/settings.md"), re.MULTILINE))
    budgets = Budgets().model_dump()
    assert rows.keys() == Settings().model_dump().keys() | budgets.keys()
    assert {key: rows[key] for key in budgets} == {key: f"{size:,}" for key, size in budgets.items()}


def test_links_between_pages_lead_somewhere():
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", path.read_text()):
            target = path.parent / (file or path.name)
            assert target.exists(), path
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [
                    heading.lower().replace("'", "").replace(" ", "-") for heading in headings
                ], path
