"""Which later successes are remedies. Friction without one is reported, and gets no draft."""

import pytest

from rsi_core.evidence.sessions import remedies

NO_PYTEST = "/bin/bash: line 1: pytest: command not found"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"
NO_TARGET = "make: *** No rule to make target 'test'.  Stop."
MISMATCH = "Could not find the exact text in a.py."
REFUSED = "[Line 1 is 97.7KB, exceeds 50.0KB limit. Use bash: sed -n '1p' a]"


def advice(laptop, *sessions):
    return [(draft.title, draft.lesson.text) for draft in laptop.drafts(*sessions)]


def met(laptop, failed, output, *then):
    session = laptop.session().fails(failed, output)
    for command in then:
        session.bash(command)
    return session


@pytest.mark.parametrize(
    ("failed", "output", "then", "name", "says"),
    [
        ("make test", NO_TARGET, ["make check"], "no-make-target-test", "Run `make check`, not `make test`, which"),
        (
            'echo "=== Go ===" && make test 2>&1 | tail -5',
            NO_TARGET,
            ['echo "=== Go ===" && make check 2>&1 | tail -20'],
            "no-make-target-test",
            "Run `make check`, not `make test`, which",
        ),
        (
            "python - <<'EOF'\n" + "print(1)\n" * 60 + "EOF",
            "bash: python: command not found",
            ["which python3", "cd web && python3 serve.py"],
            "no-such-program-python",
            "Run `python3` in place of `python`, which is not installed here.",
        ),
        ("pytest -q", NO_PYTEST, ["CI=1 uv run pytest | tail"], "no-such-program-pytest", "Run `uv run pytest` in"),
        ("rg -n price", "bash: rg: command not found", ["grep -rn price ."], "no-such-program-rg", "Run `grep` in"),
        (
            "python3 a.py",
            NO_YAML,
            [".venv/bin/python a.py"],
            "no-such-python-module-yaml",
            "Run `.venv/bin/python` in place of `python3`, which lacks the module `yaml`.",
        ),
        ("node a.js", "Cannot find module 'ws'", ["npm ci", "node a.js"], "no-such-node-package-ws", "Run `npm ci`"),
        ("pip list", "error: externally managed", [".venv/bin/pip list"], "run-pip-list", "Run `.venv/bin/pip list`"),
        (
            "cargo build",
            "error: could not find `Cargo.toml`",
            ["cd core && cargo build"],
            "run-cargo-build",
            "Run `cd core && cargo build`, not `cargo build`",
        ),
    ],
)  # fmt: skip
def test_a_skill_says_what_worked_and_one_time_is_enough_where_it_must_recur(
    laptop, failed, output, then, name, says
):
    ((title, text),) = advice(laptop, met(laptop, failed, output, *then))
    assert (title, text[: len(says)]) == (name, says)


@pytest.mark.parametrize(
    ("failed", "output", "then", "says"),
    [
        ("pack --fast dist", "unknown flag: --fast", "pack dist", "Run `pack dist`, not `pack --fast dist`"),
        ("./deploy", "fatal: no region", "./deploy --region eu", "Run `./deploy --region eu`, not"),
        ("cat docs/a.md", "cat: docs/a.md: No such file or directory", "cat web/docs/a.md", "Read `web/docs/a.md`"),
    ],
)  # fmt: skip
def test_what_may_be_a_slip_gets_a_skill_from_its_second_time(laptop, failed, output, then, says):
    sessions = [met(laptop, failed, output, then) for _ in range(2)]
    assert advice(laptop, sessions[0]) == []
    ((_, text),) = advice(laptop, *sessions)
    assert text.startswith(says)


