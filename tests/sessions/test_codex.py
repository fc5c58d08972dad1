"""Codex's sessions: as the real program records them, and as its older versions did."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from rsi_cli.demo.messages import Call
from rsi_cli.sessions import efforts
from rsi_core.evidence.sessions.records import Tally
from rsi_hosts.codex import sessions
from tests.support.recording import RIGHT, WRONG, taking
from tests.support.rollouts import Rollout, printed

NO_TARGET = "make: *** No rule to make target 'test'.  Stop."
PATCH = (
    "*** Begin Patch\n*** Update File: b.py\n@@\n+zero\n*** Update File: a.py\n@@\n-one\n+two\n*** End Patch"
)
REFUSED = "apply_patch verification failed: Failed to find expected lines in a.py:\none"


def rollout(laptop, cwd=None, **header):
    return Rollout(laptop.home / ".codex", cwd or laptop.project, **header).user("Fix the prices.")


def troubled(session):
    return session.bash("make test", NO_TARGET, 2).bash("make check")


def tokens(project):
    """The input, cached input and output of all sessions and their subagents."""
    adapter, used = sessions.SESSIONS(project), []
    for path in [each for top in adapter.files() for each in (top, *adapter.subagent_files(top))]:
        with open(path, "rb") as file:
            assert adapter.header(path, file)
            used += filter(None, (adapter.entry(line) and adapter.usage(line) for line in file))
    return [sum(getattr(one, name) for one in used) for name in ("input", "cache_read", "output")]


def record(user, prompt, *steps, flags=(), subagent=()):
    """Returns the id of the session."""
    own, delegated = taking(*steps), taking(*subagent)
    user.model.script = lambda request: (delegated if "x-openai-subagent" in request.headers else own)(
        request
    )
    argv = ["codex", "exec", "--json", "--dangerously-bypass-approvals-and-sandbox", *flags, "-"]
    done = subprocess.run(
        argv, input=prompt.encode(), cwd=user.cwd, env=user.env, capture_output=True, check=False
    )
    assert done.returncode == 0, done
    return json.loads(done.stdout.splitlines()[0])["thread_id"]


def test_real_sessions_count_nothing_twice_across_a_subagent_a_resume_a_compaction_and_a_fork(
    codex_alone, model, laptop
):
    user, delegate = codex_alone, {"task_name": "table", "message": "No, never use pip. Use uv."}
    # Codex sends the rules as a message of the user.
    user.write("AGENTS.md", "No, never use tabs. Always indent with spaces.\n")
    first = record(
        user,
        "Print the price table.",
        WRONG,
        RIGHT,
        Call("spawn_agent", delegate, "collaboration"),
        Call("wait_agent", {}, "collaboration"),
        subagent=[WRONG, RIGHT],
    )
    compact = ("-c", "model_auto_compact_token_limit=1000")
    record(user, "No, never use `build_prices.py` here.", flags=(*compact, "resume", first))
    fork = record(user, "Go on.", "echo forked", flags=("fork", first))

    files = [path.read_text() for path in user.agent.rglob("rollout-*.jsonl")]
    assert sum('"type":"compacted"' in text for text in files) == 1
    assert (len(files), sum("Print the price table." in text for text in files)) == (3, 2)
    original, forked = laptop.read("codex")
    assert (original.id, forked.id, original.turns, forked.turns) == (first, fork, 2, 1)
    assert original.tools.keys() == {"exec_command", "spawn_agent", "wait_agent"}
    assert (original.tools["exec_command"], forked.tools) == (Tally(4, 2), {"exec_command": Tally(1, 0)})
    assert [(one.call, one.fix) for one in original.incidents if one.kind == "error"] == [(WRONG, RIGHT)] * 2
    assert [one.said for one in original.incidents if one.kind == "correction"] == [
        "No, never use `build_prices.py` here."
    ]
    assert original.skipped == forked.skipped == {}
    billed = [call.usage for call in model.calls]
    assert tokens(user.project) == [
        sum(getattr(one, name) for one in billed) for name in ("input", "cached", "output")
    ]
    assert efforts.sample(user.project, "codex")
    report = user.json("report")
    assert (report["sessions"], report["tool_results"], report["friction"][0]["fix"]) == (2, 7, RIGHT)


@pytest.mark.parametrize(
    ("tool", "call", "answer"),
    [
        (
            "exec_command",
            lambda text: {"cmd": text},
            lambda text, code: printed(text, f"exited with code {code}"),
        ),
        (
            "shell_command",
            lambda text: {"command": text},
            lambda text, code: f"Exit code: {code}\nWall time: 0.2 seconds\nOutput:\n{text}",
        ),
        (
            "shell",
            lambda text: {"command": ["bash", "-lc", text]},
            lambda text, code: json.dumps({"output": text, "metadata": {"exit_code": code}}),
        ),
    ],
)
def test_each_older_shell_tool_gives_the_same_evidence(laptop, tool, call, answer):
    session = rollout(laptop).call(tool, call("make test"), answer(NO_TARGET, 2))
    session.call(tool, call("make check"), answer("", 0)).says("Done.").save()
    (found,) = laptop.read("codex")
    assert (found.tools, found.turns, found.skipped) == ({tool: Tally(2, 1)}, 1, {})
    assert [(one.call, one.fix) for one in found.incidents] == [("make test", "make check")]
    assert tokens(laptop.project) == [180, 120, 30]


def test_a_command_that_works_in_another_folder_is_a_remedy(laptop):
    session = rollout(laptop).bash("make test", NO_TARGET, 2, workdir=str(laptop.project))
    session.bash("make test", workdir=str(laptop.project / "web")).save()
    assert [one.fix for one in laptop.read("codex")[0].incidents] == ["cd web && make test"]


def test_an_older_script_is_read_from_its_text_and_from_what_it_printed(laptop):
    def run(command):
        return (
            f"// tools.view_image\nconst r = await tools.exec_command({{cmd: '{command}'}});\ntext(r.output);"
        )

    patching = f"const patch = {json.dumps(PATCH)};\ntext(await tools.apply_patch(patch));"
    session = rollout(laptop, version="0.144.1", history_mode="legacy")
    # These versions record no exit code for a script's command.
    session.script(run("pytest -q"), "bash: pytest: command not found")
    session.call(
        "exec", run("uv run pytest -q"), "Script running with cell ID 7\nWall time 10.0 seconds\nOutput:\n"
    )
    session.call("wait", {"cell_id": "7"}, "Script completed\nWall time 2.0 seconds\nOutput:\n3 passed")
    session.script(patching, f"Script error:\n{REFUSED}", "failed")
    session.script(run("sed -n \\'1,9p\\' a.py"), "raise ValueError('Error: failed')").script(
        patching, "{}"
    ).save()
    (found,) = laptop.read("codex")
    assert found.tools == {"exec_command": Tally(3, 1), "apply_patch": Tally(2, 1)}
    assert [(one.cause, one.between) for one in found.incidents] == [
        ("no such program: pytest", None),
        ("old text does not match", "read a.py"),
    ]
    assert found.incidents[0].fix == "uv run pytest -q"


@pytest.mark.parametrize("has_turn_ids", [True, False])
def test_the_copy_that_begins_an_older_fork_or_subagent_counts_for_nothing(laptop, has_turn_ids):
    original = troubled(rollout(laptop)).says("Done.")
    fork = original.fork().user("More.").bash("ls")
    child = original.fork(source={"subagent": {"thread_spawn": {"parent_thread_id": original.id}}})
    child.user("Look.").bash("pwd").user("No, never run pwd.")
    reviewer = rollout(laptop, source={"subagent": {"other": "guardian"}})
    for session in (original, fork, fork.fork().user("Again.").bash("ls"), child, reviewer):
        session.entries = [one for one in session.entries if has_turn_ids or "turn_id" not in one["payload"]]
        session.save()
    found = laptop.read("codex")
    assert [one.tools["exec_command"] for one in found] == [Tally(3, 1), Tally(1, 0), Tally(1, 0)]
    assert [one.kind for session in found for one in session.incidents] == ["error"]
    assert tokens(laptop.project) == [6 * 60, 6 * 40, 6 * 10]


def test_a_thread_that_went_back_to_an_earlier_prompt_keeps_the_work_of_both_files(laptop):
    before = troubled(rollout(laptop))
    after = rollout(laptop, id=before.id, history_base={"thread_id": before.id}).bash("ls")
    after.path = after.path.with_name(f"{before.path.stem}_{after.id}.jsonl")
    before.save(), after.save()
    assert laptop.counts("codex") == (3, 1)


def test_only_what_a_person_typed_can_be_a_correction(laptop):
    session, order = rollout(laptop), "No, never use make here."
    troubled(session).injects(order).injects(f"<skill>\n{order}\n</skill>")
    troubled(session).user(f"<heartbeat>\n{order}\n</heartbeat>")
    troubled(session).user(f"# Context from my IDE setup:\n\n{order}\n\n## My request for Codex:\nGo on.")
    troubled(session).user(
        "# Context from my IDE setup:\n\n## My request for Codex:\nNo, never use pip."
    ).save()
    said = [one.said for one in laptop.read("codex")[0].incidents if one.kind == "correction"]
    assert said == ["No, never use pip."]


def test_a_projects_sessions_are_found_among_all_and_a_choice_of_host_sees_only_the_newest(
    laptop, monkeypatch
):
    def on(day, cwd):
        return rollout(laptop, cwd, started=datetime.now(UTC) - timedelta(days=day))

    archived, own, below = on(9, None), on(3, None), on(2, laptop.project / "web")
    archived.path = laptop.home / ".codex/archived_sessions" / archived.path.name
    for session in (archived, own, below, on(1, laptop.project.with_name("parcels-web"))):
        session.save()
    assert [one.id for one in laptop.read("codex")] == [archived.id, own.id, below.id]
    adapter = sessions.SESSIONS(laptop.project)
    assert list(adapter.files_begun_here()) == [str(own.path)]
    monkeypatch.setattr(sessions, "_NEWEST", 2)
    assert (list(adapter.recent_files()), list(adapter.files_begun_here())) == ([str(below.path)], [])


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n").rstrip(),
    ],
    ids=["BOM", "CRLF", "blank lines"],
)
def test_a_file_gives_the_same_result_however_it_was_saved(laptop, save):
    path = troubled(rollout(laptop)).save()
    (clean,) = laptop.read("codex")
    path.write_bytes(save(path.read_bytes()))
    assert laptop.read("codex") == [clean]


def test_a_command_that_ends_after_a_long_file_was_read_counts_once(laptop):
    session = rollout(laptop).says("." * 100_000).user("Test.")
    session.call("exec_command", {"cmd": "make test"}, printed("", "running with session ID 7")).save()
    assert laptop.counts("codex") == (0, 0)
    session.call("write_stdin", {"session_id": 7}, printed(NO_TARGET, "exited with code 2")).save()
    assert [(one.call, one.seconds) for one in laptop.read("codex")[0].incidents] == [("make test", 1.0)]


def test_a_call_that_the_user_stopped_or_declined_is_no_friction_and_a_failed_mcp_call_is(laptop):
    session = rollout(laptop).call("exec_command", {"cmd": "make"}, "aborted by user after 7.1s")
    session.call("exec_command", {"cmd": "deploy"}, 'exec_command failed: Rejected("rejected by user")')
    session.item("function_call", name="mcp__db__query", arguments="{}", call_id="only")
    session.event("mcp_tool_call_end", call_id="only", result={"Ok": {"isError": True}})
    session.item("function_call_output", call_id="only", output="No such table.").save()
    assert laptop.counts("codex") == (3, 3)
    assert [one.key for one in laptop.read("codex")[0].incidents] == ["mcp__db__query: No such table."]
