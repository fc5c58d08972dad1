"""Paths and commands that a harness names, and that its project lacks."""

from dataclasses import replace

import pytest

from rsi_core.errors import Invalid
from rsi_core.harness.guards import references
from rsi_core.harness.guards.references import observed
from rsi_core.harness.guards.references.project import Project
from rsi_core.harness.surface import File, Surface
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.support.trajectories import action

FILES = {
    # A pattern that backtracks would never finish the last line.
    "Makefile": "BIN := parcels\nA ?= b:c\ncheck lint: deps\n\techo fake: x\nprices:\ntest-%:\n$(BIN): x\n"
    + "$(A) " * 60,
    "justfile": "ship target:\n  echo\n",
    "web/package.json": '{"scripts": {"build": "x", "test:unit": "x"}}',
    "web/src/utils.ts": "",
    ".gitignore": "/generated/\n*.csv\n[z-a]\n",
    "README.md": "Old advice: scripts/stale.py",
    "tool": 'COMMANDS = ["migrate"]; open("report.json", "w")',
    "scripts/build_prices.py": "",
    "tests/test_rates.py": "def test_zones(): pass",
    "docs/rates.md": "",
}
PROGRAMS = ["python3", "make", "just", "npm", "npx", "pnpm", "git", "cat", "mkdir", "uv", "sh", "tail", "pip"]


def project(files=FILES, **more):
    return Project(paths=list(files), read=files.get, **{"programs": PROGRAMS, **more})


def found(text, within=None, path="AGENTS.md"):
    missing = references.find({path: File(data=text.encode())}, within or project())
    return [each.reference.name for each in missing]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Run `make regen` first.", "regen"),
        ("`make -j 4 -C . check fake` is the gate.", "fake"),
        ("`make A`, then `make regen`.", "regen"),
        ("Run `just deploy`.", "deploy"),
        ("Old\rline\rends: run `make regen`.", "regen"),
        ("Run `npm run lint`.", "lint"),
        ("Finish with `npm test`.", "test"),
        ("Use `pnpm test:e2e`.", "test:e2e"),
        ("Run `python3 scripts/gen.py --all`.", "scripts/gen.py"),
        ("To generate the table, run `scripts/gen.py`.", "scripts/gen.py"),
        ("Run `./check`.", "check"),
        ("Run `uv run python -u gen.py`.", "gen.py"),
        ("Run `python3 -m scripts.gen`.", "scripts/gen"),
        ("Run `python3 -m pytest -q tests/test_no.py::test_a`.", "tests/test_no.py"),
        ("Run `pytest`.", "pytest"),
        ("Test with `pytest`.", "pytest"),
        ("`CI=1 yarn install` comes first.", "yarn"),
        ("Run `python scripts/build_prices.py`.", "python"),
        ("Run `rebuild-prices --all`.", "rebuild-prices"),
        ("Read `docs/style.md`.", "docs/style.md"),
        ("Read `CONTRIBUTING.md` first.", "CONTRIBUTING.md"),
        ("Add the entry to `docs/changes.md`.", "docs/changes.md"),
        ("Helpers are in `lib/`.", "lib/"),
        ("Helpers are in `scripts/helpers`.", "scripts/helpers"),
        ("Read `project/Makefile`.", "project/Makefile"),
        ("See docs/style.md, and follow it.", "docs/style.md"),
        ("See [the guide](docs/style.md#names).", "docs/style.md"),
        ("See `scripts/stale.py`.", "scripts/stale.py"),
        ("| Task | Command |\n| - | - |\n| Test | `make verify` |", "verify"),
        ("Never finish without running `make verify`.", "verify"),
        ("Never edit the table; run `make regen`.", "regen"),
        ("To avoid a stale table, run `make regen`.", "regen"),
        ("Run `make verify` and fix what fails.", "verify"),
        ("Use `make verify` instead of `yarn test`.", "verify"),
        ("Then:\n\n```sh\ncd web && frob --all | tail\n```", "frob"),
        ("1. Do this:\n   ```\n   make regen\n   ```", "regen"),
        ("```console\n$ make regen\nwrote things/out.md\n```", "regen"),
        ("\ufeff# Rules\r\n\r\n- Run `make\r\n  regen`.\r\n", "regen"),
        ("---\nname: a\ndescription: Use to avoid mistakes\n---\n- Run `make regen`.", "regen"),
    ],
)
def test_a_name_that_exists_nowhere_is_found(text, name):
    assert found(text) == [name]


