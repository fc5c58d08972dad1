"""`rsi init`: what it proposes, and how it treats the settings file."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import json5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rsi_cli.detect import codebase
from rsi_cli.project.settings_edit import edit, edit_top_level
from rsi_core.detect import detect, fit
from tests.support import preloaded
from tests.support.laptop import path_with

RSI = Path(sys.executable).with_name("rsi")
SETTINGS, OF_PI = ".rsi/settings.json", ".pi/settings.json"
VENV = "python3 -m venv .venv && .venv/bin/python -m pip install"
PYTEST = ".venv/bin/python -m pytest"
PACKAGE = '{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "1"}}'
PYTHON = {"pyproject.toml": "[project]\nname = 'x'\n", "tests/unit/test_x.py": ""}


@pytest.fixture
def repo(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path / "repo"], check=True)
    return tmp_path / "repo"


@pytest.fixture
def init(repo, tmp_path):
    def run(*flags, folder=".", **streams):
        words = ["init", "--no-try", *flags]
        env = {"PATH": path_with(tmp_path), "HOME": str(tmp_path / "home"), "LANG": "C.UTF-8"}
        if streams:
            return subprocess.run([RSI, *words], cwd=repo / folder, env=env, check=False, **streams)
        return preloaded.run(words, env, repo / folder)

    return run


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def commands(folder, root):
    found = detect(code := codebase.of(folder, root))
    setup, verifier = fit(next(iter(found.setups), None), next(iter(found.verifiers), None), code)
    return verifier and verifier.command, setup and setup.command


def saved(folder):
    return json.loads((folder / SETTINGS).read_bytes())


PROJECTS = {
    "nothing": ({}, None, None),
    "make": ({"Makefile": "lint test: build\n\ttrue\n"}, "make test", None),
    "make, with a check that may only lint": ({"Makefile": "check:\ntest::\n"}, "make check test", None),
    "make, with only look-alikes": (
        {"Makefile": ".PHONY: test\ntest := 1\ncheck ::= 2\n# test:\nall:\n\techo test: x\ntest-e2e:\n"},
        None,
        None,
    ),
    "make over Python": (
        PYTHON | {"Makefile": "test:\n"},
        ". .venv/bin/activate && make test",
        f"{VENV} -e . pytest",
    ),
    "npm": ({"package.json": PACKAGE, "package-lock.json": ""}, "npm run test", "npm ci"),
    "npm, with an ignored lock file": (
        {"package.json": PACKAGE, "package-lock.json": "", ".gitignore": "package-lock.json"},
        "npm run test",
        "npm install --no-package-lock",
    ),
    "npm's placeholder": (
        {"package.json": json.dumps({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})},
        None,
        None,
    ),
    "npm workspaces": (
        {"package.json": '{"workspaces": ["a"]}', "package-lock.json": ""},
        "npm run test --workspaces --if-present",
        "npm ci",
    ),
    "yarn 1": ({"package.json": PACKAGE, "yarn.lock": ""}, "yarn run test", "yarn install --frozen-lockfile"),
    "yarn 4, beside a stale lock file": (
        {"package.json": '{"packageManager": "yarn@4.1.0", ' + PACKAGE[1:], "yarn.lock": "", "bun.lock": ""},
        "yarn run test",
        "yarn install --immutable",
    ),
    "bun": ({"package.json": PACKAGE, "bun.lockb": ""}, "bun run test", "bun install --frozen-lockfile"),
    "pip extras": (
        PYTHON | {"pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']\ndev = ['ruff']"},
        PYTEST,
        f"{VENV} -e '.[test]'",
    ),
    "pip groups": (
        PYTHON | {"pyproject.toml": "[project]\n[dependency-groups]\ndev = ['pytest']"},
        PYTEST,
        f"{VENV} 'pip>=25.1' && .venv/bin/python -m pip install --group dev -e .",
    ),
    "setup.cfg": (
        {"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  pytest\n", "test_x.py": ""},
        PYTEST,
        f"{VENV} -e '.[testing]'",
    ),
    "requirements": (
        {"requirements.txt": "flask", "requirements/dev.txt": "pytest", "tests/test_x.py": ""},
        PYTEST,
        f"{VENV} -r requirements.txt -r requirements/dev.txt",
    ),
    "Django": (
        {"requirements.txt": "django", "manage.py": "", "shop/tests.py": ""},
        ".venv/bin/python manage.py test",
        f"{VENV} -r requirements.txt",
    ),
    "uv": (
        PYTHON | {"pyproject.toml": "[dependency-groups]\ntests = ['pytest']", "uv.lock": 'name = "pytest"'},
        "uv run --no-sync python -m pytest",
        "uv sync --frozen --group tests",
    ),
    "poetry, without pytest": (
        PYTHON | {"pyproject.toml": "[tool.poetry.group.test]\noptional = true"},
        ".venv/bin/python -m unittest discover -s tests",
        "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --with test",
    ),
    "cargo": (
        {"Cargo.toml": "[workspace]"},
        "cargo test --workspace",
        "cargo fetch && (cargo test --no-run --workspace || true)",
    ),
    "go, with a formatter from npm": (
        {"go.mod": "", "package.json": '{"devDependencies": {"prettier": "3"}}'},
        "go test ./...",
        "go mod download && (go test -exec=true ./... || true)",
    ),
    "maven": ({"pom.xml": ""}, "mvn --batch-mode test", "mvn --batch-mode dependency:go-offline"),
    "gradle, whose wrapper is not executable": (
        {"build.gradle.kts": "", "gradlew": ""},
        "sh ./gradlew --no-daemon test",
        "sh ./gradlew --no-daemon testClasses",
    ),
}


@pytest.mark.parametrize(("files", "verifier", "setup"), PROJECTS.values(), ids=PROJECTS)
def test_the_build_files_decide_what_is_proposed(repo, files, verifier, setup):
    write(repo, files)

    assert commands(repo, repo) == (verifier, setup)


def test_a_package_of_a_workspace_is_installed_from_the_workspace_root(repo):
    write(repo, {"pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "apps/web/package.json": PACKAGE})

    assert commands(repo / "apps/web", repo) == (
        "pnpm run test",
        "(cd ../.. && pnpm install --frozen-lockfile)",
    )


def test_a_broken_manifest_is_named_and_the_others_still_count(repo):
    write(repo, {"package.json": "{", "go.mod": ""})

    found = detect(codebase.of(repo, repo))

    assert found.verifiers[0].command == "go test ./..."
    assert "package.json could not be read" in found.notes[0]


EDITS = {
    "no file": ("", '{\n  "rsi": {\n    "k": 2\n  }\n}\n'),
    "one line": ('{"theme": "dark"}', '{"theme": "dark", "rsi": {"k": 2}}'),
    "null": ('{\n    "rsi": null\n}', '{\n    "rsi": {\n        "k": 2\n    }\n}'),
    "BOM, CRLF and tabs": (
        '\ufeff{\r\n\t"a": {"rsi": [1, {}]}\r\n}\r\n',
        '\ufeff{\r\n\t"a": {"rsi": [1, {}]},\r\n\t"rsi": {\r\n\t\t"k": 2\r\n\t}\r\n}\r\n',
    ),
    "comments": (
        '// {"rsi"\n{\n  "rsi": {\n    "setup": "a // }" // why, }\n  }\n}',
        '// {"rsi"\n{\n  "rsi": {\n    "setup": "a // }", // why, }\n    "k": 2\n  }\n}',
    ),
    "trailing commas": (
        "{\n  rsi: {\n    'setup': 'x',\n  },\n}",
        "{\n  rsi: {\n    'setup': 'x',\n    \"k\": 2,\n  },\n}",
    ),
    "a value to replace": ('{"rsi": {"k" /* a */ : 1/* b */}}', '{"rsi": {"k" /* a */ : 2/* b */}}'),
}


@pytest.mark.parametrize(("before", "after"), EDITS.values(), ids=EDITS)
def test_an_edit_follows_the_style_of_the_file(before, after):
    assert edit(before, {"k": 2}) == after


values = st.recursive(
    st.none() | st.integers() | st.text("{}[]/*,:'\"\\\n a"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["rsi", "k", "}"]), inner),
    max_leaves=4,
)
objects = st.dictionaries(st.sampled_from(["setup", "k", "//"]), values)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(objects, objects, objects, st.sampled_from([None, 0, 4]), st.sampled_from(["", "/* } */", "// ,\n"]))
def test_an_edit_changes_no_other_value(others, old, new, indent, comment):
    text = json.dumps({"rsi": old, **others}, indent=indent, separators=(f",{comment}", f":{comment}"))

    assert json5.loads(edit(text, new)) == {"rsi": old | new, **others}
    assert json5.loads(edit_top_level(text, new)) == {"rsi": old, **others, **new}


def test_without_a_terminal_the_proposals_are_written_and_a_repeat_changes_nothing(repo, init):
    write(repo, {"Makefile": "check:\n", "src/a.c": ""})

    first, second = init(folder="src"), init("--json")

    assert "make check  (Makefile has a rule for check)" in first.stdout
    assert first.stdout.endswith("next: rsi doctor\n")
    assert json.loads(second.stdout)["changed"] == []
    assert saved(repo) == {"verifier": "make check"}


def test_on_a_terminal_a_proposal_can_be_accepted_or_replaced(repo, init):
    write(repo, {"go.mod": ""})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\nmake deps\nn\n")

    done = init(stdin=terminal, stdout=terminal, stderr=terminal)

    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0
    assert saved(repo) == {"verifier": "go test ./...", "setup": "make deps"}


def test_only_a_flag_replaces_a_value_that_is_set(repo, init):
    write(repo, {"go.mod": "", OF_PI: '{"rsi": {"verifier": "mine", "setup": "old", "maxRunMinutes": 9}}'})

    init("--setup", 'echo "新"')

    written = json.loads((repo / OF_PI).read_bytes())
    assert written == {"rsi": {"verifier": "mine", "setup": 'echo "新"', "maxRunMinutes": 9}}
    assert not (repo / ".rsi").exists()


def test_with_nothing_to_set_the_folder_still_becomes_a_project(repo, init):
    assert (init().returncode, saved(repo)) == (0, {})


def test_here_makes_a_folder_its_own_project(repo, init):
    write(repo, {"Makefile": "test:\n", "api/go.mod": ""})

    init("--here", folder="api")

    assert saved(repo / "api")["verifier"] == "go test ./..."
    assert not (repo / ".rsi").exists()


def test_a_linked_file_keeps_its_link_mode_and_comment_and_the_user_hears_that_pi_cannot_read_it(repo, init):
    write(repo, {"config/pi.json": "// ours\n{}\n"})
    (repo / "config/pi.json").chmod(0o600)
    (repo / ".pi").mkdir()
    (repo / OF_PI).symlink_to("../config/pi.json")

    done = init()

    assert "pi then ignores its own settings" in done.stdout
    assert (repo / OF_PI).is_symlink()
    assert (repo / OF_PI).stat().st_mode & 0o777 == 0o600
    assert (repo / OF_PI).read_text().startswith('// ours\n{\n  "rsi"')
    assert os.listdir(repo / "config") == ["pi.json"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (OF_PI, b'{"rsi": {', "not valid JSON"),
        (OF_PI, b'{"rsi": {"verifer": "x"}}', 'nearest valid one is "verifier"'),
        (SETTINGS, b'{"verifer": "x"}', 'nearest valid one is "verifier"'),
        (SETTINGS, b'{"rsi": {}}', "go at the top level"),
        (SETTINGS, b'{"host": "cursor"}', '"host" should be pi, omp, '),
        (".rsi", b"a file", "Could not write"),
    ],
)
def test_broken_settings_are_refused_and_left_untouched(repo, init, name, content, message):
    write(repo, {name: content})

    done = init("--verifier", "true")

    assert done.returncode == 2
    assert message in done.stderr
    assert (repo / name).read_bytes() == content
