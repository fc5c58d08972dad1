"""Which changes to a project's files make `setup` run again. Real programs run under the real tracer."""

import ctypes
import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from rsi_cli.tools import cache
from rsi_core.judging import own_version
from rsi_worker.process.processes import BARE_PYTHON
from rsi_worker.sandbox import tracer
from rsi_worker.workspaces.setup_inputs import Trace, Tree
from tests.sandbox.scenes import put

pytestmark = pytest.mark.linux

FILES = {"deps.txt": "left-pad\n", "src/a.js": "one\n", "lib/b.js": "two\n"}
EDIT, ADD = {"src/a.js": "uno\n"}, {"src/new.js": ""}
UNRELATED = {"lib/b.js": "dos\n", "lib/new.js": ""}


class Traced:
    def __init__(self, folder, setup, files, path=os.defpath):
        self._folder, self._setup, self._files, self._copies = folder, setup, files, 0
        self.top, self._before = self._write({})
        (alias := folder / "alias").mkdir()
        self.done = subprocess.run(
            [*BARE_PYTHON, tracer.__file__, report := folder / "report", self.top, alias, "sh", "-c", setup],
            cwd=self.top,
            env={"PATH": path, "HOME": str(folder)},
            capture_output=True,
            text=True,
            check=False,
        )
        self.changed = self._before.changes()
        self.inputs = report.exists() and self._before.inputs(
            Trace(**json.loads(report.read_text())), self.changed
        )

    def _write(self, changes):
        self._copies += 1
        top = self._folder / f"copy{self._copies}"
        for path, text in (self._files | changes).items():
            if isinstance(text, Path):
                (top / path).symlink_to(text)
            elif text is not None:
                put(top / path, text).chmod(0o755 if text.startswith("#!") else 0o644)
        return top, Tree(top, "", self._setup)

    def serves(self, changes):
        assert self.done.returncode == 0, self.done.stderr
        return self._write(changes)[1].fingerprint(self.inputs) == self._before.fingerprint(self.inputs)


@pytest.mark.parametrize(
    ("setup", "matters"),
    [
        ("cp deps.txt installed", {"deps.txt": "right-pad\n"}),
        ("cd src && (cat ../src/a.js | cat > ../built)", EDIT),
        ("cat src/*.js > built", ADD),
        ("if [ -f src/new.js ]; then touch built; fi", ADD),
        ("if [ -f patches/a/b ]; then touch built; fi", {"patches/a/b": ""}),
        ("test -e src/a.js", {"src/a.js": None, "src/c.js": ""}),
        ("test ! -x src/a.js", {"src/a.js": "#!/bin/sh\n"}),
        ("test ! -e ../alias/src/new.js", ADD),
        ("mkdir -p m/x && ln -s ../../src m/x/own && cat m/x/own/a.js > built", EDIT),
        ("ln -s $PWD/src ~/own && cat ~/own/a.js > ~/built", EDIT),
        ("cat /proc/self/cwd/src/a.js > built", EDIT),
        ("exec 7<src; cat /dev/fd/7/a.js > built", EDIT),
        ("ln src/a.js built", EDIT),
        ("mv src moved && cat moved/a.js > built && mv moved src", EDIT),
        ("rm -r src", ADD),
        ("echo more >> src/a.js", EDIT),
        ("mkdir -p build/x", {"build/kept": ""}),
        ("tar cf built src", EDIT),
        ("printf 'built: src/a.js\\n\\ttouch built' | make -f -", EDIT),
        ("cat \"$(printf 'src/\\377')\" || true", {"src/\udcff": ""}),
    ],
)
def test_whatever_setup_looks_at_or_looks_for_counts_and_nothing_else(tmp_path, setup, matters):
    traced = Traced(tmp_path, setup, FILES)
    assert not traced.serves(matters)
    assert traced.serves(UNRELATED)


def test_a_link_counts_and_so_does_what_it_leads_to(tmp_path):
    traced = Traced(tmp_path, "cat now/a.js > built", FILES | {"lib/a.js": "one\n", "now": Path("src")})
    assert [traced.serves(each) for each in (EDIT, {"now": Path("lib")}, UNRELATED)] == [False, False, True]


