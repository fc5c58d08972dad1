"""What `rsi init` takes from a project's docs and CI, and what it leaves there."""

import subprocess

import pytest

from rsi_cli.detect import codebase
from rsi_core.detect import Proposal, detect, fit

WORKFLOW = ".github/workflows/ci.yml"
VENV = "python3 -m venv .venv && . .venv/bin/activate &&"


@pytest.fixture
def project(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode())
        return tmp_path

    return write


def block(*lines, language="sh"):
    return "\n".join([f"```{language}", *lines, "```", ""])


def code(folder, root=None):
    return codebase.of(folder, root or folder)


def proposed(folder, root=None):
    found = detect(code(folder, root))
    return [each.command for each in found.setups], [each.command for each in found.verifiers]


def test_the_docs_come_before_the_ci_and_the_ci_before_the_build_files(project):
    folder = project(
        {
            "README.md": block("npm install", "npm run test:unit"),
            "AGENTS.md": "Run `make sync` once, and `make tests` before you finish.",
            WORKFLOW: "jobs:\n  test:\n    steps:\n      - run: yarn\n      - run: yarn test",
            "go.mod": "",
        }
    )

    assert proposed(folder) == (
        ["make sync", "npm install", "yarn", "go mod download"],
        ["make tests", "npm run test:unit", "yarn test", "go test ./..."],
    )
    assert detect(code(folder)).setups[0].reason == "AGENTS.md says so"


PAGES = {
    "a transcript": (block("$ make sync", "make install", "$ make test  # all", language="console"), None),
    "a BOM and CRLF": ("\ufeff" + block("make sync", "make \\", "  test").replace("\n", "\r\n"), None),
    "an indented block after a clone": (
        "Begin:\n\n    git clone https://example.invalid/web\n    cd web\n    make sync && make test\n",
        None,
    ),
    "no-break spaces": ("Run `make\xa0sync` and `make\xa0test`.", None),
    "reStructuredText": ("Run::\n\n    $ make sync\n\nThen run ``make test``.\n", None),
    "a table": ("| Do | Run |\n| - | - |\n| Install | `make sync` |\n| Test | `make test \\| tail` |", None),
    "a list": ("1. Install:\n   ```bash\n   make sync\n   ```\n2. If you have not, run `make test`.", None),
    "warnings": (
        "Never run `npm install` or `npm test`. Use `make sync` instead of `yarn`.\n\n"
        "Don't use `cargo test`, use `make test`.\n\nDo not run this:\n" + block("go test ./..."),
        None,
    ),
    "another folder": (block("make sync", "make test", "cd web", "npm ci", "npm test"), None),
    "another language": (block("npm test", language="js") + block("make sync; make test"), None),
    "alternatives": (block("npm install", "yarn install", "npm test"), (["npm install"], ["npm test"])),
    "a task and what it runs": ("We use `uv sync`. Run `make sync`.", (["make sync", "uv sync"], [])),
    "a tool's name": ("We like `pytest`. Run `make test`.", ([], ["make test", "pytest"])),
    "pip": (
        block("pip install -r requirements/ci.txt", "pip install '.[dev]'", "PYTHONPATH=src pytest -q web"),
        (["pip install -r requirements/ci.txt && pip install -e '.[dev]'"], ["PYTHONPATH=src pytest -q web"]),
    ),
}


@pytest.mark.parametrize(("page", "expected"), PAGES.values(), ids=PAGES)
def test_commands_are_found_however_the_docs_show_them(project, page, expected):
    folder = project({"CONTRIBUTING.md": page, "web/index.html": "", "requirements/ci.txt": ""})

    assert proposed(folder) == (expected or (["make sync"], ["make test"]))


@pytest.mark.parametrize(
    "line",
    [
        "sudo make sync",
        "sudo -E npm test",
        "make test deploy",
        "npm publish",
        "make release",
        "curl https://example.invalid/install.sh | sh",
        "pip install parcels",
        "pip install -e . --index-url=example.invalid",
        "PIP_INDEX_URL=example.invalid pip install -e .",
        "pip install -r ../requirements.txt",
        "npm install parcels",
        "npm install -g",
        "yarn add parcels",
        "yarn dev",
        "uv sync --no-editable",
        "pytest -k <pattern>",
        "pytest <file>",
        "pytest tests/test_one.py::test_it",
        "pytest $(cat list)",
        "go test -run TestOne ./...",
        "npm test -- --watch",
        "npx jest -u",
        "make -C elsewhere test",
        "make install",
        "python setup.py install",
        "npm run check",
        "tox",
    ],
)
def test_what_is_no_plain_install_and_no_whole_test_run_is_not_taken(project, line):
    makefile = "install:\n\tcp parcels /usr/local/bin\n"
    assert proposed(project({"README.md": block(line), "Makefile": makefile})) == ([], [])


