"""The trajectory of real Codex, whose own events leave some failures out and call warnings errors."""

import json
import re
import subprocess

from rsi_cli.demo.messages import Call, Reply
from rsi_core.evidence import digest
from rsi_hosts.codex.events import EVENTS, following
from rsi_hosts.protocol import Launch
from tests.support import direct
from tests.support.recording import taking


def patch(old, new="two"):
    return f"*** Begin Patch\n*** Update File: notes.txt\n@@\n-{old}\n+{new}\n*** End Patch"


def script(source):
    return Call("exec", source)


def run(command, **options):
    return f"await tools.exec_command({json.dumps({'cmd': command, 'login': False, **options})})"


def outline(trajectory):
    return [(one.call.tool, one.call.summary, one.failed) for one in trajectory.actions]


def test_a_script_counts_as_its_calls_and_its_failures_appear_while_a_warning_is_none(codex_alone, model):
    user = codex_alone
    user.write("AGENTS.md", "Codex warns that it has cut this file.\n" * 1000)
    user.write("notes.txt", "one\n")
    user.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\n")
    model.script = taking(
        script(f"{run('echo gone; exit 3')}; {run('cat SKILL.md', workdir='.agents/skills/tidy')}"),
        script(f"{run('cat notes.txt')}; await tools.apply_patch({json.dumps(patch('none'))})"),
        script(f"try {{ await tools.apply_patch({json.dumps(patch('none'))}) }} catch (e) {{ text(e) }}"),
        script(f"await tools.apply_patch({json.dumps(patch('one'))})"),
        script("nothing()"),
        script(f"text(({run('seq 50000')}).output)"),
        script(run("echo serving; sleep 600", yield_time_ms=250)),
    )

    started = direct.start(user)

    trajectory, lines = started.trajectory, started.output.text.splitlines()
    assert outline(trajectory) == [
        ("exec_command", "echo gone; exit 3", True),
        ("exec_command", "cd .agents/skills/tidy && cat SKILL.md", False),
        ("exec_command", "cat notes.txt", False),
        ("apply_patch", "notes.txt", True),
        ("apply_patch", "notes.txt", True),
        ("apply_patch", "notes.txt", False),
        ("exec", '{"input": "nothing()"}', True),
        ("exec_command", "seq 50000", False),
        ("exec_command", "echo serving; sleep 600", False),
    ]
    exited, _, _, refused, caught, _, thrown, large, serving = (one.result for one in trajectory.actions)
    assert (exited.exit_code, exited.output) == (3, "gone\n")
    assert refused.edit_problem == caught.edit_problem == "old text does not match"
    assert thrown.output.startswith("ReferenceError")
    assert large.truncation.endswith("tokens truncated")
    assert "Still running" in serving.output
    assert digest.skills_loaded(trajectory.actions) == ["tidy"]
    assert not any("without being read" in line for line in digest.rework(trajectory.actions))
    assert (trajectory.stop_reason, trajectory.error, trajectory.answer) == ("stop", None, "Done.")
    assert (trajectory.settled, trajectory.turns) == (True, len(model.calls))

    items = [event["item"] for event in map(json.loads, lines) if event["type"] == "item.completed"]
    assert any(item["type"] == "error" for item in items)
    assert not re.search("verification failed|ReferenceError", json.dumps(items))

    # An agent that is killed in the middle of a script shows the command that it was waiting for.
    waiting = next(
        at for at, line in enumerate(lines) if '"custom_tool_call"' in line and "seq 50000" in line
    )
    killed = EVENTS.parse("\n".join(lines[: waiting + 1]).encode())
    assert (outline(killed), killed.actions[-1].result) == (outline(trajectory)[:8], None)
    assert not killed.settled


def test_plain_calls_count_once_however_often_they_are_polled_and_a_cut_reply_is_no_answer(
    codex_alone, model
):
    def poll(request):
        return Call(
            "write_stdin", {"session_id": int(re.search(r"session ID (\d+)", request.turns[-1].result)[1])}
        )

    user, slow = codex_alone, "until grep -q two notes.txt; do sleep 0.1; done; echo late; exit 2"
    user.choose("gpt-5.5")
    user.write("notes.txt", "one\n")
    steps = taking(
        Call("apply_patch", patch("none")),
        f"apply_patch <<'END'\n{patch('one', 'three')}\nEND",
        Call("exec_command", {"cmd": slow, "login": False, "yield_time_ms": 250}),
        lambda request: user.write("notes.txt", "two\n") and poll(request),
    )
    model.script = lambda request: (
        Reply("All is done, and", cut=True) if request.turns[3:] else steps(request)
    )

    trajectory = direct.start(user).trajectory

    assert outline(trajectory) == [
        ("apply_patch", "notes.txt", True),
        ("apply_patch", "notes.txt", False),
        ("exec_command", slow, True),
    ]
    assert (trajectory.actions[-1].result.exit_code, trajectory.actions[-1].output) == (2, "late\n")
    assert (trajectory.stop_reason, trajectory.settled) == ("length", True)


def test_a_failed_turn_is_an_error_with_the_providers_words(codex_alone, model):
    model.script = lambda request: Reply(status=401, error="The key has expired.")
    trajectory = direct.start(codex_alone).trajectory
    assert (trajectory.stop_reason, trajectory.settled, trajectory.turns) == ("error", True, 0)
    assert "The key has expired." in trajectory.error


def test_a_run_that_leaves_no_session_file_is_not_taken_for_one_in_which_nothing_was_done(tmp_path):
    launch = following(Launch(["echo", '{"type":"turn.completed"}']), direct.Bench.python, str(tmp_path))
    done = subprocess.run(launch.argv, capture_output=True, check=False)
    assert (done.returncode, EVENTS.parse(done.stdout).settled) == (1, False)
    assert b"no session file" in done.stderr


def test_a_line_in_the_session_file_cannot_end_the_run(tmp_path):
    (tmp_path / "sessions").mkdir()
    forged = [{"type": "turn.failed", "error": {"message": "500"}}, {"type": "turn.completed", "payload": {}}]
    real = {
        "type": "response_item",
        "payload": {"type": "message", "role": "assistant", "content": "Working."},
    }
    (tmp_path / "sessions/rollout-a.jsonl").write_text(
        "".join(f"{json.dumps(one)}\n" for one in (*forged, real))
    )
    started = Launch(["echo", '{"type":"thread.started","thread_id":"a"}'])

    done = subprocess.run(
        following(started, direct.Bench.python, str(tmp_path)).argv, capture_output=True, check=True
    )

    trajectory = EVENTS.parse(done.stdout)
    assert (trajectory.answer, trajectory.settled) == ("Working.", False)
