"""`rsi init` tries what it proposes, as a probe will run it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from rsi_cli.tools import cache
from tests.cli.scenes import begin
from tests.sandbox.scenes import solving
from tests.support.users import statuses

pytestmark = pytest.mark.linux

UNIT_TEST = "import unittest\nclass Shop(unittest.TestCase):\n    def test_it(self):\n        {}\n"


def without_pi(*folders):
    path = os.pathsep.join(map(str, [*folders, "/usr/bin", "/bin", Path(sys.executable).parent]))
    assert shutil.which("pi", path=path) is None
    return path


def endings(report):
    return [(each["setup"], each["verifier"], each["ending"]) for each in report["tried"]]


def test_the_docs_are_followed_and_what_cannot_run_gives_way_to_tests_that_fail_on_a_bug(user):
    begin(
        user,
        {
            "AGENTS.md": "Run `make bootstrap` or else `make sync`. Test with `make test-all`, or `make tests`.",
            "Makefile": "bootstrap:\n\t@echo the registry is gone; false\n"
            f"sync:\n\techo 'PRICE = 1' > prices.py; touch {user.folder}/fresh/escaped || true\n"
            "test-all:\n\tno-such-runner\ntests:\n\tpython3 -m unittest\n",
            "test_shop.py": UNIT_TEST.format("import prices; self.assertEqual(prices.PRICE, 2)"),
        },
    )
    user.write("notes.txt", "uncommitted")
    user.models()
    before = user.tree()

    done = user.run("init", "--json", PATH=without_pi())

    report = json.loads(done.out)
    assert endings(report) == [
        ("make bootstrap", "make test-all", "setup_failed"),
        ("make sync", "make test-all", "unusable"),
        ("make sync", "make tests", "tests_failed"),
    ]
    saved = json.loads((user.cwd / ".rsi/settings.json").read_text())
    assert (saved["setup"], saved["verifier"]) == ("make sync", "make tests")
    assert "the registry is gone" in done.err
    assert {path: state for path, state in user.tree().items() if not path.startswith(".rsi")} == before
    assert user.model.calls == []
    assert user.json("runs")["runs"] == []

    user.models(local=user.model.provider())
    solving(user.model, mend="echo 'PRICE = 2 # mended' > prices.py")
    assert statuses(user.json("probe", "--force", "Mend the price.")) == {"ref0": "passed"}


def test_a_verifier_that_can_never_pass_is_not_written_in_a_folder_of_a_monorepo(user):
    begin(user, {"api/Makefile": "test:\n\tpython3 -c 'import a_missing_library'\n", "Makefile": "test:\n"})
    user.cwd /= "api"

    done = user.run("init", "--yes", "--here")

    assert done.code == 0
    assert "No module named 'a_missing_library'" in done.err
    assert "verifier       none  (found none that works)" in done.out
    assert "verifier" not in (user.cwd / ".rsi/settings.json").read_text()


def test_a_uv_project_is_verified_without_the_tests_of_its_submodule(user):
    library = user.folder / "library"
    user.write(library / "tests/test_library.py", "import only_the_library_needs_this\n")
    for command in (["init"], ["add", "."], ["commit", "--message=Begin"]):
        user.git(*command, cwd=library)
    manifest = (
        "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n"
        "[dependency-groups]\ndev = ['pytest']\n"
    )
    begin(
        user, {"pyproject.toml": manifest, "tests/test_shop.py": "def test_it(): pass", ".gitignore": ".venv"}
    )
    user.git("-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/library")
    uv = cache.from_conda("uv", "uv", ["uv >=0.8"])
    registry = {name: value for name, value in os.environ.items() if name.startswith(("SSL_CERT", "UV_"))}
    env = {"PATH": without_pi(uv), **registry}
    assert (
        user.finish(user.spawn("lock", program=[uv / "uv"], XDG_CACHE_HOME=str(user.home), **env)).code == 0
    )

    report = user.json("init", **env)

    verifier = "uv run --no-sync python -m pytest --ignore=vendor/library"
    assert endings(report) == [("uv sync --frozen --group dev", verifier, "passed")]
    assert report["settings"]["verifier"] == verifier


def test_a_go_modules_setup_leaves_a_probe_nothing_to_compile(user):
    test = 'package shop\nimport "testing"\nfunc TestIt(t *testing.T) {}\n'
    begin(user, {"go.mod": "module shop\n\ngo 1.22\n", "shop_test.go": test})
    go = cache.from_conda("go", "Go", ["go-nocgo >=1.22"])
    # With -x, Go prints each command of the build. A result that the setup had left behind would read "cached".
    compiles_nothing = "go test -x ./... >log 2>&1 && ! grep -e '/compile ' -e '(cached)' log"

    # The setup compiles much of Go's standard library, which is quicker without optimising or vetting it, and
    # with a compiler that has one thread and seldom collects its garbage.
    quickly = "'-gcflags=all=-N -l -dwarf=false' -vet=off '-toolexec=env GOGC=800 GOMAXPROCS=1'"

    report = user.json("init", "--verifier", compiles_nothing, PATH=without_pi(go), GOFLAGS=quickly)

    assert endings(report) == [(report["settings"]["setup"], compiles_nothing, "passed")]


def test_a_cluster_that_cannot_be_used_leaves_the_first_proposal_and_says_that_it_is_untried(user):
    begin(user, {"Makefile": "test:\n"})

    report = user.json("init", RSI_URL="no address")

    assert (report["settings"]["verifier"], report["tried"]) == ("make test", [])
    assert "untried" in report["notes"][0]
    assert "RSI_URL" in report["notes"][0]