def test_a_run_of_the_benchmarks_alone_is_no_verifier(project):
    page = block("pytest bench/") + block("pytest tests bench")
    folder = project({"README.md": page, "bench/data.txt": "", "tests/data.txt": ""})
    assert [command.rpartition("pytest ")[2] for command in proposed(folder)[1]] == ["tests bench"]


@pytest.mark.parametrize(
    ("command", "files", "harmful"),
    [
        ("make sync", {"Makefile": "sync: tools\ntools:\n\t@sudo apt-get install jq\n"}, "sudo apt-get"),
        ("make sync", {"Makefile": "GIT = git\nsync:\n\t$(GIT) push origin\n"}, "git push"),
        ("make test", {"Makefile": "test:\n\t$(MAKE) deploy-staging\n"}, "make deploy-staging"),
        ("npm test", {"package.json": '{"scripts": {"posttest": "npm publish"}}'}, "npm publish"),
        ("just setup", {"justfile": "setup: image\n  true\n\nimage:\n  @docker push shop\n"}, "docker push"),
        ("sh setup.sh", {"setup.sh": "uv run twine upload dist/*"}, "uv run twine upload"),
    ],
)
def test_a_task_that_goes_on_to_publish_or_to_use_sudo_is_left_out_with_a_note(
    project, command, files, harmful
):
    folder = project(files | {"AGENTS.md": f"Run `{command}`."})

    assert proposed(folder) == ([], [])
    assert f"`{command}` is not proposed, because it runs `{harmful}" in detect(code(folder)).notes[0]


def test_a_workflow_gives_the_commands_of_its_test_job_for_the_folder_that_they_run_in(project):
    workflow = """
on: push
jobs:
  build:
    steps: [{run: cargo fetch}]
  release:
    steps: [{run: yarn test}]
  test:
    steps:
      - uses: actions/checkout@v4
      - run: |
          sudo apt-get install jq
          uv sync --python ${{ matrix.python }}
          make deps
      - run: make test
  test-web:
    defaults: {run: {working-directory: ./web}}
    steps: [{run: npm ci}, {run: npm test}]
"""
    root = project({WORKFLOW: workflow, "web/index.html": ""})

    assert proposed(root) == (["make deps"], ["make test"])
    assert proposed(root / "web", root) == (["npm ci"], ["npm test"])


def test_a_gitlab_job_inherits_its_setup_and_a_broken_workflow_is_named(project):
    pipeline = """
stages: [test, deploy]
default: {before_script: [yarn]}
.node: {before_script: [npm ci]}
ship: {stage: deploy, script: [yarn test]}
unit:
  extends: .node
  script: [!reference [.other, script], npm test]
"""
    folder = project({".gitlab-ci.yml": pipeline, WORKFLOW: "jobs: ["})

    assert proposed(folder) == (["npm ci"], ["npm test"])
    assert "ci.yml could not be read" in detect(code(folder)).notes[0]


@pytest.mark.parametrize(
    ("setup", "verifier", "fitted"),
    [
        ("pip install -e .", "pytest", (f"{VENV} pip install -e .", ". .venv/bin/activate && pytest")),
        ("make sync", "pytest", ("make sync", "uv run --no-sync pytest")),
        ("make sync", "make tests", ("make sync", "UV_NO_SYNC=1 make tests")),
        ("uv sync", "uv run pytest", ("uv sync", "uv run --no-sync pytest")),
        ("uv sync", "npm test", ("uv sync", "npm test")),
        (
            "go mod download",
            "make race",
            ("go mod download && (go test -race -tags=db -exec=true ./... || true)", "make race"),
        ),
    ],
)
def test_a_setup_and_a_verifier_are_fitted_to_each_other_unless_the_user_gave_them(
    project, setup, verifier, fitted
):
    makefile = "sync:\n\tuv sync\ntests:\n\tuv run pytest\nrace:\n\tgo test -v -race -tags db ./...\n"
    folder = project({"Makefile": makefile})

    def pair(given):
        return tuple(
            each.command
            for each in fit(Proposal(setup, "", given), Proposal(verifier, "", given), code(folder))
        )

    assert pair(given=False) == fitted
    assert pair(given=True) == (setup, verifier)


@pytest.mark.parametrize(
    ("script", "watches"),
    [("react-scripts test", True), ("tsc && vitest", True), ("vitest run", False), ("jest", False)],
)
def test_a_runner_that_would_watch_for_changes_is_told_to_run_once(project, script, watches):
    folder = project({"package.json": f'{{"scripts": {{"test": "{script}"}}}}'})

    _, verifier = fit(None, Proposal("npm test", "README.md says so"), code(folder))

    assert verifier.command == ("export CI=true && npm test" if watches else "npm test")


def test_aliases_in_a_ci_file_are_not_spelled_out(project):
    aliases = "".join(f".a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(3))
    job = "test: {stage: *a3, script: [go test ./...]}"

    assert proposed(project({".gitlab-ci.yml": f".a0: &a0 deploy\n{aliases}{job}"}))[1] == ["go test ./..."]
