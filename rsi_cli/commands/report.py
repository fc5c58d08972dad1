"""`rsi report`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from rsi_cli import output
from rsi_cli.api.client import Client
from rsi_cli.commands import options
from rsi_cli.output import paint, say
from rsi_cli.project import asking, checkout, host, layers, location
from rsi_cli.project.location import Project
from rsi_cli.render.table import show_table
from rsi_cli.sessions import judging, news, reading
from rsi_core.errors import RsiError
from rsi_core.evidence.sessions import health, ranking, remedies, trends
from rsi_core.evidence.sessions.counts import total_skipped
from rsi_core.evidence.sessions.records import Trouble
from rsi_core.settings.schema import Budgets, resolve
from rsi_core.text import count, one_line
from rsi_core.text.markdown import escaped, table
from rsi_core.wire.views import AdoptionView

_TOP, _MENTIONED = 10, 3
Section = tuple[str, Sequence[str], list[Sequence[object]]]


@click.command()
@click.option("--session", "file", type=click.Path(path_type=Path), help="Read this file too.")
@click.option("--news", "only_news", is_flag=True, help="Print only what you have not been told yet.")
@options.host_to_read
@options.markdown
def report(file: Path | None, only_news: bool, markdown: bool) -> None:
    """Show how the agent has fared in this project's sessions, and the state of its harness. Calls no model."""
    here = location.find()
    if only_news:
        lines = _news(here, file)
        output.result({"news": lines}, lambda: list(map(say, lines)))
        return
    data = _gather(here, file)
    if markdown and not output.wants_json():
        say(f"# Harness report\n\n{escaped(_headline(data))}")
        for title, header, rows in _sections(data):
            say(f"\n## {title}\n\n{table(header, rows)}")
    else:
        output.result(data, lambda: _show(data))


def _news(here: Project, file: Path | None) -> list[str]:
    # A host writes a session's file only once the agent has answered.
    if file is None or file.exists():
        sessions, current = reading.with_named(here.folder, host.of_sessions(), file)
        troubles = [t for t in ranking.findings(sessions).troubles if current in (None, *t.aim.sessions)]
        news.post(here, {f"friction {t.aim.key}": _mention(t) for t in troubles}, most=_MENTIONED)
        with suppress(RsiError):
            if client := Client.if_running():
                project = judging.judge(client, here, sessions)
                # In auto mode the news of a regression comes with its revert.
                if project["mode"] == "review":
                    judging.announce(here, project)
    return news.collect(here)


def _mention(trouble: Trouble) -> str:
    return f"Friction, {trouble.how_often}: {trouble.aim.title}. `rsi reflect` looks for a fix."


def _gather(here: Project, file: Path | None) -> dict[str, Any]:
    sessions, _ = reading.with_named(here.folder, host.of_sessions(), file, of_any_project=True)
    findings, surface = ranking.findings(sessions), checkout.surface_of(here)
    mode, adoptions = "review", []
    if client := Client.if_used():
        project = judging.judge(client, here, sessions)
        judging.announce(here, project)
        mode, adoptions = project["mode"], client.get("/adoptions", project=here.key, limit=200)["adoptions"]
    budgets = Budgets()
    # The report is of use even while the settings hold a mistake.
    with suppress(RsiError):
        budgets = resolve(layers.files(here)).settings.budgets
    loads = asking.what_loads(here, surface)
    loaded = {each for path in loads.commands.values() for each in (path, surface.real(path))}
    # A skill that the host does load is fine, whatever our own reading of it says.
    fixable = {path: why for path, why in health.dropped(surface).items() if surface.real(path) not in loaded}
    fixable |= {
        path: f"{surface.rules} has no trigger for it"
        for path in health.untriggered(surface, budgets)
        if path not in loads.problems
    }
    hidden = {path: why for path, why in loads.problems.items() if surface.component(path) == "skill"}
    from rsi_cli.project import linting  # Slow to import, and `--news` does without it.

    facts, unchecked = [], []
    try:
        facts = linting.check(here, surface).findings
    except RsiError as error:
        unchecked = [f"The harness could not be linted: {error}"]
    own = {each for path in surface.files if surface.component(path) for each in (path, surface.real(path))}
    return {
        "project": here.key,
        "host": here.host,
        "sessions_by_host": dict(Counter(session.host for session in sessions).most_common()),
        "mode": mode,
        **findings.model_dump(exclude={"troubles"}),
        "skipped_lines": total_skipped(session.skipped for session in sessions),
        "tools": trends.trends(sessions),
        "friction": [
            {
                "title": each.aim.title,
                "kind": each.aim.kind,
                "times": each.times,
                "sessions": each.spread,
                "slow": each.slow,
                "fix": each.examples[0].fix,
                "worked": _what_worked(each),
                "remedy": not remedies.is_lacking(each),
            }
            for each in findings.troubles[:_TOP]
        ],
        "components": [
            {"component": name, "files": files, "characters": size}
            for name, (files, size) in health.components(surface).items()
        ],
        "adoptions": [
            each
            for each in adoptions
            if not each["reverts"] and each["state"] in ("delivered", "live") and not each["dropped"]
        ],
        "skills": [{"path": path, "problem": problem} for path, problem in (hidden | fixable).items()],
        "findings": facts,
        "unused_skills": health.never_loaded(surface, sessions),
        "also_loaded": [
            {"command": name, "path": path} for name, path in loads.commands.items() if path not in own
        ],
        "host_not_asked": loads.failure,
        "warnings": [
            *health.warnings(surface),
            *(f"{path}: {why}." for path, why in loads.problems.items() if path not in hidden),
            *(f"{note}." for note in loads.notes),
            *unchecked,
        ],
        "news": news.collect(here),
        "next": _next(here, findings.troubles, adoptions, is_fixable=bool(fixable)),
    }


