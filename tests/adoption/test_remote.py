"""Adopting into a repository that is given by its URL."""

from tests.adoption.scenes import FAKE_RULE, FAKE_SKILL, Remote, fake_run, read, states
from tests.support.users import eventually, next_looks


def test_an_adoption_is_one_commit_on_its_own_branch_and_is_reverted_after_a_squash_merge(user, cluster):
    user.settings(verifier=None)
    user.commit()
    remote, before, client = Remote(user), user.tree(), cluster.client()
    base = remote.git("rev-parse", "main")
    run = fake_run(user, "--repo", remote.path)
    branch = f"rsi/{run['run']}"
    assert (run["outcome"], remote.branches()) == ("pending", ["main"])

    refusing = remote.hook("pre-receive", "echo 'You may not push here.'; exit 1")
    assert "You may not push here." in user.error("adopt", "--yes", code=1)
    refusing.unlink()

    # The connection drops just after the branch is written, so the push is tried again.
    remote.hook("reference-transaction", '[ "$1" != committed ] || { rm "$0"; kill $PPID; }')
    adopted = user.json("adopt", "--yes")
    assert not (remote.path / "hooks/reference-transaction").exists()
    assert user.json("adopt", "--yes")["adoption"] == adopted["adoption"]
    assert remote.branches() == ["main", branch]
    assert remote.git("rev-parse", "main", f"{branch}^").split() == [base, base]
    assert remote.git("diff", "--name-only", "main", branch).split() == [FAKE_SKILL, "AGENTS.md"]
    assert (states(user), user.tree()) == (["abandoned", "delivered"], before)

    remote.merge(branch, "--squash")
    remote.git("branch", "-D", branch)
    user.write("AGENTS.md", read(user) + "A later rule.\n")
    remote.publish()
    assert states(user) == ["abandoned", "live"]

    def reverts():
        found = client.get(f"/adoptions/{adopted['adoption']}")
        return found["reverting"], found["reverted_by"]

    # A revert has done nothing while main has the change. One whose branch is deleted makes way for another.
    dropped = user.json("revert", adopted["entry"])
    assert reverts() == (dropped["adoption"], None)
    assert "waits for its branch" in user.error("revert", adopted["entry"], code=3)
    remote.git("branch", "-D", dropped["branch"])
    undone = user.json("revert", adopted["entry"])
    remote.merge(undone["branch"], "--no-ff")
    rules, mode = before["AGENTS.md"]
    assert user.tree() == before | {"AGENTS.md": (rules + b"A later rule.\n", mode)}
    user.write("AGENTS.md", read(user).replace("A later rule.", "A last rule."))
    remote.publish()

    def is_found_unasked():
        next_looks(cluster)
        return reverts() == (None, undone["adoption"])

    eventually(is_found_unasked)
    assert states(user) == ["abandoned", "live", "delivered", "live"]


def test_nobody_elses_branch_is_overwritten_and_an_unmerged_adoption_is_undone_on_its_own(user):
    user.git("mv", "AGENTS.md", "CLAUDE.md")
    (user.project / "AGENTS.md").symlink_to("CLAUDE.md")
    user.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    (user.project / "vendor").mkdir()
    user.write("shop/.pi/rsi-suite.toml", "")
    user.settings(verifier="test ! -e shop/.pi/rsi-suite.toml && grep -q parcels AGENTS.md")
    user.commit()
    remote = Remote(user)
    run = fake_run(user, "--repo", f"file://{remote.path}")
    assert {probe["status"] for probe in run["probes"]} == {"passed"}
    assert any("submodules" in note and "vendor" in note for note in run["notes"])

    taken = f"rsi/{run['run']}"
    remote.git("branch", taken, "main^")
    user.write("CLAUDE.md", read(user) + "Written meanwhile.\n")
    remote.publish()
    adopted = user.json("adopt", "--yes")
    branch = adopted["branch"]
    assert remote.git("rev-parse", taken, f"{branch}^") == remote.git("rev-parse", "main~2", "main")
    assert f"Written meanwhile.\n\n{FAKE_RULE}" in remote.git("show", f"{branch}:CLAUDE.md")
    assert remote.git("diff", "--name-only", "main", branch).split() == [FAKE_SKILL, "CLAUDE.md"]

    assert user.json("revert", adopted["adoption"])["branch"] == branch
    assert remote.git("rev-list", "--count", f"main..{branch}") == "2"
    assert remote.git("diff", "main", branch) == ""

    remote.git("branch", "-D", taken, branch)
    closed = user.json("adopt", "--yes")
    remote.git("branch", "-D", closed["branch"])
    gone = user.json("revert", closed["adoption"], "--gone")
    assert (gone["state"], gone["files"], remote.branches()) == ("delivered", [], ["main"])

    # Git cannot hold `rsi/1` beside a branch that is named `rsi`.
    remote.git("branch", "rsi", "main")
    remote.merge(user.json("adopt", "--yes")["branch"], "--no-ff")
    user.write("CLAUDE.md", read(user).replace("follow the", "always follow the"))
    remote.publish()
    assert states(user)[-1] == "live"


