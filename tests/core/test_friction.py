import re

import pytest

from rsi_core.evidence import friction
from rsi_core.trajectory import NO_REMARKS
from tests.support.trajectories import action


def error(output, command="make", tool="bash"):
    found = friction.of([action(tool, {"command": command}, output, failed=True)])
    return found[0].error if found else None


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (
            [
                "/bin/bash: line 1: pytest: command not found\n\nCommand exited with code 127",
                "bash: pytest: command not found",
                "sh: 1: pytest: not found",
            ],
            "bash: no such program: pytest",
        ),
        (
            [
                f"Traceback:\n  File \"/rsi/work/{name}.py\", line 3\nModuleNotFoundError: No module named 'yaml'"
                for name in "ab"
            ],
            "bash: no such Python module: yaml",
        ),
        (
            ["ok\nsrc/a.ts(3,14): error TS2304: bad name", "lib/deep/b.tsx(120,1): error TS2304: bad name"],
            "bash: <path>(<n>,<n>): error TS2304: bad name",
        ),
        (
            [
                "fatal: unable to access 'https://a.example/x': 3f9a1c2",
                "fatal: unable to access 'https://b.example/': 00ab4d1e",
            ],
            "bash: fatal: unable to access '<url>': <id>",
        ),
    ],
)
def test_the_same_trouble_in_other_places_is_one_error(outputs, expected):
    assert set(map(error, outputs)) == {expected}


def test_the_cause_is_not_taken_from_a_test_that_passed():
    assert (
        error("✓ returns 404 when not found\nTypeError: x is undefined") == "bash: TypeError: x is undefined"
    )
    assert error("Error: Cannot find module '@babel/core'") == "bash: no such Node package: @babel/core"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("=== Error check ===\nWaiting for errors\nHTTP 000\n\nCommand exited with code 7", "HTTP 000"),
        ("> shop@1.0.0 start\n> node a.js\n\nShop 2.1\nThe region is not set.", "The region is not set."),
        ("warning: a.toml not found, using defaults\nerror: bad port", "error: bad port"),
        ("error during build:\nUnexpected token in a.ts", "error during build: Unexpected token in a.ts"),
        ("Error: no start\n\nCaused by:\n    port in use", "Error: no start. Caused by: port in use"),
        ("npm error code 1\nnpm error command failed\nnpm error gyp needs Python", "npm error gyp needs Python"),
        ("bash: -c: Zeile 1: Syntaxfehler\nbash: -c: Zeile 1: `a(b)'", "bash: -c: Zeile 1: Syntaxfehler"),
        ("216 │ * @throws Error if not found\n× lint failed", "× lint failed"),
        ('Traceback (most recent call last):\n  File "a.py"\n    fail("not found")\nKeyError: 3', "KeyError: 3"),
        ("a.js:1\n  throw new Error(why);\n  ^\nError: no key\n    at a.js:1:9\nNode.js v22.1.0", "Error: no key"),
    ],
)  # fmt: skip
def test_the_cause_is_neither_a_banner_nor_the_line_before_it(output, cause):
    call = action("bash", {"command": "echo 'Waiting for errors' && ./start"}, output, failed=True)
    assert [found.said for found in friction.of([call])] == [cause]


def test_only_its_own_host_says_which_lines_are_remarks():
    output = "The region is not set.\n[process 7 ended]\nWall time: 3 s"
    assert friction.cause(output, NO_REMARKS) == "Wall time: 3 s"
    assert friction.cause(output, re.compile(r"\[process .*|Wall time.*")) == "The region is not set."


def test_another_tool_states_its_cause_first():
    output = 'Validation failed:\n  - path is required\n\nReceived arguments:\n{"oldText": "not found"}'
    assert error(output, tool="edit") == "edit: Validation failed: - path is required"
    assert error("edits.0: is empty", tool="edit") == error("edits.2: is empty", tool="edit")
    assert error("Exit code: 128\n\nfatal: bad revision", tool="run") == "run: fatal: bad revision"


def test_other_trouble_stays_apart_and_an_empty_search_is_none():
    assert error("bash: pytest: command not found") != error("bash: ruff: command not found")
    assert error("(no output)\n\nCommand exited with code 1", "cd src && ls | grep needle") is None
    assert (
        error("(no output)\n\nCommand exited with code 1", "make lint")
        == "bash: make failed and printed nothing"
    )


