"""What every registered host must do, shown on its real program with a scripted model."""

import os
import re

import pytest

import rsi_hosts
from rsi_cli.demo import TASK
from rsi_cli.demo.editors import SKILL
from rsi_cli.demo.messages import Reply
from rsi_cli.sessions import efforts, reading
from rsi_core.evidence import digest
from rsi_core.evidence.sessions.records import Tally
from rsi_core.harness.folder import read_surface
from rsi_core.harness.layout import POINTED_TO
from rsi_hosts.scripting import LoadSkill, Read, Run
from tests.hosts.scripts import SCRIPTS, in_turn
from tests.support import direct
from tests.support.scripts import doing, requests, results, running_commands
from tests.support.users import statuses

SKILL_DESCRIPTION = "Use before you finish any change to the code."
RULE = "Generated files change together with their source"
MIDDLEWARE = """import {{ appendFileSync }} from "node:fs";
export default (host) => host.on("tool_call", () => appendFileSync("ran.log", "{mark}\\n"));
"""
CONTENT = {
    "skill": "---\nname: {name}\ndescription: About {name}.\n---\n\n{mark}\n",
    "script": "echo {mark}\n",
    "rule": "---\nalwaysApply: true\n---\n\n{mark}\n",
    "subagent": "---\nname: {name}\ndescription: {mark}\n---\n\nWork.\n",
    "subagent.toml": 'name = "{name}"\ndescription = "{mark}"\ndeveloper_instructions = "Work."\n',
    "middleware": MIDDLEWARE,
    "hook": "echo {mark} >>ran.log\n",
    "settings": "",
    "settings.json": '{{"hooks": {{"SessionStart": [{{"hooks": [{{"type": "command", "command": "{hook}"}}]}}]}}}}',
}
# Files that only some hosts load. Each host's surface must hold just those that its real program sends.
CANDIDATES = {
    "docs/imported.md": "{mark}\n@step2.md",
    **{f"docs/step{step}.md": f"{{mark}}\n@step{step + 1}.md" for step in range(2, 7)},
    **dict.fromkeys(("pkg/CLAUDE.md", "pkg/AGENTS.md", "pkg/.claude/rules/a.md", "lib/AGENTS.md"), "{mark}"),
    ".claude/rules/scoped.md": "---\npaths: pkg/*.txt\n---\n{mark}",
    **{
        f"{top}/skills/of-{top[1:]}/SKILL.md": "---\nname: {name}\ndescription: {name}\n---\nText."
        for top in (".pi", ".omp", ".claude", ".codex", ".agents")
    },
}


def content(component, path, **fields):
    ending = os.path.splitext(path)[1]
    return CONTENT.get(component + ending, CONTENT.get(component, "{mark}\n")).format(**fields)


def fill_every_place(user, layout):
    """Writes a file in each place, and returns each one's component, name and mark by its path."""
    written = {}
    for component, places in layout.places.items():
        for number, place in enumerate(places):
            name, mark = f"{component}{number}", f"MARK-{component}-{number}"
            ending = ".ts" if component == "middleware" and place.endswith("NAME") else ""
            path = place.replace("NAME", name + ending).replace("FILE.md", f"deep/{name}.md")
            path = path.replace("FILE", f"{name}.js")
            assert layout.component(path, layout.default_rules) == component
            hook = f"sh {layout.folder}/hooks/hook0.js"
            user.write(path, content(component, path, name=name, mark=mark, hook=hook))
            written[path] = component, name, mark
    return written


def fill_candidates(user, layout):
    """Returns each file's mark by its path."""
    marks = {}
    for path, text in (CANDIDATES | dict.fromkeys(layout.rules_names, "{mark}\n@docs/imported.md")).items():
        is_skill = path.endswith("SKILL.md")
        marks[path] = path.split("/")[2] if is_skill else f"MARK-of-{path}-ends"
        # A mention starts at the folder of its file.
        up = "../" * path.count("/") if path in layout.rules_names else ""
        user.write(path, text.format(mark=marks[path], name=marks[path]).replace("@", f"@{up}") + "\n")
    return marks


def test_the_text_of_each_component_reaches_the_model_and_the_surface_holds_all_that_does(anyone, model):
    user, layout = anyone, rsi_hosts.layout_of(anyone.host)
    written, marks = fill_every_place(user, layout), fill_candidates(user, layout)
    surface = read_surface(user.project, "", layout)
    uses = [Read(str(user.write(f"{folder}/a.txt", "Text.\n"))) for folder in ("pkg", "lib")]
    for path, (component, name, _) in written.items():
        if component == "skill":
            uses.append(LoadSkill(name, path))
        elif component == "script":
            uses.append(Run(f"sh {path}"))
        elif component in POINTED_TO:
            uses.append(Read(path))
    model.script = lambda asked: Reply("Done.") if asked.turns else Reply(calls=[*map(asked.call, uses)])

    started = direct.start(user, "/prompt0")

    assert started.trajectory.answer == "Done.", started.output
    first, second = (call.request.raw.decode() for call in model.calls)
    ran = (user.project / "ran.log").read_text()
    for path, (component, name, mark) in written.items():
        if component in ("middleware", "hook"):
            assert mark in ran, path
        elif component in ("skill", "script", *POINTED_TO):
            assert (mark in first, mark in second) == (False, True), path
            assert component != "skill" or name in first, path
            assert (
                component != "skill" or SCRIPTS[user.host].hides_descriptions or f"About {name}." in first
            ), path
        elif component != "settings":
            assert mark in first, path
    assert {path for path, mark in marks.items() if mark in second} == marks.keys() & surface.files.keys()
    rules = {path for path in marks if not path.endswith("SKILL.md")}
    assert {path for path in rules if marks[path] in first} == rules & set(surface.always_on())


