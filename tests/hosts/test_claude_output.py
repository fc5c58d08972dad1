"""What the real Claude Code prints and records, as its adapters read it."""

import json
import os

import pytest

import rsi_hosts
from rsi_cli.demo.messages import Call, Reply
from rsi_cli.sessions import reading
from rsi_core.evidence import digest
from rsi_core.evidence.sessions.records import Tally
from tests.support import direct
from tests.support.recording import RIGHT, WRONG

HEADLESS = "claude -p --output-format stream-json --verbose --dangerously-skip-permissions"
# It would be a correction, if a person had said it.
INJECTED = "No, never run python3 build_prices.py."
DELEGATE = Call("Agent", {"description": "Look", "prompt": f"{INJECTED} Look round."})


def bash(command, **more):
    return Call("Bash", {"command": command, **more})


def edit(old):
    return Call("Edit", {"file_path": "twice.txt", "old_string": old, "new_string": "x"})


def run(user, *steps, subagent=(), prompt="Work.", flags=(), **variables):
    """Each step is a reply or a call. Returns the lines that were printed."""
    own, delegated = list(steps), list(subagent)

    def script(request):
        left = delegated if "Look round." in request.prompt else own
        step = left.pop(0) if left else Reply("Done.")
        return step if isinstance(step, Reply) else Reply("Next.", calls=[step])

    user.model.script = script
    program = [*HEADLESS.split(), *flags, "--"]
    done = user.run(prompt, program=program, CLAUDE_CODE_MAX_RETRIES="0", **variables)
    return done.out.encode().splitlines(keepends=True)


def followed(lines):
    """As a worker reads them, which ends the agent as soon as it has settled. Also returns the output tokens."""
    events, tokens = rsi_hosts.get("claude").events(), 0
    for line in lines:
        if not events.trajectory.settled:
            tokens += usage.output if (usage := events.feed(line)) else 0
    assert events.trajectory.settled
    return events.trajectory, tokens


def test_failures_are_typed_and_a_run_is_not_over_until_its_background_subagent_is(claude_alone, model):
    user = claude_alone
    user.write("twice.txt", "one\none\n")
    user.write(".claude/skills/prices/SKILL.md", "---\ndescription: Prices.\n---\nRound up.")
    lines = run(
        user,
        bash("seq 30000"),
        edit("two"),
        edit("one"),
        Call("Skill", {"skill": "absent"}),
        Call("Skill", {"skill": "prices"}),
        DELEGATE,
        subagent=[bash("sleep 1; exit 4"), Reply("The subagent's report.")],
    )

    kinds = [json.loads(line).get("subtype") for line in lines]
    assert (kinds.count("init"), kinds.count("success")) == (2, 2)
    trajectory, tokens = followed(lines)
    large, absent, twice, *_, delegated = (action.result for action in trajectory.actions)
    assert (large.failed, large.truncation.startswith("Output too large")) == (False, True)
    assert (absent.edit_problem, twice.edit_problem) == ("old text does not match", "old text is not unique")
    assert (delegated.exit_code, digest.skills_loaded(trajectory.actions)) == (4, ["prices"])
    assert (trajectory.answer, trajectory.stop_reason, trajectory.turns) == (
        "Done.",
        "stop",
        len(model.calls) - 2,
    )
    assert tokens == sum(call.usage.output for call in model.calls)


@pytest.mark.parametrize(
    ("steps", "subagent", "ending", "said"),
    [
        (
            [bash("sleep 9", timeout=100), Reply(status=401, error="No such key.")],
            [],
            "error",
            "401 No such key.",
        ),
        ([DELEGATE], [Reply(status=500, error="Overloaded.")], "error", "500 Overloaded."),
        ([Reply("Half", cut=True)] * 4, [], "length", ""),
    ],
    ids=["401", "500 in a subagent", "cut"],
)
def test_a_failure_that_claude_code_calls_a_success_is_none(claude_alone, steps, subagent, ending, said):
    lines = run(claude_alone, *steps, subagent=subagent, CLAUDE_CODE_DISABLE_BACKGROUND_TASKS="1")
    assert json.loads(lines[-1])["subtype"] == "success"
    for trajectory in followed(lines)[0], rsi_hosts.get("claude").events.parse(b"".join(lines)):
        assert (trajectory.stop_reason, said in (trajectory.error or "")) == (ending, True)
        assert all(action.result.timed_out for action in trajectory.actions if action.call.kind == "shell")


def test_a_newcomers_report_counts_nothing_twice_across_a_resume_a_fork_a_compaction_and_a_subagent(
    claude_alone, monkeypatch
):
    user = claude_alone
    user.git("rm", "-r", ".rsi")
    user.write(".claude/skills/prices/SKILL.md", f"---\ndescription: Prices.\n---\n{INJECTED}")
    user.write(".claude/commands/tidy.md", INJECTED)
    first = run(
        user, bash(WRONG), Call("Skill", {"skill": "prices"}), DELEGATE, subagent=[bash(WRONG), bash(RIGHT)]
    )
    resume = ["--resume", json.loads(first[0])["session_id"]]
    run(user, bash(WRONG), bash(RIGHT), prompt="/tidy", flags=[*resume, "--fork-session"])
    run(user, Reply(INJECTED), prompt="/compact", flags=resume)
    run(user, bash("ls"), flags=resume)
    run(user, bash("ls -a"), prompt="No, never run ls without options.", flags=[*resume, "--fork-session"])
    user.model.script = lambda _request: Reply("A probe is not the user's session.")
    assert direct.start(user).trajectory.settled

    monkeypatch.setattr(os, "environ", dict(user.env))
    original, fork, late = reading.read(user.project, None)
    assert original.tools == {"Bash": Tally(4, 2), "Skill": Tally(1, 0), "Agent": Tally(1, 0)}
    assert (fork.tools, late.tools) == ({"Bash": Tally(2, 1)}, {"Bash": Tally(1, 0)})
    assert [len(each.instructions) for each in (original, fork, late)] == [0, 0, 1]

    user.env = {name: value for name, value in user.env.items() if not name.startswith("ANTHROPIC")}
    report = user.json("report", PATH=os.defpath)
    assert (report["host"], report["sessions"], report["skipped_lines"]) == ("claude", 3, {})
    assert [(each["times"], each["worked"]) for each in report["friction"]] == [(3, RIGHT), (1, None)]
    assert report["next"] == "rsi reflect --no-model"


def test_a_session_that_is_forked_or_resumed_in_another_project_teaches_neither_the_others_part(
    claude_alone, monkeypatch
):
    user = claude_alone
    first = run(user, bash("cd scripts"), bash("cd .. && ls"), bash(WRONG))
    resume = ["--resume", json.loads(first[0])["session_id"]]
    (other := user.folder / "shop").mkdir()
    user.cwd = other
    run(user, bash("ls"), prompt=INJECTED, flags=[*resume, "--fork-session"])
    run(user, bash("exit 3"), flags=resume)

    monkeypatch.setattr(os, "environ", dict(user.env))
    (original,), (fork,) = reading.read(user.project, None), reading.read(other, None)
    assert (original.tools, fork.tools, fork.incidents) == ({"Bash": Tally(3, 1)}, {"Bash": Tally(1, 0)}, [])
