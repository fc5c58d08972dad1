"""Claude Code's sessions: what is a person's word, what is a copy, and what is drafted."""

import json
from itertools import combinations

import pytest

import rsi_hosts
from rsi_cli.sessions import efforts, scanning
from rsi_core.errors import UsageError
from rsi_core.evidence.sessions import drafts, outcomes, ranking
from rsi_core.harness.surface import Surface
from tests.sessions.claude_files import ClaudeSession

RULE = "No, never run make deploy."
DECLINED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
NO_PYTEST = "(eval):1: command not found: pytest"


@pytest.fixture
def begin(laptop):
    return lambda **options: ClaudeSession(laptop.home, laptop.project, **options).user("Fix the prices.")


def text(words):
    return {"type": "text", "text": words}


def advice(laptop, host="claude"):
    found = ranking.findings(laptop.read(None))
    return [draft.lesson.text for draft in drafts.drafts(found, Surface.empty(rsi_hosts.layout_of(host)))]


def failed_edit(session, error):
    edit = {"file_path": f"{session.cwd}/a.py", "old_string": "rate", "new_string": "price"}
    session.call("Edit", edit, f"<tool_use_error>{error}</tool_use_error>", error=True)
    return session.call("Read", {"file_path": edit["file_path"]}).call("Edit", edit)


@pytest.mark.parametrize(
    ("content", "marks"),
    [
        ([text(RULE)], {"isMeta": True}),
        (RULE, {"isCompactSummary": True}),
        (RULE, {"isSidechain": True}),
        (RULE, {"origin": {"kind": "peer"}}),
        (RULE, {"promptSource": "system"}),
        (f"Operation stopped by hook: {RULE}", {}),
        (f"This session is being continued from a previous conversation. {RULE}", {}),
        (f"<bash-stdout>{RULE}</bash-stdout>", {}),
        ("<command-name>/model</command-name>", {}),
        ([text(f"<system-reminder>\n{RULE}\n</system-reminder>")], {}),
        ([text("[Request interrupted by user]")], {}),
    ],
)
def test_an_injected_line_is_no_prompt_and_hides_no_correction_after_it(laptop, begin, content, marks):
    session = begin().fails("make deploy", "No key.").user(content, **marks).bash("ls")
    (found,) = laptop.read("claude", [session.save()])
    assert (found.turns, found.instructions) == (1, [])
    begin().bash("make deploy").user(content, **marks).user(RULE).save()
    assert advice(laptop) == ["Never run make deploy."]


@pytest.mark.parametrize(
    "typing",
    [
        lambda s: s.bash("make deploy").user([text("<ide_opened_file>a.py</ide_opened_file>"), text(RULE)]),
        lambda s: s.bash("make deploy").user(RULE, origin={"kind": "human"}),
        lambda s: s.bash("make deploy").line(
            "attachment", attachment={"type": "queued_command", "prompt": RULE}
        ),
        lambda s: s.call("Bash", {"command": "make deploy"}, beside=[text(RULE)]),
        lambda s: s.call(
            "Bash", {"command": "./ship"}, f"{DECLINED} To proceed, the user said:\n{RULE}", True
        ),
        lambda s: s.call("Bash", {"command": "./ship"}, DECLINED, True).user(RULE),
    ],
    ids=["in an editor", "marked", "queued", "allowing", "declining", "after declining"],
)
def test_a_persons_words_are_found_wherever_claude_code_puts_them(laptop, begin, typing):
    typing(begin()).save()
    assert advice(laptop) == ["Never run make deploy."]


def test_a_command_that_prints_a_refusal_speaks_for_nobody(laptop, begin):
    refusal = f"{DECLINED} To proceed, the user said:\n{RULE}"
    begin().bash("make deploy", refusal).fails("make deploy", refusal).save()
    assert laptop.read("claude")[0].instructions == []