NO_PYTEST = "/bin/bash: line 1: pytest: command not found"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 3'
FAILURES = [
    NO_PYTEST,
    TRACEBACK,
    "sh: 1: vitest: not found",
    "Command not found: pytest",
    "bundler: command not found: rspec",
    "/usr/bin/python3: No module named pytest",
    "Error: Cannot find module 'left-pad'",
    "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod' imported from /a.js",
    "=========== 1 failed, 12 passed in 0.31s ===========",
    "1 error in 0.12s",
    "Ran 3 tests in 0.001s\n\nFAILED (failures=1)",
    "Tests:       2 failed, 9 passed, 11 total",
    "\x1b[2m      Tests \x1b[22m \x1b[31m1 failed\x1b[39m | 4 passed (5)",
    "  3 passing (9ms)\r\n  1 failing\r\n",
    "# pass 2\n# fail 1",
    "--- FAIL: TestPrice (0.00s)",
    "# example.com/a\n./a.go:4:2: undefined: price",
    "test result: FAILED. 1 passed; 1 failed; 0 ignored",
    "error[E0425]: cannot find value `x` in this scope",
    "a.c:3:5: error: expected ';' before '}' token",
    "src/a.ts(3,14): error TS2304: Cannot find name 'x'.",
    "[ERROR] Tests run: 4, Failures: 1, Errors: 0, Skipped: 0",
    "5 examples, 2 failures",
    "make: *** No rule to make target 'test'.  Stop.",
    'npm error Missing script: "test"',
]


@pytest.mark.parametrize("output", FAILURES)
def test_a_failure_counts_where_it_was_run_and_not_where_it_was_read(output):
    assert friction.hidden_failure("./run 2>&1 | tail -20", output)
    assert not friction.hidden_failure("cat run.log | tail -20", output)


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("python3 a.py || true", True),
        ("python3 a.py || echo no", True),
        ("python3 a.py; ls", True),
        ("cd src && python3 a.py\nls", True),
        ("cd src && CI=1 timeout 60 python3 a.py |& grep -i error", True),
        ("python3 a.py > out.log 2>&1; tail out.log", True),
        ("cat a.py; python3 a.py 2>&1 | tail", True),
        ("python3 - <<'EOF' | tail\nimport a\nEOF", True),
        ("cat > a.py <<EOF\nimport b\nEOF\npython3 a.py | tail", True),
        ("bash -c 'python3 a.py | tail'", True),
        ("python3 a.py", False),
        ("python3 a.py;\n", False),
        ("python3 a.py 2>&1 && echo done", False),
        ("python3 -c 'a; b | c'", False),
        ("python3 - <<'EOF'\nimport a\nprint(a | 1)\nEOF", False),
        ("# Is it a|b?\npython3 a.py \\\n  --all", False),
        ("echo 3 | python3 a.py", False),
        ('grep -rh "command not found" . | head', False),
        ("git --no-pager log | head", False),
        ("git diff", False),
        ("cd logs; for f in *.log; do tail $f; done", False),
        ("find . -name '*.log' | xargs -n 1 cat | head", False),
        ("docker compose logs api | tail", False),
        ("./rotate; cat old.log", False),
    ],
)
def test_only_a_command_whose_exit_code_is_lost_can_hide_a_failure(command, hidden):
    assert friction.hidden_failure(command, TRACEBACK) == hidden


@pytest.mark.parametrize(
    ("command", "output", "hidden"),
    [
        ("rg price | head", "bash: rg: command not found", True),
        ("cat notes.txt; pytest | tail", f"Notes\n{NO_PYTEST}", True),
        ("cat gone.txt | head", "cat: gone.txt: No such file or directory", True),
        ("cd gone; ls", "/bin/bash: line 1: cd: gone: No such file or directory\na.py", True),
        ("cd logs; cat a.log", "bash: cd: gone: No such file or directory", False),
        ("curl -sS localhost:1 | jq .", "curl: (7) Failed to connect to localhost port 1", True),
        ("curl -sS localhost:1 | head -1", "<html>\ncurl: (23) Failure writing output", False),
        ("git log | head", "fatal: not a git repository", True),
        ("./check || echo 'it broke'", "it broke", True),
        ('./check; echo "exit=$?"', "exit=2", True),
        ('./check; echo "exit=$?"', "exit=0", False),
        ("./check || echo 'it broke'", "fine", False),
        ("grep -q a b || echo absent", "absent", False),
        ("cargo test | tail", "test result: ok. 3 passed; 0 failed; 0 ignored", False),
        ("./check | tail", "12 passed, 0 failed\nFound 0 errors.\n# fail 0", False),
        ("pytest | tail", "3 passed, 1 xfailed in 0.1s", False),
        ("pytest -s | tail", f"{TRACEBACK}\n3 passed in 0.1s", False),
        ("npm test | tail", "  ✓ says Error: command not found\n  ✓ retries 2 failed jobs", False),
        ("gcc a.c | tail", "a.c:3:5: warning: unused variable 'error'", False),
    ],
)
def test_the_output_must_show_that_a_command_of_this_call_failed(command, output, hidden):
    assert friction.hidden_failure(command, output) == hidden


def test_a_hidden_failure_is_the_same_friction_as_an_open_one():
    calls = [
        action("bash", {"command": "pytest"}, NO_PYTEST, failed=True),
        action("bash", {"command": "pytest -q 2>&1 | tail -20"}, NO_PYTEST),
        action("read", {"path": "a|b.log"}, NO_PYTEST),
        action("bash", {"command": "pytest | tail"}, None),
    ]
    assert [friction.is_error(call) for call in calls] == [True, True, False, False]
    assert [(one.error, one.times) for one in friction.of(calls)] == [("bash: no such program: pytest", 2)]