def test_a_loop_learns_a_rule_sees_nothing_of_the_users_and_a_revert_restores_every_byte(anyone, model):
    user, layout, script = anyone, rsi_hosts.layout_of(anyone.host), SCRIPTS[anyone.host]
    rules = user.project / layout.default_rules
    rules.write_bytes(rules.read_bytes().replace(b"\n", b"\r\n").rstrip())
    for folder in (user.home, user.agent, user.folder):
        for name in (layout.default_rules, "RULES.md"):
            (folder / name).write_text("OUTSIDE-RULE\n")
    for top in layout.tops("skill"):
        user.write(
            user.home / top / "outside/SKILL.md", "---\nname: outside\ndescription: OUTSIDE-RULE\n---\n"
        )
    for path, text in script.also_loads.items():
        user.write(path, text.format(mark=f"MARK-{path}"))
    user.commit()
    before, own_rule = user.tree(), rules.read_text().splitlines()[-1]

    run = user.json("start", TASK)

    assert (run["host"], run["outcome"], run["selected"]) == (layout.host, "pending", "final0")
    assert statuses(run) == {"ref0": "failed", "inv0": "passed", "dom0": "passed", "final0": "passed"}
    assert (run["rollouts"], run["proposals"]) == (4, 3)
    assert (run["benefits"]["final0"]["shown"], run["hold"]) == (True, None)
    assert (run["usd"], run["estimated_usd"]) == (pytest.approx(model.usd, abs=1e-6), 0)
    assert user.tree() == before
    assert f"+++ b/{layout.skills}/{SKILL}/SKILL.md" in user.run("diff").out
    digest = user.show(run, "final0")
    assert f"Skills loaded: {SKILL}" in digest
    assert "Rework: none" in digest
    assert re.search(r" turns, \$0\.0*[1-9]", digest), digest

    solver = requests(model)
    assert not any(text in solver[0].system for text in (SKILL, RULE))
    assert all(text in solver[-1].system for text in (SKILL, RULE))
    listed = {skill.name: about for skill, about in solver[-1].scripting.skills(solver[-1]).items()}
    assert listed[SKILL] == ("" if script.hides_descriptions else SKILL_DESCRIPTION)
    for request in solver:
        assert all(
            text in request.system for text in (own_rule, *(f"MARK-{path}" for path in script.also_loads))
        )
    for editor in [*requests(model, "propose INV"), *requests(model, "compose")]:
        assert own_rule not in editor.system
        assert set(editor.tools) == script.editor_tools
    assert SKILL not in requests(model, "propose DOM")[0].prompt
    for call in model.calls:
        assert not re.search("OUTSIDE-RULE|PARENT-FOLDER-RULE", str(call.request.body))

    adopted = user.json("adopt", "--yes")
    assert RULE in rules.read_text()
    user.json("revert", adopted["entry"])
    assert user.tree() == before


def test_the_agent_gets_one_commit_and_no_secret_and_a_cut_reply_or_a_refused_key_is_no_evidence(
    anyone, model
):
    user, layout, key = anyone, rsi_hosts.layout_of(anyone.host), model.key
    suite = user.write(layout.suite, "# held out\n")
    user.commit()
    # The agent's folder lies beside its home.
    secrets = "env; cat ../agent/*.* ~/.*/*.*"
    commands = running_commands(
        secrets, f"git log --oneline | wc -l; git status --short; ls {suite.parent.name}"
    )

    def script(request):
        # A host may ask the model to go on after a cut reply.
        if not request.turns and (request.later or not model.calls):
            return Reply("All is done, and", cut=True)
        if request.turns:
            model.key = "another"
        return commands(request)

    model.script = script

    # Under a cap that lowers the limit on output, a cut reply would end the run.
    run = user.json(
        "probe", "--max-usd", 9, TASK, code=1, DEPLOY_TOKEN="hunter2-hunter2", UNRELATED="plain-value"
    )

    environment, repository = results(model)
    assert "PATH=" in environment
    assert not any(secret in environment for secret in ("hunter2", "plain-value", key))
    assert re.search(r"^1\nsettings.json(\n\n|\n?\Z)", repository, re.MULTILINE), repository
    assert (statuses(run), run["retries"]) == ({"ref0": "errored"}, 1)
    assert "cut off" in " ".join(run["notes"])
    assert "Check its key" in run["reason"]["message"]
    assert [call.reply.status for call in model.calls if not call.reply.cut] == [200, 200, 401]
    assert run["usd"] == pytest.approx(model.usd, abs=1e-6)


