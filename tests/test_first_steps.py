"""The commands that the docs give, as a newcomer types them."""

import re
import shlex
import subprocess
from pathlib import Path

import click

from rsi_cli.catalog import COMMANDS
from rsi_cli.main import cli
from tests.cli.terminal import Terminal

ROOT = Path(__file__).parents[1]


def commands(page, program):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    lines = (line for block in blocks for line in block.splitlines() if line.startswith(f"{program} "))
    return [shlex.split(re.sub(r" >>? .*", "", line), comments=True)[1:] for line in lines]


def test_the_guides_commands_take_a_project_to_an_adoption_and_back(user):
    (user.cwd / ".pi/settings.json").write_text('{"rsi": {"verifier": "python3 check.py"}}')
    rules = (user.cwd / "AGENTS.md").read_text()

    def typed(words):
        with Terminal(user, *words) as terminal:
            terminal.type("y\n" * 3 if words[0] == "start" else "\n" * 5)
            assert terminal.finish() == 0, terminal.text
            return terminal.text

    guide = commands(ROOT / "docs/start/getting-started.md", "rsi")
    # A search is too long for this test, and has its own.
    guide = [words for words in guide if words[0] != "evolve"]
    *to_adoption, (revert, _) = guide
    for words in to_adoption:
        typed(words)
    assert "Generated files" in (user.cwd / "AGENTS.md").read_text()

    # The guide's number is an example, and this cluster has had other users.
    (adoption,) = user.json("ledger")["adoptions"]
    typed([revert, adoption["adoption"]])
    assert (user.cwd / "AGENTS.md").read_text() == rules
    typed(["reflect"])


def test_the_readme_begins_with_a_search_that_has_a_cap():
    (verb, *options), *_ = commands(ROOT / "README.md", "rsi")
    assert verb == "evolve"
    assert cli.get_command(None, verb).make_context(verb, options).params["max_usd"]


def test_the_readmes_make_targets_start_the_demo_and_the_tests():
    def recipe(words):
        return subprocess.run(
            ["make", "--dry-run", *words], cwd=ROOT, capture_output=True, text=True, check=True
        )

    recipes = {words[0]: recipe(words).stdout for words in commands(ROOT / "README.md", "make")}
    programs = {"demo": "rsi demo", "quick": "pytest", "test": "pytest", "real": "benchmarks.real"}
    assert [target for target, program in programs.items() if program not in recipes[target]] == []


def test_every_command_in_the_docs_has_options_that_exist():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    found = [(page.stem, words) for page in pages for words in commands(page, "rsi")]
    # The page on commands shows what becomes of a first word that is none.
    meant = [words for page, words in found if page != "commands" or words[0] in COMMANDS]
    assert len(meant) > 20
    for words in meant:
        command = cli
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        command.make_context("rsi", words)
