"""`rsi lint`."""

import os
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

import click

import rsi_hosts
from rsi_cli import output
from rsi_cli.commands import options
from rsi_cli.output import say
from rsi_cli.project import checkout, host, linting, location
from rsi_cli.render.table import show_section
from rsi_core.harness import parts
from rsi_core.harness.finding import FindingView
from rsi_core.harness.guards.refusal import shown
from rsi_core.harness.parts import Part
from rsi_core.harness.surface import Surface
from rsi_core.text import count, inert

_HEAVIEST = 10


@click.command()
@options.no_words("lint", "checks the whole harness")
@options.host_to_read
def lint() -> None:
    """Show what the harness costs in each request, and what in it is stale, unread or repeated. Calls no model."""
    here = location.find()
    linted = linting.check(here)
    split = {each.host: parts.split(rsi_hosts.get(each.host).loading, each) for each in linted.surfaces}
    totals = {name: sum(part.tokens for part in own) for name, own in split.items()}
    heaviest = max(linted.surfaces, key=lambda each: totals[each.host])

    def show() -> None:
        sizes = ", ".join(f"{tokens:,} on {name}" for name, tokens in totals.items())
        say(f"Estimated tokens that the harness adds to each request: {sizes}.")
        _show_parts(heaviest, split[heaviest.host])
        say()
        for each in linted.findings:
            # GitHub would take what follows a line break in a file's name for a command.
            said = f"{each['path']}:{each['line']}: {each['kind']}: {_message(each)}"
            say(said.replace("\n", "\\n"))
            if os.environ.get("GITHUB_ACTIONS") == "true":
                say(_annotation(each, checkout.from_root(here, each["path"])))
        advice = " Edit the harness, and lint again." if linted.findings else ""
        say(f"{count(len(linted.findings), 'finding')}.{advice}")

    data = {
        "host": heaviest.host,
        "tokens": totals,
        "findings": linted.findings,
        "parts": [_view(heaviest, part) for part in split[heaviest.host]],
        "next": host.with_flag("rsi lint" if linted.findings else "rsi report"),
    }
    output.result(data, show)
    click.get_current_context().exit(3 if linted.findings else 0)


def _view(surface: Surface, part: Part) -> dict[str, object]:
    return {
        "kind": part.kind,
        "path": surface.real(part.path) or part.path,
        "line": part.line,
        "title": shown(part.title),
        "tokens": part.tokens,
        "tokens_on_demand": part.tokens_on_demand,
        "section": part.section,
    }


def _show_parts(surface: Surface, split: Sequence[Part]) -> None:
    """Each section is shown with its rules."""
    titles = {(part.path, part.line): part.title for part in split}
    sizes: Counter[tuple[str, int]] = Counter()
    for part in split:
        sizes[part.path, part.section or part.line] += part.tokens
    ranked = (+sizes).most_common()
    rows = [
        (f"{tokens:,}", f"{surface.real(path) or path}:{line}", shown(titles[path, line], 60))
        for (path, line), tokens in ranked[:_HEAVIEST]
    ]
    if rest := ranked[_HEAVIEST:]:
        rows.append((f"{sum(tokens for _, tokens in rest):,}", f"{len(rest):,} more", "--json lists all"))
    show_section(rows, ("tokens", f"on {surface.host}", "part"))


def _message(finding: FindingView) -> str:
    is_of_host = not finding["kind"].startswith("missing")
    return f"{finding['message']} ({', '.join(finding['hosts'])})" if is_of_host else finding["message"]


def _annotation(finding: FindingView, path: str) -> str:
    """A workflow command of GitHub Actions, which decodes only these characters."""

    def escaped(text: str, special: str) -> str:
        return "".join(quote(char) if char in special else char for char in inert(text))

    file, message = escaped(path, "%\n:,"), escaped(_message(finding), "%\n")
    return f"::error file={file},line={finding['line']},title=rsi lint ({finding['kind']})::{message}"