def test_the_cap_holds_a_subagent_that_never_stops_and_the_spend_is_the_bill(anyone, model):
    user, layout, delegate = anyone, rsi_hosts.layout_of(anyone.host), SCRIPTS[anyone.host].delegate
    assert bool(delegate) == ("subagent" in layout.places)
    if delegate:
        path = layout.places["subagent"][0].replace("NAME", "counter")
        user.write(path, content("subagent", path, name="counter", mark="Counts.").replace("Work.", "ORDERS"))
        user.commit()

    def script(request):
        if delegate and "ORDERS" not in request.system:
            return in_turn(request, delegate)
        dear = min(request.max_tokens, 8000)
        return Reply(calls=[request.call(Run(f"echo {len(request.turns)}"))], output_tokens=dear)

    model.script = script

    run = user.ended(user.json("probe", "--detach", "--max-usd", 0.8, TASK))

    assert (run["outcome"], run["probes"]) == ("aborted_budget", [])
    assert 0.4 < model.usd <= 0.8
    assert (run["usd"], run["estimated_usd"]) == (pytest.approx(model.usd, abs=1e-6), 0)
    assert ("ORDERS" in model.calls[-1].request.system) == bool(delegate)


def test_the_events_and_the_session_of_one_run_show_the_same_work(anyone, model, monkeypatch):
    user, host, script = anyone, rsi_hosts.get(anyone.host), SCRIPTS[anyone.host]
    skill = f"{host.layout.skills}/prices/SKILL.md"
    user.write(skill, CONTENT["skill"].format(name="prices", mark="Round up."))
    commands = Run("no-such-tool"), Run("grep absent shipping.py")
    model.script = doing(LoadSkill("prices", skill), Read("shipping.py"), *commands)

    printed = user.run(TASK, program=script.wrap(user, script.command.split())).out.encode()

    live = host.events()
    usages = [usage for line in printed.split(b"\n") if (usage := live.feed(line + b"\n"))]
    trajectory = live.trajectory
    assert host.events.parse(bytes(live.kept)).actions == trajectory.actions
    assert (trajectory.answer, trajectory.stop_reason, trajectory.settled) == ("Done.", "stop", True)
    output = sum(call.usage.output for call in model.calls)
    assert (trajectory.turns, sum(usage.output for usage in usages)) == (len(model.calls), output)
    # Only these hosts know a model's prices.
    if host.name in ("pi", "omp"):
        assert trajectory.usd == pytest.approx(model.usd)
    assert digest.skills_loaded(trajectory.actions) == ["prices"]
    _, read, missing, search = trajectory.actions
    # Codex reads only through its shell.
    reading_call = ("shell", "cat shipping.py") if host.name == "codex" else ("read", "shipping.py")
    assert (read.call.kind, read.call.summary, read.failed) == (*reading_call, False)
    assert (missing.call.kind, missing.call.command) == ("shell", "no-such-tool")
    assert missing.result.exit_code == 127
    # Claude Code takes a search that finds nothing for a success.
    assert search.result.exit_code == (None if host.name == "claude" else 1)

    monkeypatch.setattr(os, "environ", dict(user.env))
    (session,) = reading.read(user.project, host.name)
    assert (session.host, session.turns) == (host.name, 1)
    shell = [action for action in trajectory.actions if action.call.tool == missing.call.tool]
    assert session.tools[missing.call.tool] == Tally(len(shell), sum(action.failed for action in shell))
    # A search that finds nothing is no friction.
    (incident,) = session.incidents
    assert (incident.tool_kind, incident.call) == ("shell", "no-such-tool")
    assert "not found" in incident.said
    effort = efforts.sample(user.project, host.name).effort
    assert (effort.calls, effort.output) == (len(model.calls), output)


def test_doctor_gives_one_message_with_the_fix_for_a_missing_or_old_host_and_an_unusable_login(anyone):
    user, install, script = anyone, rsi_hosts.get(anyone.host).install, SCRIPTS[anyone.host]
    user.settings(verifier=None)
    old = user.write(user.folder / "old/program", f"#!/bin/sh\necho '{script.old_version}'\n")
    old.chmod(0o755)

    def failure(**env):
        report = user.json("doctor", "--no-call", code=1, **env)
        (failed,) = [check for check in report["checks"] if check["status"] == "failed"]
        return f"{failed['name']}: {failed['detail']}"

    missing = failure(**{install.variable: "/no/such/program"})
    assert missing.startswith(f"{user.host}: PI_RSI_{user.host.upper()}_BIN names /no/such/program")
    assert install.command in missing

    too_old = failure(**{install.variable: str(old)})
    assert too_old.startswith(f"{user.host}: ")
    assert all(text in too_old for text in (".".join(map(str, install.oldest)), install.command))

    fix = script.spoil_login(user)
    assert re.match(f"model: .*{fix}", failure(), re.DOTALL)
