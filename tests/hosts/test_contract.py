"""What every registered host must do, shown on its real program with a scripted model."""

import os
import re

import pytest

import rsi_hosts
from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Call, Reply
from rsi_cli.sessions import efforts, reading
from rsi_core.evidence import digest
from rsi_core.evidence.sessions.records import Tally
from rsi_core.harness.layout import POINTED_TO
from tests.hosts.programs import printing
from tests.hosts.scripts import SCRIPTS, SKILL, in_turn
from tests.support.recording import host_of
from tests.support.scripts import requests, results, running_commands
from tests.support.users import statuses

SKILL_DESCRIPTION = "Use before you finish any change to the code."
MIDDLEWARE = """import {{ appendFileSync }} from "node:fs";
export default (host) => host.on("tool_call", () => appendFileSync("ran.log", "{mark}\\n"));
"""
CONTENT = {
    "skill": "---\nname: {name}\ndescription: About {name}.\n---\n\n{mark}\n",
    "script": "echo {mark}\n",
    "rule": "---\nalwaysApply: true\n---\n\n{mark}\n",
    "subagent": "---\nname: {name}\ndescription: {mark}\n---\n\nWork.\n",
    "middleware": MIDDLEWARE,
}


def fill_every_place(user, layout):
    """Writes a file in each place, and returns each one's component, name and mark by its path."""
    written = {}
    for component, places in layout.places.items():
        for number, place in enumerate(places):
            name, mark = f"{component}{number}", f"MARK-{component}-{number}"
            ending = ".ts" if component == "middleware" and place.endswith("NAME") else ""
            path = place.replace("NAME", name + ending).replace("FILE", f"{name}.js")
            assert layout.component(path, layout.default_rules) == component
            user.write(path, CONTENT.get(component, "{mark}\n").format(name=name, mark=mark))
            written[path] = component, name, mark
    return written


def test_the_text_of_each_component_reaches_the_model_and_middleware_runs(either, model):
    user, host = either, host_of(either)
    layout = rsi_hosts.layout_of(host)
    written = fill_every_place(user, layout)
    for name in layout.rules_names:
        user.write(name, f"MARK-of-{name}-ends\n")
    other = next(each for each in rsi_hosts.layouts() if each is not layout)
    user.write(f"{other.skills}/foreign/SKILL.md", "---\nname: foreign\ndescription: MARK-foreign\n---\n")
    calls = []
    for path, (component, name, _) in written.items():
        if component == "skill":
            calls.append(SCRIPTS[host].load_skill(name, path))
        elif component == "script":
            calls.append(Call("bash", {"command": f"sh {path}"}))
        elif component in POINTED_TO:
            calls.append(Call("read", {"path": path}))
    model.script = lambda asked: Reply("Done.") if asked.turns else Reply(calls=calls)

    done = printing(user, "/prompt0")

    assert done.code == 0, done
    first, second = (call.request.raw.decode() for call in model.calls)
    ran = (user.project / "ran.log").read_text()
    for path, (component, name, mark) in written.items():
        if component == "middleware":
            assert mark in ran, path
        elif component in ("skill", "script", *POINTED_TO):
            assert (mark in first, mark in second) == (False, True), path
            assert component != "skill" or f"About {name}." in first, path
        else:
            assert mark in first, path
    assert [name for name in layout.rules_names if f"MARK-of-{name}-ends" in first] == [layout.rules_names[0]]
    assert "MARK-foreign" not in first


def test_a_loop_turns_a_failing_probe_into_a_passing_one_and_sees_nothing_of_the_users(either, model):
    user, layout, script = either, rsi_hosts.layout_of(host_of(either)), SCRIPTS[host_of(either)]
    model.script = script.learner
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
    before, own_rule = user.tree(), (user.project / layout.default_rules).read_text().splitlines()[-1]

    run = user.json("start", TASK)

    assert (run["host"], run["outcome"], run["selected"]) == (layout.host, "pending", "final0")
    assert (statuses(run), run["rollouts"], run["proposals"]) == (script.statuses, 4, 3)
    assert (run["benefits"]["final0"]["shown"], run["hold"]) == (True, None)
    assert (run["usd"], run["estimated_usd"]) == (pytest.approx(model.usd, abs=1e-6), 0)
    assert user.tree() == before
    assert f"+++ b/{layout.skills}/{SKILL}/SKILL.md" in user.run("diff").out
    digest = user.show(run, "final0")
    assert f"Skills loaded: {SKILL}" in digest
    assert "Rework: none" in digest

    solver = requests(model)
    assert SKILL_DESCRIPTION not in solver[0].system
    assert SKILL_DESCRIPTION in solver[-1].system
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