def test_a_push_that_arrived_while_the_remote_went_away_is_found_without_anyone_asking(user, cluster):
    user.settings(verifier=None)
    user.commit()
    remote, before, away = Remote(user), user.tree(), user.folder / "away.git"
    run, client = fake_run(user, "--repo", remote.path), cluster.client()
    remote.hook(
        "reference-transaction",
        f'[ "$1" != committed ] || {{ rm "$0"; mv {remote.path} {away}; kill $PPID; }}',
    )

    assert "not known whether the push" in user.error("adopt", "--yes", code=1)
    assert "has not said yet" in user.error("adopt", "--yes", code=3)
    ((number, state),) = [(a["adoption"], a["state"]) for a in user.json("ledger")["adoptions"]]
    assert state == "issued"

    # By the time the remote answers, the branch has been squashed into main and deleted.
    remote.path, home = away, remote.path
    remote.merge(f"rsi/{run['run']}", "--squash")
    remote.git("branch", "-D", f"rsi/{run['run']}")
    remote.path = away.rename(home)
    eventually(lambda: client.get(f"/adoptions/{number}")["state"] == "live")
    assert user.json("adopt", "--yes")["adoption"] == number
    remote.merge(user.json("revert", number)["branch"], "--no-ff")
    assert user.tree() == before


def test_a_new_skill_is_refused_where_the_skills_are_a_submodule(user):
    user.settings(verifier=None)
    user.commit()
    remote = Remote(user)
    there, here = fake_run(user, "--trust", "--repo", remote.path), fake_run(user)
    user.git("config", "--global", "protocol.file.allow", "always")
    skills = user.folder / "skills"
    user.git("init", skills)
    user.git("commit", "--allow-empty", "--message=Begin", cwd=skills)
    user.git("submodule", "add", skills, ".pi/skills")
    remote.publish()

    assert ".pi/skills is a submodule" in user.error("adopt", "--yes", "--run", there["run"], code=3)
    assert (remote.branches(), states(user)) == (["main"], [])

    before = user.tree()
    done = user.run("adopt", "--yes", "--run", here["run"])
    assert "commit its files there" in done.err
    assert (user.project / FAKE_SKILL).exists()
    user.json("revert", user.json("status", here["run"])["adoption"])
    assert user.tree() == before

    user.git("submodule", "deinit", ".pi/skills")
    assert "is not checked out" in user.error("adopt", "--yes", "--run", here["run"], code=3)


def test_a_revert_that_a_merge_has_overtaken_does_not_count(user):
    user.settings(verifier=None)
    user.commit()
    remote = Remote(user)
    fake_run(user, "--repo", remote.path)
    adopted = user.json("adopt", "--yes")
    pushed = remote.git("rev-parse", adopted["branch"])
    merging = remote.hook("post-receive", f"git update-ref refs/heads/main {pushed}")
    assert user.json("revert", adopted["adoption"])["branch"] == adopted["branch"]
    merging.unlink()

    found = eventually(lambda: (each := user.json("ledger")["adoptions"][-1])["state"] == "live" and each)
    assert found["reverted_by"] is None
    assert user.json("library", adopted["entry"].partition("/")[0])["entries"][0]["reverted"] is False
    assert user.json("revert", adopted["adoption"])["branch"] != adopted["branch"]