def test_the_changes_are_all_that_setup_wrote_or_removed(tmp_path):
    setup = "mkdir -p m/x; touch m/x/y src/made; echo x >> deps.txt; rm lib/b.js; cat src/a.js"
    assert Traced(tmp_path, setup, FILES).changed == ["deps.txt", "lib/b.js", "m", "src/made"]


def test_a_traced_command_keeps_its_signals_environment_and_exit_code(tmp_path):
    setup = "trap 'echo caught' USR1; kill -USR1 $$; yes | head -1; echo \"[$LC_CTYPE]\"; exit 7"
    done = Traced(tmp_path, setup, FILES).done
    assert (done.returncode, done.stdout.split(), done.stderr) == (7, ["caught", "y", "[]"], "")


def test_a_call_that_can_change_what_paths_mean_leaves_no_report(tmp_path):
    traced = Traced(tmp_path, f"{sys.executable} -Sc 'import os; os.chroot(\"none\")'; true", FILES)
    assert (traced.done.returncode, traced.inputs) == (0, False)


def test_stops_threads_and_daemons_do_not_hold_up_a_traced_command(tmp_path):
    threads = (
        "import os, _thread, time; _thread.start_new_thread(os.execlp, ('cp', 'cp', 'src/a.js', 'built')); "
        "time.sleep(999)"
    )
    setup = f'sleep 999 & kill -STOP $!; kill -CONT $!; sleep 999 & kill -STOP $!; {sys.executable} -Sc "{threads}"'
    traced = Traced(tmp_path, setup, FILES)
    assert [traced.serves(each) for each in (EDIT, UNRELATED)] == [False, True]


def test_the_tracer_can_be_imported_where_libc_lacks_the_calls_of_linux(monkeypatch):
    monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: object())
    assert "main" in runpy.run_path(tracer.__file__)


def npm_files(version, **more):
    own = {"name": "shop", "version": version}
    lock = own | {"lockfileVersion": 3, "packages": {"": own}}
    return {"package.json": json.dumps(own | more), "package-lock.json": json.dumps(lock)}


@pytest.mark.service
def test_npm_ci_serves_other_source_and_another_version_but_not_other_settings(tmp_path, agent_path):
    traced = Traced(tmp_path, "npm ci --offline --no-audit", FILES | npm_files("1.0.0"), agent_path)
    assert traced.serves(EDIT | ADD | npm_files("1.1.0"))
    assert not traced.serves(npm_files("1.0.0", dependencies={"kit": "1"}))
    assert not traced.serves({".npmrc": "omit=dev\n"})
    assert not traced.serves({"binding.gyp": "{}"})


@pytest.mark.service
def test_a_hook_of_npm_ci_depends_on_its_source_and_on_the_version(tmp_path, agent_path):
    hook = {"prepare": """node -e 'fs.promises.copyFile("src/a.js", "built")'"""}
    files = FILES | npm_files("1.0.0", scripts=hook)
    traced = Traced(tmp_path, "npm ci --offline --no-audit", files, agent_path)
    assert not traced.serves(EDIT)
    assert not traced.serves(npm_files("1.1.0", scripts=hook))
    assert traced.serves(UNRELATED)


@pytest.mark.parametrize(
    ("setup", "more"),
    [("npm ci && make", {}), ("npm install", {}), ("npm ci", {"workspaces": ["lib"]})],
)
def test_the_version_counts_wherever_more_than_npm_ci_could_use_it(setup, more):
    assert not own_version.left_out(setup, [], *map(str.encode, npm_files("1.0.0", **more).values()))


@pytest.mark.service
def test_go_mod_download_serves_other_source(tmp_path, services):
    go = cache.from_conda("go", "Go", ["go-nocgo >=1.22"])
    files = {"go.mod": "module shop\n", "main.go": "package main\n"}
    traced = Traced(tmp_path, "go mod download", files, f"{go}:{os.defpath}")
    assert traced.serves({"main.go": "package main // fixed\n", "main_test.go": ""})
    assert not traced.serves({"go.work": "go 1.22\n"})