def test_the_agent_gets_one_commit_and_no_secret_and_a_refused_key_is_no_evidence(either, model):
    user, layout, key = either, rsi_hosts.layout_of(host_of(either)), model.key
    user.write(layout.suite, "# held out\n")
    user.commit()
    commands = running_commands("env", f"git log --oneline | wc -l; git status --short; ls {layout.folder}")

    def revoking_the_key(request):
        if request.turns:
            model.key = "another"
        return commands(request)

    model.script = revoking_the_key

    run = user.json("probe", TASK, code=1, DEPLOY_TOKEN="hunter2-hunter2", UNRELATED="plain-value")

    environment, repository = results(model)
    assert "PATH=" in environment
    assert not any(secret in environment for secret in ("hunter2", "plain-value", key))
    assert repository.partition("Wall time")[0].split() == ["1", "settings.json"]
    assert statuses(run) == {"ref0": "errored"}
    assert "Check its key" in run["reason"]["message"]
    assert len(model.calls) == 3


def test_the_events_and_the_session_of_one_run_show_the_same_work(either, model, monkeypatch):
    user, host = either, rsi_hosts.get(host_of(either))
    skill = f"{host.layout.skills}/prices/SKILL.md"
    user.write(skill, CONTENT["skill"].format(name="prices", mark="Round up."))
    calls = [SCRIPTS[host.name].load_skill("prices", skill), Call("read", {"path": "shipping.py"})]
    calls += [Call("bash", {"command": command}) for command in ("no-such-tool", "grep absent shipping.py")]
    model.script = lambda request: in_turn(request, calls)

    printed = printing(user, "--mode", "json", TASK).out.encode()

    live = host.events()
    usages = [usage for line in printed.split(b"\n") if (usage := live.feed(line + b"\n"))]
    trajectory = live.trajectory
    assert host.events.parse(bytes(live.kept)).actions == trajectory.actions
    assert (trajectory.answer, trajectory.stop_reason, trajectory.settled) == ("Done.", "stop", True)
    assert (trajectory.turns, trajectory.usd) == (len(model.calls), pytest.approx(model.usd))
    assert digest.skills_loaded(trajectory.actions) == ["prices"]
    _, read, missing, search = trajectory.actions
    assert (read.call.kind, list(read.call.paths), read.failed) == ("read", ["shipping.py"], False)
    assert (missing.call.kind, missing.call.command) == ("shell", "no-such-tool")
    assert (missing.result.exit_code, search.result.exit_code) == (127, 1)

    monkeypatch.setattr(os, "environ", dict(user.env))
    (session,) = reading.read(user.project, host.name)
    assert (session.host, session.turns, session.tools[missing.call.tool]) == (host.name, 1, Tally(2, 2))
    # A search that finds nothing is no friction.
    (incident,) = session.incidents
    assert (incident.tool_kind, incident.call, "not found" in incident.said) == (
        "shell",
        "no-such-tool",
        True,
    )
    effort = efforts.sample(user.project, host.name).effort
    assert (effort.calls, effort.output) == (len(usages), sum(usage.output for usage in usages))


def test_doctor_says_how_to_get_a_host_that_is_missing(either):
    host = rsi_hosts.get(host_of(either))

    report = either.json("doctor", code=1, **{host.install.variable: "/no/such/program"})

    (failed,) = [check for check in report["checks"] if check["status"] == "failed"]
    assert failed["name"] == host.name
    assert f"PI_RSI_{host.name.upper()}_BIN names /no/such/program" in failed["detail"]
    assert host.install.command in failed["detail"]