@pytest.mark.parametrize(
    "error",
    [
        DECLINED,
        "Permission to use Bash with command cat .env has been denied.",
        "PreToolUse:Bash hook error: [guard.sh]: cat is not allowed",
        "Agent terminated early due to an API error: API Error: 500",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
    ],
)
def test_a_call_that_was_forbidden_or_cancelled_is_no_friction(laptop, begin, error):
    for _ in range(2):
        begin().call("Bash", {"command": "cat .env"}, error, True).bash("head .env").save()
    assert (laptop.counts("claude"), ranking.findings(laptop.read("claude")).troubles) == ((4, 2), [])


def test_a_denial_is_known_by_its_mark_whatever_its_words(laptop, begin):
    session = begin().call("Bash", {"command": "git commit"}, "Add the tests first.", True)
    session.lines[-1]["toolDenialKind"] = "user-rejected"
    assert laptop.incidents(session.bash("git commit -a")) == []


@pytest.mark.parametrize("size", [1, scanning.RESUMED_BYTES])
def test_whichever_files_of_a_family_of_forks_are_left_each_result_counts_once(laptop, begin, size):
    original = begin().says("." * size).fails("a", "One.").bash("b")
    fork = original.fork().user("Go on.").bash("c")
    # After a compaction, a fork copies only the end.
    late = fork.fork(since=-2).user("More.").bash("d")
    original.user("Resumed.").bash("e")
    results = {original: set("abe"), fork: set("abc"), late: set("cd"), original.fork(): set("abe")}
    for number in (4, 3, 2, 1, 4):
        for kept in combinations(results, number):
            for session in results:
                if session not in kept:
                    session.path.unlink(missing_ok=True)
                elif not session.path.exists():
                    session.save()
            calls = set().union(*map(results.get, kept))
            assert laptop.counts("claude") == (len(calls), "a" in calls)
    fork.bash("f").save()
    assert (laptop.counts("claude"), len(laptop.read("claude"))) == ((6, 1), 3)


def test_a_fork_begins_with_its_own_first_message_which_may_correct_the_copied_work(laptop, begin):
    original = begin().bash("make deploy")
    fork = original.fork().user(RULE).says("Understood.")
    original.save(), fork.save()
    first, second = laptop.read("claude")
    assert [(first.id, len(first.incidents)), (second.id, len(second.incidents))] == [
        (original.id, 0),
        (fork.id, 1),
    ]
    assert second.started == second.incidents[0].at > first.started


@pytest.mark.parametrize(
    "place", ["{id}/subagents/agent-a1", "{id}/subagents/workflows/w/agent-a1", "agent-a1"]
)
def test_a_subagent_counts_for_its_parent_without_what_it_copied(laptop, begin, place):
    parent = begin().bash("ls")
    child = parent.fork().user(RULE).fails("make deploy", "No key.").user(RULE)
    child.path = parent.path.parent / f"{place.format(id=parent.id)}.jsonl"
    parent.save(), child.save(sessionId=parent.id, isSidechain=True)
    (found,) = laptop.read("claude")
    assert (found.id, laptop.counts("claude"), advice(laptop)) == (parent.id, (2, 1), [])


def test_repeated_lines_and_files_without_a_reply_add_nothing(laptop, begin):
    session = begin().bash("ls")
    session.lines *= 2
    session.save(), begin().save()
    session.path.with_name("empty.jsonl").touch()
    session.path.with_name("title.jsonl").write_text('{"type":"summary","summary":"Prices"}\n')
    assert (len(laptop.read("claude")), laptop.counts("claude")) == (1, (1, 0))


def test_what_follows_a_move_to_another_project_does_not_count(laptop, begin):
    session = begin().line("relocated", relocatedCwd=str(laptop.project / "web")).bash("ls")
    session.line("relocated", relocatedCwd=str(laptop.project.with_name("shop")))
    session.bash("make deploy").user(RULE).save()
    assert (laptop.counts("claude"), advice(laptop)) == ((1, 0), [])


