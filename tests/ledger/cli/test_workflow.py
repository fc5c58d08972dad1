"""The steps of `rsi init --ci`'s workflow. `tests/test_packaging.py` runs the one that installs rsi."""

import shutil
import sys
from pathlib import Path

import platformdirs

from rsi_cli import tools
from tests.ledger.seeding import rollouts_pass_if
from tests.sandbox.scenes import script
from tests.support.runner import Job
from tests.trials.scenes import PATH, add_rule, write_suite


def check_out(user, name, change):
    """Merges a branch with this change as GitHub does, and fetches the merge as actions/checkout does."""
    base, workspace = user.git("rev-parse", "HEAD"), user.folder / name
    change()
    user.commit()
    merge = user.git("commit-tree", "-p", base, "-p", "HEAD", "-m", "Merge", "HEAD^{tree}")
    user.git("update-ref", "refs/pull/1/merge", merge)
    user.git("reset", "--hard", base)
    user.git("init", workspace)
    for words in (
        ("remote", "add", "origin", user.project.as_uri()),
        ("fetch", "--no-tags", "--depth=1", "origin", f"+{merge}:refs/remotes/pull/1/merge"),
        ("checkout", "--force", "refs/remotes/pull/1/merge"),
    ):
        user.git(*words, cwd=workspace)
    assert user.git("rev-list", "HEAD", cwd=workspace) == merge

    file, temp = workspace / ".github/workflows/rsi.yml", user.folder / "temp"
    env = user.env | {"GITHUB_SHA": merge, "PI_RSI_FAKE": "1"}
    lint, trial = (Job(file, job, workspace, temp, env, {}) for job in ("lint", "trial"))
    if not (temp / "rsi").exists():
        (temp / "rsi").symlink_to(sys.prefix)
    assert trial.run("Fetch").returncode == 0
    return lint, trial


def test_the_steps_tell_every_ending_apart_on_a_shallow_merge(user, worker, ledger):
    worker.given = rollouts_pass_if(lambda rules: "British" in rules)
    user.settings(requireTrial="better")
    # Like a mined task, each is at a commit that a shallow checkout lacks.
    write_suite(user, "true", ref=user.git("rev-parse", "HEAD"))
    user.commit()
    user.json("init", "--ci", "--no-try")
    user.commit()

    lint, trial = check_out(user, "helps", lambda: add_rule(user, "Prefer British spelling."))
    assert lint.run("Lint").returncode == 0
    assert trial.run("Install the agent", XDG_CACHE_HOME=str(platformdirs.user_cache_path())).returncode == 0
    assert Path(shutil.which("pi", path=trial.path)).parent == tools.host_bin("pi")[0]
    done = trial.run("Try")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert trial.summary.read_text().startswith("### Harness trial (fake agent): better")
    assert ledger.admin.get("/runs/1")["caps"]["maxUsd"] == {"value": 25, "source": "--max-usd"}

    # A refusal has the exit code that "not proved" has without --detailed-exit-codes.
    done = trial.run("Try", RSI_TOKEN="rsi_unknown")
    assert (done.returncode, done.stdout.split("::")[1]) == (3, "error title=rsi could not run")

    worker.given = rollouts_pass_if(lambda rules: "harms" not in rules)
    lint, trial = check_out(user, "harms", lambda: add_rule(user, "Read `scripts/harms.py` first."))
    done = lint.run("Lint")
    assert (done.returncode, "::error file=AGENTS.md" in done.stdout) == (3, True)
    done = trial.run("Try")
    assert (done.returncode, done.stdout.split("::")[1]) == (6, "error title=Not proved")

    _, trial = check_out(user, "no harness", (user.project / PATH).unlink)
    assert trial.run("Try").returncode == 0
    assert "has not changed" in trial.summary.read_text()
    assert ledger.sql("SELECT count(*) FROM runs") == [(2,)]

    # These two stand for the machine's programs, whose settings no test may change.
    script(user.folder / "bin/sudo", 'echo "$@"')
    for setting, expected in (("1", "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0\n"), ("", "")):
        script(user.folder / "bin/sysctl", f"echo {setting}")
        done = trial.run("Let bubblewrap", PATH=f"{user.folder / 'bin'}:{trial.path}")
        assert (done.returncode, done.stdout) == (0, expected)