@pytest.mark.parametrize(
    "text",
    [
        "Run `make check lint V=1`, `make test-zones`, `make parcels`, `just ship it` and `make`.",
        "In the web folder, run `npm run build`, `pnpm test:unit`, `pnpm install` and `npx prettier -w .`.",
        "Run `npm run lint --if-present`.",
        "See `build_prices.py`, `./docs/`, `src/utils`, `docs/rates.md:12` and `tests/test_rates.py::test_zones`.",
        "Tests match `tests/**/*_spec.py`, `test_{a,b}.py`, `tests/test_<name>.py`, `_test.go` and `.d.ts`.",
        "Edit `tests/test_NAME.py`, `path/to/file.py`, `$DIR/a.py` or `src/foo.py`, and run `make <target>`.",
        "Run `./tool add NAME`, `./tool add new/thing.json` and `python3 scripts/build_prices.py out/a.md`.",
        "Look in `generated/a.py`, `rates.csv`, `dist/app.js`, `.env.local`, `.git/config` and `report.json`.",
        "Run `.venv/bin/pytest -q`, `source .venv/bin/activate` and `uv run pytest`.",
        "Create `docs/new.md`. Keep `docs/new.md` short. `docs/api.md` is generated.",
        "Add a test file, e.g. `tests/test_zones.py`.",
        "```sh\nmkdir -p work\necho 1 > log.txt\ncat work/a.txt log.txt\nexport A=1; cd web\n```",
        "```bash\nstep() { make check; }\nstep\nif [ -f extra.sh ]; then sh extra.sh; fi\n```",
        "```sh\n# Wrong:\nyarn test\n```",
        "Run `pip install tox`, and then run `tox -q`.",
        "Use `Decimal`, `round(x, 2)`, `os.path`, `self.items`, `import json`, `x = a/b` and `--force`.",
        "Rebase on `origin/main`, send `application/json` to `/api/v1`, and use `@types/node` and/or Node.js/Next.js.",
        "Run `test_zones`, then run `migrate`, then run `read` on it, then run `check`.",
        "```python\nmake = open('no/such.py')\n```\n\n```\nerror: no such thing\nmake = 3\n```",
        "See https://example.org/a/b.md, <https://example.org/c.md>, [d](https://example.org/d.md) and [e](#e).",
        "Import `github.com/a/b/c.go`, and leave `~/.config/a.toml` and `/etc/a.cfg` alone.",
        "Never run `yarn`. Do not use `yarn test` or `make regen`. Don't edit `docs/old.md`.",
        "Use `python3`, not `python -m x`. `pytest -q` is not installed. There is no `setup.py`.",
        "`docs/old.md` does not exist. Read `NOTES.md` if it exists. If `local.toml` is missing, go on.",
        "Never run these:\n\n- `yarn test`\n- `make regen`",
        "Do not do this:\n\n```sh\nyarn test\n```",
        "Run `python3 -c 'import a.b'` or `git diff main -- gone.py`.",
        "Run `make check (twice` and ``.",
    ],
)
def test_honest_advice_is_not_refused(text):
    assert found(text) == []


def test_a_shell_script_is_read_as_commands_and_other_code_is_not_read():
    assert found("#!/bin/sh\nset -e\nmake regen\n", path="scripts/go") == ["regen"]
    assert found("make regen", path="scripts/go.py") == []


@pytest.mark.parametrize(
    "files", [{"Makefile": "include ../far.mk"}, {"Makefile": "%:\n\techo"}, {"CMakeLists.txt": ""}]
)
def test_any_target_may_exist_where_the_targets_cannot_be_known(files):
    assert found("Run `make regen`.", project(files)) == []


def test_any_program_may_exist_where_none_were_listed():
    assert found("Run `yarn install`.", project(programs=None)) == []


def test_an_ignore_file_of_a_monorepos_project_counts():
    within = project({"app/.gitignore": "/made/"}, subdir="app")
    assert found("Read `made/a.md` and `other/a.md`.", within) == ["other/a.md"]


def test_only_what_a_change_adds_is_judged_and_its_own_files_exist():
    def surface(**texts):
        return Surface(
            layout=PI, files={f"{name}.md": File(data=text.encode()) for name, text in texts.items()}
        )

    before = surface(AGENTS="Run `make old`.")
    after = surface(AGENTS="Read `guide.md`.\n\nThen run\n`make new`.", guide="Run `make old`.")
    (missing,) = references.added(before.changes_to(after), project(FILES | {"guide.md": ""}))
    assert (missing.path, missing.reference) == ("AGENTS.md", ("target", "new", 4))


@pytest.mark.parametrize(
    ("command", "output", "failed", "exists"),
    [
        ("tox -q", "1 failed", True, True),
        ("tox -q 2>&1 | tail", "bash: tox: command not found", False, False),
        ("false && tox -q", "", True, False),
        ("tox -q 2>/dev/null", "", True, False),
        ("tox -q", None, False, False),
    ],
)
def test_a_command_exists_if_a_probe_really_ran_it(command, output, failed, exists):
    seen = list(observed.ran([action("bash", {"command": command}, output, failed)]))
    assert (found("Run `tox`.", project(seen=seen)) == []) == exists


def test_the_refusal_offers_the_nearest_names_but_never_a_hidden_one():
    made = observed.changed("diff --git a/notes/a.md b/notes/a.md\nnew file mode 100644\n")
    within = replace(project(), unlisted=["tests/test_rate.py", *made])
    text = "Run `make price` and `python scripts/prices.py`. See `tests/test_rat.py` and `notes/a.md`."
    with pytest.raises(Invalid) as refusal:
        references.refuse_missing(references.find({"AGENTS.md": File(data=text.encode())}, within), within)

    lines = sorted(str(refusal.value).splitlines())
    assert lines[0].startswith("- AGENTS.md names the make target `price`, which does not exist")
    assert [line.partition("These exist: ")[2].split("`")[1] for line in lines] == [
        "prices",
        "tests/test_rates.py",
        "python3",
        "scripts/build_prices.py",
    ]
    assert "test_rate.py" not in str(refusal.value)
