"""What git does to a working tree changes no verdict."""

import json
import shutil

from rsi_core.trials import suite
from tests.adoption.scenes import Remote
from tests.files.scenes import SKILL, write
from tests.trials.scenes import PATH, add_rule, write_suite
from tests.web.scenes import Reader, link


def add_submodule(user, path, files):
    folder = user.folder / path.rpartition("/")[2]
    write(folder, files)
    for command in (["init"], ["add", "--all"], ["commit", "--message=Begin"]):
        user.git(*command, cwd=folder)
    user.git("-c", "protocol.file.allow=always", "submodule", "add", folder, path)
    user.commit()
    return folder


def test_a_placebo_changes_no_pass_rate_when_a_skill_is_a_submodule(user):
    write_suite(user, "test -f .pi/skills/lore/SKILL.md")
    add_submodule(user, ".pi/skills/lore", {"SKILL.md": SKILL})
    assert "nothing to compare" in user.error("trial", "--fake", "--against", "HEAD", code=2)
    user.write("pkg/AGENTS.md", "Be brief.\n")
    unloaded = "pi does not load 1 changed file: pkg/AGENTS.md"
    assert user.error("trial", "--fake", "--against", "HEAD", code=2).startswith(unloaded)

    add_rule(user, "Prefer British spelling.")
    done = user.run("trial", "--fake", "--against", "HEAD", "--max-rollouts", 2, "--force")
    assert f"note: {unloaded}" in done.err
    trial = user.json("status")["trial"]

    assert trial["pass_rate"] == {"baseline": 1, "candidate": 1}
    assert trial["turns"]["candidate"] == trial["turns"]["baseline"]
    assert trial["changes"] == [{"path": "AGENTS.md", "change": "modified", "added": 1, "removed": 0}]
    assert "differs from the baseline in 1 file: AGENTS.md (modified, +1 -0)." in done.err
    assert "modified, +1 -0" in done.out
    assert "modified, +1 -0" in Reader(link(user.cluster.client())).get(f"runs/{trial['run']}").text


def test_a_commit_with_crlf_attributes_passes_by_checkout_and_by_url(user):
    user.write(".gitattributes", "*.csv text eol=crlf\n")
    user.write("rows.csv", "1,2\n")
    user.settings(verifier="printf '1,2\\r\\n' | cmp - rows.csv")
    user.commit()
    remote = Remote(user)
    user.git("clone", remote.path, clone := user.folder / "clone")
    user.cwd = clone
    runs = [user.json("probe", "--fake", *source, "look") for source in ([], ["--repo", remote.path])]
    assert [run["probes"][0]["status"] for run in runs] == ["passed", "passed"]


def test_mined_tasks_get_their_submodule_or_the_cause_and_the_remedy(user):
    def fix(name, library):
        user.write(f"{name}.py", f"from vendor.{library}.numbers import ONE\n")
        user.write(f"tests/test_{name}.py", f"from {name} import ONE\nassert ONE == 1\n")
        user.commit()
        return user.git("rev-parse", "HEAD")

    lost = add_submodule(user, "vendor/lost", {"numbers.py": "ONE = 1\n"})
    unavailable = fix("old", "lost")
    user.git("rm", "--force", "vendor/lost")
    # With the same files, two commits of one second would be the same commit.
    add_submodule(user, "vendor/kept", {"numbers.py": "ONE = 1\nTWO = 2\n"})
    available = fix("new", "kept")
    for folder in (lost, user.project / ".git/modules/vendor/lost"):
        shutil.rmtree(folder)

    done = user.run("suite", "mine", "--json", "--repeats", 1, "--check", "PYTHONPATH=. python3 {files}")
    run = json.loads(done.out)

    assert [task["status"] for task in run["tasks"]] == ["sound"]
    assert [task.check_ref for task in suite.read(user.cwd / PATH)] == [available]
    ((skipped, cause),) = run["skipped"].items()
    assert skipped.endswith(unavailable[:7])
    assert "submodule vendor/lost" in cause
    assert "git config submodule.vendor/lost.url URL" in cause