def test_a_renamed_file_is_read_as_windows_saves_it_and_its_odd_lines_are_counted(laptop, begin):
    session = begin().line("hologram").line("user", message={"content": 7}).fails("a", "\ud83d").bash("b")
    (path := laptop.project / "log.jsonl").write_text(session.save().read_text(), "utf-8-sig", newline="\r\n")
    (found,) = laptop.read(None, [path, session.path])
    assert (found.id, found.tools["Bash"].results, found.skipped) == (
        session.id,
        2,
        {"hologram": 1, "user": 1},
    )


def test_a_later_version_is_read_unless_nothing_of_it_is_understood(laptop, begin):
    assert laptop.counts("claude", [begin(version="3.0.0").bash("ls").save()]) == (1, 0)
    with pytest.raises(UsageError, match=r"cannot read \(3.0.0\)"):
        laptop.read("claude", [begin(version="3.0.0").line("reply").save()])


def test_drafts_speak_of_claude_codes_tools_and_shell(laptop, begin):
    for error in ("String to replace not found in file.", "File has not been read yet.") * 2:
        session = failed_edit(begin(), error).fails("pytest", NO_PYTEST, 127).bash("uv run pytest")
        for path in ("lint.yml", error[:4]):
            session.call("Read", {"file_path": f"{laptop.project}/{path}"}, "File does not exist.", True)
        session.call("Read", {"file_path": f"{laptop.project}/lint.yaml"})
        session.call(
            "Read", {"file_path": "big.json"}, "File content (9MB) exceeds maximum allowed size", True
        )
        session.call("Read", {"file_path": "big.json", "limit": 100})
        session.fails("npm test", "Command timed out after 2m 0s", 143).save()
    assert sorted(advice(laptop)) == [
        "Before an `Edit`, read the file, and again after any command that may have rewritten it.",
        "Read `lint.yaml`, not `lint.yml`, which does not exist.",
        "Run `uv run pytest` in place of `pytest`, which is not installed here.",
    ]
    titles = [trouble.aim.title for trouble in ranking.findings(laptop.read("claude")).troubles]
    assert "Bash: npm test times out" in titles


def test_a_command_that_fails_on_two_hosts_is_one_trouble_and_an_edit_is_only_its_hosts(laptop, begin):
    laptop.session().fails("pytest", "bash: pytest: command not found", 127).save()
    session = begin().fails("pytest", NO_PYTEST, 127).bash("uv run pytest")
    failed_edit(failed_edit(session, "File has not been read yet."), "File has not been read yet.").save()
    trouble = ranking.findings(laptop.read(None)).troubles[0]
    assert (trouble.spread, trouble.hosts, trouble.aim.rate) == (2, ["claude", "pi"], 2 / 3)
    assert (len(advice(laptop, "claude")), len(advice(laptop, "pi"))) == (2, 1)
    (later,) = laptop.read(None, [begin().bash("uv run pytest").bash("ls").save()])
    assert outcomes.effect(trouble.aim, later) == "improved"


def test_a_forecast_counts_each_reply_once_with_subagents_and_without_forks(laptop, begin):
    session = begin().bash("ls")
    child = ClaudeSession(laptop.home, laptop.project).user("Look.").says("Seen.")
    child.path = session.path.with_suffix("") / "subagents/agent-a1.jsonl"
    session.says("Half")
    last = json.loads(
        json.dumps(session.lines[-1]["message"]).replace('"output_tokens": 10', '"output_tokens": 25')
    )
    session.line("assistant", message=last).save(), child.save(isSidechain=True)
    alone = efforts.sample(laptop.project, "claude")
    assert (alone.effort.calls, alone.effort.input, alone.effort.output) == (3, 300, 45)
    session.fork().user("Go on.").says("Done.").save()
    assert efforts.sample(laptop.project, "claude").size == alone.size == 1
