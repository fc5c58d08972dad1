"""The tasks of a suite share runs of `setup`, and each is still judged on its own commit's code."""

import json
import tarfile

import pytest

from rsi_core.trials import suite
from rsi_core.trials.suite import Task
from tests.sandbox.scenes import artifact, put
from tests.trials.scenes import PATH

pytestmark = pytest.mark.linux


def outputs(user, setup, check, commits, at_once=4):
    """The words that the check prints on each commit."""
    tasks = []
    for number, files in enumerate(commits):
        for path, text in files.items():
            user.write(path, text)
        user.commit()
        ref = user.git("rev-parse", "HEAD")
        tasks.append(Task(id=f"t{number}", prompt="Mend it.", check=f"{check}; false", ref=ref))
    user.write(PATH, suite.render(tasks))
    user.settings(setup=setup, maxParallel=at_once)
    checked = user.json("suite", "check", "--json", "--repeats", 1)
    assert {task["status"] for task in checked["tasks"]} == {"unproven"}
    return [artifact(user, f"task{number}.before").split() for number in range(len(tasks))]


@pytest.mark.parametrize("padding", [0, 1000], ids=["copy", "overlay"])
def test_commits_wait_for_one_setup_unless_it_reads_what_they_change(user, padding):
    setup = (
        f"mkdir deps; (cd deps; seq {padding} | xargs -r touch); date +%N | tee deps/stamp > ~/stamp; "
        "cp gen/source deps/built; echo set-up >> notes; rm -f junk; ln -s ../src deps/own"
    )
    check = (
        "cat deps/stamp ~/stamp deps/built deps/own/* notes; test -e junk && echo junk; "
        "find src gen -type f -newer deps/stamp; git status --short src gen; echo spoilt | tee deps/built > ~/stamp"
    )
    first = {"gen/source": "old\n", "src/a": "one\n", "notes": "", "junk": ""}
    commits = [first, {"src/a": "two\n"}, {"src/b": "more\n"}, {"gen/source": "new\n"}, {"src/a": "three\n"}]

    seen = outputs(user, setup, check, commits)

    old, new = seen[0][0], seen[3][0]
    assert old != new
    assert seen == [
        [old, old, "old", "one", "set-up"],
        [old, old, "old", "two", "set-up"],
        [old, old, "old", "two", "more", "set-up"],
        [new, new, "new", "two", "more", "set-up"],
        [new, new, "new", "three", "more", "set-up"],
    ]


def test_a_setup_that_cannot_be_traced_runs_for_each_commit(user):
    setup = "grep -q 'TracerPid:.0$' /proc/self/status && cp word built"
    assert outputs(user, setup, "cat built", [{"word": "one"}, {"word": "two"}]) == [["one"], ["two"]]


def test_a_setup_that_no_two_commits_share_is_traced_less_often(user):
    setup = "cp word built; grep -q 'TracerPid:.0$' /proc/self/status || echo traced >> built"
    seen = outputs(user, setup, "cat built", [{"word": f"{word}\n"} for word in "abcd"], at_once=1)
    assert ([words[0] for words in seen], sorted(map(len, seen))) == (list("abcd"), [1, 2, 2, 2])


def test_only_the_check_has_the_dependencies_of_a_fix_and_each_run_has_its_variables(user):
    for version in ("old", "new"):
        user.write("requirements.txt", f"{version}\n")
        user.commit()
    check = "cat installed; false"
    tasks = [
        Task(id=f"t{number}", prompt="Mend it.", check=check, ref="HEAD^", check_ref=fix)
        for number, fix in enumerate(["HEAD", None])
    ]
    user.write(PATH, suite.render(tasks))
    user.settings(setup="echo $NODE_ENV | cat requirements.txt - > installed")
    for name in ("production", "test"):
        run = user.json("suite", "check", "--json", "--repeats", 1, code=3, NODE_ENV=name)
        seen = [user.show(run, f"task{number}.before").split() for number in range(2)]
        assert seen == [["new", name], ["old", name]]


def test_an_environment_into_which_uv_has_built_the_project_is_not_shared(user):
    record = "app/.venv/lib/python3.11/site-packages/shop-1.dist-info/uv_cache.json"
    setup = f"mkdir -p $(dirname {record}); date +%N > {record}"
    first, second = outputs(user, setup, f"cat {record}", [{"app/a": "one"}, {"app/a": "two"}])
    assert first != second


def test_a_release_shares_npm_ci_and_has_its_own_version(user):
    put(user.folder / "kit/package.json", json.dumps({"name": "kit", "version": "1.0.0"}))
    with tarfile.open(user.cwd / "kit.tgz", "w:gz") as archive:
        archive.add(user.folder / "kit", "package")

    def release(version):
        own = {"name": "shop", "version": version, "dependencies": {"kit": "file:kit.tgz"}}
        packages = {"": own, "node_modules/kit": {"version": "1.0.0", "resolved": "file:kit.tgz"}}
        lock = {"name": "shop", "version": version, "lockfileVersion": 3, "packages": packages}
        return {"package.json": json.dumps(own), "package-lock.json": json.dumps(lock)}

    check = "stat -c %.9Y node_modules/kit/package.json; grep version node_modules/.package-lock.json | cut -d'\"' -f4"
    first, second = outputs(user, "npm ci --offline --no-audit", check, [release("2.0.0"), release("2.1.0")])

    assert (first[1:], second) == (["2.0.0", "1.0.0"], [first[0], "2.1.0", "1.0.0"])