@pytest.mark.parametrize(
    ("failed", "output", "then"),
    [
        ("make test", NO_TARGET, []),
        ("jq . a", "bash: jq: command not found", ["cat a"]),
        ("cat a.md", "cat: a.md: No such file or directory", ["cat b.md"]),
        ("npm start", "Command timed out after 30 seconds", []),
        ("./deploy", "fatal: no region", ["sleep 5 && ./deploy"]),
        ("curl -s -w %{http_code} localhost", "HTTP 000", ["next start &\ncurl -s -w %{http_code} localhost"]),
        ("pytest", NO_PYTEST, ["uv run pytest || true"]),
        ("pytest", NO_PYTEST, ["/tmp/env/bin/pytest"]),
        ("rg price", "bash: rg: command not found", ["ls | grep price"]),
        ("python3 -c 'import yaml'", NO_YAML, ["python -c 'import json'"]),
        ("git push origin main", "error: failed to push some refs", ["git push origin main --force"]),
        ("fetch index && fetch prices", "HTTP 503", ["fetch prices"]),
        ("python3 a.py", "TypeError: no rate", ["sed -i s/a/b/ a.py", "DEBUG=1 python3 a.py"]),
        ("./deploy", "Permission denied", ["sudo ./deploy"]),
        ("./deploy", "Permission denied", [f"GH=ghp_{'a1B2' * 9} ./deploy"]),
    ],
)  # fmt: skip
def test_an_error_without_a_remedy_is_friction_and_gets_no_draft_however_often(laptop, failed, output, then):
    sessions = [met(laptop, failed, output, *then) for _ in range(3)]
    assert [remedies.is_lacking(trouble) for trouble in laptop.findings(*sessions).troubles] == [True]
    assert advice(laptop, *sessions) == []


def test_an_install_is_taught_only_if_it_was_needed_again_and_nothing_was_edited(laptop):
    sessions = [met(laptop, "pytest", NO_PYTEST, "pip install pytest", "pytest") for _ in range(2)]
    assert advice(laptop, sessions[0]) == []
    assert advice(laptop, *sessions)[0][1].startswith("Run `pip install pytest` first if `pytest` fails")
    edited = met(laptop, "node a.js", "Cannot find module 'ws'", "npm ci", "sed -i /ws/d a.js", "node a.js")
    assert advice(laptop, edited) == []


def test_a_wrong_path_within_one_session_is_a_slip(laptop):
    session = laptop.session()
    for _ in range(2):
        session.call("read", {"path": "shop/a.js"}, "ENOENT: no such file, access 'shop/a.js'", error=True)
    assert advice(laptop, session.call("read", {"path": "a.js"})) == []


def test_successes_that_differ_each_time_and_that_the_error_does_not_explain_are_chance(laptop):
    sessions = [met(laptop, "fetch prices a", "HTTP 503", f"fetch prices a {other}") for other in "bcd"]
    assert advice(laptop, *sessions) == []


def test_a_runner_that_starts_is_a_remedy_even_if_its_tests_fail(laptop):
    session = laptop.session().bash("pytest -q 2>&1 | tail -20", NO_PYTEST)
    session.bash("python3 -m pytest -q 2>&1 | tail -20", "1 failed, 2 passed in 0.1s")
    assert "Run `python3 -m pytest` in place of `pytest`" in advice(laptop, session)[0][1]


def test_a_remedy_is_found_after_a_success_that_was_none(laptop):
    session = met(laptop, "pytest -q", NO_PYTEST, "pytest -q 2>/dev/null; ls", "uv run pytest -q")
    assert [one.fix for one in laptop.incidents(session)] == ["uv run pytest -q"]


@pytest.mark.parametrize(
    ("looked", "drafts"),
    [
        (lambda session: session.call("read", {"path": "a.py"}), 1),
        (lambda session: session.bash("sed -n 1,9p a.py"), 1),
        (lambda session: session.call("read", {"path": "b.py"}), 0),
    ],
)
def test_reading_before_an_edit_is_taught_only_where_it_helped(laptop, looked, drafts):
    session = laptop.session()
    for _ in range(2):
        session.call("edit", {"path": "a.py", "oldText": "price "}, MISMATCH, error=True)
    looked(session).call("edit", {"path": "a.py", "oldText": "price"})
    assert len(advice(laptop, session)) == drafts


def test_a_size_limit_gets_its_script_only_once_the_file_was_read_in_part(laptop):
    session = laptop.session().call("read", {"path": "data.json"}, REFUSED).bash("wc -c data.json")
    assert advice(laptop, session) == []
    assert advice(laptop, session.bash("head -c 9000 data.json"))[0][0] == "read-large-output"


def test_a_chain_that_ends_at_a_search_without_a_match_is_no_friction(laptop):
    session = laptop.session().fails("echo '== A ==' && grep -c a b && echo lines", "== A ==\n0")
    assert laptop.incidents(session) == []
