"""`/rsi` inside the real hosts."""

import json
import re
import sys

from rsi_cli.demo.messages import Reply
from tests.cli.terminal import Terminal
from tests.hosts.programs import conversation, printing
from tests.support import recording
from tests.support.recording import RIGHT, WRONG, command_line, host_of, taking
from tests.support.scripts import answering
from tests.support.users import eventually

EDITS = """<edits>
<write path="{folder}/skills/prices/SKILL.md">
---
name: prices
description: "Use it when a price changes."
---

Rebuild the table.
</write>
<append path="AGENTS.md">
Keep prices in cents.
</append>
</edits>"""


def install(user):
    return user.json("init", "--no-try", "--extension")["extension"]


def overhear(user):
    """Puts a shim before the installed extension's rsi. Returns a function for its calls of `--ended` so far."""
    log, shim, installed = user.folder / "commands", user.folder / "shim", user.agent / "extensions/rsi.js"
    shim.write_text(f'#!/bin/sh\necho "$RSI_RUNNING_HOST $4 $5 $6" >> {log}\nexec {sys.executable} "$@"\n')
    shim.chmod(0o755)
    installed.write_text(installed.read_text().replace(json.dumps(sys.executable), json.dumps(str(shim))))
    return lambda: {line for line in log.read_text().splitlines() if "--ended" in line}


def test_a_session_hears_of_friction_asks_at_the_gate_loads_each_change_and_reports_its_end(either, model):
    user, host = either, host_of(either)
    install(user)
    user.write("../my edits.xml", EDITS.format(folder=f".{host}"))
    user.commit()
    ended, before = overhear(user), user.tree()
    recording.write_trouble(user, sessions=1)
    model.script = taking(WRONG, RIGHT)

    with conversation(user) as agent:
        agent.prompt("Print the price table.")
        assert "rsi: Friction, 2 times in 2 sessions" in agent.told()
        assert "next: rsi adopt all" in agent.command('/rsi reflect --edits "../my edits.xml"')

        agent.command("/rsi adopt all")
        first = agent.next("select")
        assert "+Rebuild the table." in first["title"]
        assert first["options"] == ["No", "Yes"]
        # The command waits in the background, and the agent is free.
        agent.prompt("Anything new?")
        assert user.tree() == before
        assert "when a price changes" not in model.calls[-1].request.system
        agent.answer(first, "Yes")
        second = agent.next("select")
        assert re.search(r"^\+Keep prices in cents.*^ - Skill `prices`", second["title"], re.M | re.S)
        agent.answer(second, "No")
        assert "Restart" not in agent.told()

        agent.prompt("And now?")
        system = model.calls[-1].request.system
        assert (system.count("when a price changes"), "in cents" in system) == (2, False)

        agent.command(f"/rsi revert {user.json('ledger')['adoptions'][0]['adoption']}")
        agent.prompt("And now?")
        assert "when a price changes" not in model.calls[-1].request.system
        assert user.tree() == before
        assert ended() == set()

        agent.send("new_session")
        agent.next("new_session")
        (line,) = eventually(ended)
        assert line.startswith(f"{host} reflect --ended {user.agent}/sessions/")
        last = model.calls[-1].request
        agent.prompt("A new start.")

    eventually(lambda: len(ended()) == 2)
    assert len(model.calls) == 7
    assert "next: rsi" not in last.raw.decode()


def test_a_change_that_moves_while_the_question_is_open_is_not_adopted(user):
    install(user)
    user.commit()
    run = user.json("reflect", "--edits", user.write("../edits.xml", EDITS.format(folder=".pi")))

    with conversation(user) as agent:
        agent.send("prompt", message=f"/rsi adopt {run['candidates'][-1]['label']}")
        question = agent.next("select")
        user.write("AGENTS.md", "Edited in the meantime.\n" + (user.cwd / "AGENTS.md").read_text())
        agent.answer(question, "Yes")
        refusal = agent.next("notify")

    assert (refusal["notifyType"], "no longer the change" in refusal["message"]) == ("error", True)
    assert "in cents" not in (user.cwd / "AGENTS.md").read_text()


def test_under_print_a_command_is_waited_for_and_gives_its_output_and_exit_code(omp_user, model):
    install(omp_user)

    done = printing(omp_user, "/rsi mode", "/rsi stpo 42")

    assert (done.code, done.out.strip()) == (2, "The mode is review. Every candidate waits for a person.")
    assert "Did you mean `rsi stop 42`?" in done.err
    assert model.calls == []


def test_a_task_arrives_whole_and_runs_on_the_model_of_the_session_before_print_goes_on(user, model):
    install(user)
    user.commit()
    user.models(local=model.provider(), other=model.provider(id="chosen"))
    model.script = answering(solver=Reply("Done."))
    task = 'Rename the user\'s "ship to" label:\n  - in $HOME; --all of it'

    done = printing(user, "--model", "other/chosen", f"/rsi probe --k 1 {task}", "/rsi stpo 42")

    assert (done.code, "next: rsi show" in done.out) == (2, True), done
    assert [(call.request.model, call.request.prompt) for call in model.calls] == [
        ("chosen", f"Task:\n{task}")
    ]


def test_inside_a_probe_there_is_no_such_command(user, model):
    install(user)
    printing(user, "/rsi mode auto", RSI_PROBE="1")
    assert [call.request.prompt for call in model.calls] == ["/rsi mode auto"]


def test_the_terminal_completes_commands_and_their_arguments(user):
    install(user)
    with Terminal(user, program=command_line(user)) as terminal:
        terminal.expect("rsi.js")
        terminal.type("/rsi cluster st")
        terminal.expect("status")
        terminal.type("\t")
        terminal.expect("/rsi cluster status")


def test_init_installs_it_only_with_consent_keeps_it_fresh_and_spares_a_strangers_file(user):
    path = user.agent / "extensions/rsi.js"
    assert (user.json("init", "--no-try", "--yes")["extension"], path.exists()) == (None, False)

    with Terminal(user, "init", "--no-try", "--setup", "") as terminal:
        terminal.expect("Give pi the /rsi command")
        terminal.type("y\n")
        assert terminal.finish() == 0
    fresh = path.read_text()
    path.write_text(fresh + "// From an older release.\n")
    assert (user.json("init", "--no-try")["extension"], path.read_text()) == (str(path), fresh)

    path.write_text("// Mine.\n")
    assert "left alone" in user.error("init", "--no-try", "--extension", code=3)
    assert path.read_text() == "// Mine.\n"