def _what_worked(trouble: Trouble) -> str | None:
    if not (found := remedies.best(trouble)):
        return None
    example, remedy = found
    if remedy.kind == "edit":
        return (
            "quoting more of the file"
            if example.cause == "old text is not unique"
            else "reading the file first"
        )
    phrases = {"preparation": f"{remedy.right} first", "path": remedy.right}
    return one_line(phrases.get(remedy.kind) or example.fix or "", 80)


def _next(
    here: Project, troubles: Sequence[Trouble], adoptions: Sequence[AdoptionView], *, is_fixable: bool
) -> str | None:
    """Someone who has set nothing up may have no key for a model, and is shown the free step first."""
    is_set_up, answered = host.is_set_up(here.folder), {each["aim"] for each in adoptions}
    if troubles and is_set_up:
        return host.with_flag("rsi reflect")
    left = (each for each in troubles if each.aim.title not in answered and each.concerns(here.host))
    if is_fixable or any(remedies.best(each) or each.examples[0].rule for each in left):
        return host.with_flag("rsi reflect --no-model")
    return None if is_set_up else host.with_flag("rsi init")


def _headline(data: dict[str, Any]) -> str:
    by_host = data["sessions_by_host"] or {data["host"]: 0}
    each = ", ".join(f"{number:,} of {name}" for name, number in by_host.items())
    whose = f"({each})" if len(by_host) > 1 else f"of {min(by_host)}"
    tools = f"{count(data['tool_results'], 'tool result')}, {count(data['tool_errors'], 'error')}"
    mode = " Auto mode is on." if data["mode"] == "auto" else ""
    return f"{count(data['sessions'], 'session')} {whose}: {tools}.{mode}"


def _rate(tally: trends.Period | trends.Trend) -> str:
    return f"{tally['errors'] / tally['results']:.0%} of {tally['results']:,}" if tally["results"] else "-"


def _friction(found: dict[str, Any]) -> str:
    title = f"{found['title']} (slow)" if found["slow"] else str(found["title"])
    if not found["remedy"]:
        return f"{title}; no remedy seen"
    return f"{title}; then worked: {found['worked']}" if found["worked"] else title


def _assessment(adoption: AdoptionView) -> str:
    if adoption["reverted_by"] or adoption["regressed"]:
        return "reverted" if adoption["reverted_by"] else f"regressed: `rsi revert {adoption['adoption']}`"
    return f"aims at {adoption['aim']}" if adoption["aim"] else "aims at no session's friction"


def _sections(data: dict[str, Any]) -> Iterator[Section]:
    tools: list[trends.Trend] = data["tools"]
    starts = [period["start"] for period in tools[0]["periods"]] if tools else []
    yield (
        "Failure rate per tool" + (f" (the worst {_TOP} of {len(tools)})" if len(tools) > _TOP else ""),
        ("tool", "in all", *(f"from {start}" for start in starts)),
        [(each["tool"], _rate(each), *map(_rate, each["periods"])) for each in tools[:_TOP]],
    )
    yield (
        "Top friction",
        ("times", "sessions", "friction"),
        [(each["times"], each["sessions"], _friction(each)) for each in data["friction"]],
    )
    yield (
        "Components in use",
        ("component", "files", "characters"),
        [(each["component"], each["files"], f"{each['characters']:,}") for each in data["components"]],
    )
    effects = ("improved", "neutral", "regressed")
    if data["adoptions"]:
        yield (
            "Outcomes of adoptions",
            ("adoption", "entry", *effects, ""),
            [
                (a["adoption"], a["entry"], *(a["outcomes"][effect] for effect in effects), _assessment(a))
                for a in data["adoptions"]
            ],
        )
    if data["skills"]:
        title = "Skills to mend (`rsi reflect` offers triggers and repairs frontmatter)"
        yield title, ("skill", "problem"), [(each["path"], each["problem"]) for each in data["skills"]]
    if data["findings"]:
        yield (
            "Findings of `rsi lint`",
            ("where", "hosts", "finding"),
            [(f"{f['path']}:{f['line']}", ", ".join(f["hosts"]), f["message"]) for f in data["findings"]],
        )
    if data["unused_skills"]:
        yield "Skills that no session has loaded", ("",), [(path,) for path in data["unused_skills"]]
    if data["also_loaded"]:
        rows: list[Sequence[object]] = [(each["command"], each["path"]) for each in data["also_loaded"]]
        yield f"What {data['host']} also loads", ("command", "path"), rows
    if data["skipped_lines"]:
        title = "Skipped lines of sessions (a newer rsi may know their kinds)"
        yield title, ("lines", "kind"), [(lines, kind) for kind, lines in data["skipped_lines"].items()]
    if data["host_not_asked"]:
        yield f"{data['host']} could not be asked what it loads", ("",), [(data["host_not_asked"],)]
    for title in ("warnings", "news"):
        if data[title]:
            yield title.capitalize(), ("",), [(line,) for line in data[title]]


def _show(data: dict[str, Any]) -> None:
    say(_headline(data))
    if not data["sessions"]:
        say(f"Work with {data['host']} in this project, and its sessions will be read here.")
    for title, header, rows in _sections(data):
        if not (rows or data["sessions"]):
            continue
        click.echo("\n" + paint(title, bold=True))
        show_table(rows or [("None.",)], header if rows and any(header) else ())
    say()
