"""Which of a checkout's files a run gets, and which it may change."""

import shutil

from tests.adoption.scenes import FAKE_RULE, FAKE_SKILL, TASK, fake_run, read

# It fails, so that the run keeps its output: every line of every text file in the workspace.
LISTING = "grep -r MARK . --include='*.txt' --include='.env*' --exclude-dir=.git; false"


def seen_by_probes(user, *options):
    run = user.json("probe", "--fake", *options, TASK)
    lines = user.show(run, "untouched.verifier").splitlines()
    return {line.removeprefix("./") for line in lines if "MARK" in line}, run["notes"]


def test_a_dirty_tree_is_refused_and_secrets_and_ignored_files_stay_home_unless_included(user):
    user.settings(verifier=LISTING, include=[".env.test", "data/wanted.txt"])
    user.write(".gitignore", "data/\n")
    for path in ("kept.txt", "gone.txt", "local.txt", ".env.example"):
        user.write(path, "MARK")
    user.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    (user.project / "vendor").mkdir()
    user.commit()
    user.git("update-index", "--skip-worktree", "local.txt")
    user.write("local.txt", "MARK secret")
    for path in (".env", "scripts/.env.local", ".env.test", "data/wanted.txt", "data/other.txt"):
        user.write(path, "MARK")
    always = {f"{path}:MARK" for path in ("local.txt", ".env.example", ".env.test", "data/wanted.txt")}

    seen, notes = seen_by_probes(user)
    assert seen == always | {"kept.txt:MARK", "gone.txt:MARK"}
    assert any("submodules" in note and "vendor" in note for note in notes)

    user.write("kept.txt", "MARK edited")
    user.write("new ü.txt", "MARK")
    (user.project / "gone.txt").unlink()
    refusal = user.error("start", "--fake", TASK, code=3)
    assert "changes: gone.txt, kept.txt, new ü.txt." in refusal
    live = always | {"kept.txt:MARK edited", "new ü.txt:MARK"}
    assert seen_by_probes(user, "--force")[0] == live

    shutil.rmtree(user.project / ".git")
    outside_git = live - {".env.example:MARK", "local.txt:MARK"} | {"local.txt:MARK secret"}
    assert seen_by_probes(user)[0] == outside_git
    assert not (user.project / ".git").exists()


def test_a_folder_of_a_monorepo_has_its_own_surface_even_if_git_ignores_it(user):
    user.write(".gitignore", "packages/*/AGENTS.md\n")
    user.write("packages/shop/src/cart.py", "")
    user.commit()
    user.cwd = user.project / "packages/shop"
    user.write("AGENTS.md", "The shop's rules.\n")
    user.settings(verifier="grep -q shop AGENTS.md && grep -q parcels ../../AGENTS.md && test -f src/cart.py")
    before = user.tree()

    user.cwd /= "src"
    run = fake_run(user)
    assert {probe["status"] for probe in run["probes"]} == {"passed"}
    user.cwd = user.project
    assert "packages/shop" in user.error("adopt", "--yes", "--run", run["run"], code=3)

    user.cwd = user.project / "packages/shop"
    draft = user.write("draft.py", "")
    assert "draft.py" in user.error("adopt", "--yes", code=3)
    adopted = user.json("adopt", "--yes", "--force")
    assert "draft.py" in user.error("revert", adopted["entry"], code=3)
    draft.unlink()
    changed = {path for path, state in user.tree().items() if state != before.get(path)}
    assert changed == {"packages/shop/AGENTS.md", f"packages/shop/{FAKE_SKILL}"}
    assert FAKE_RULE in read(user)
    assert adopted["entry"].startswith("shop/")

    user.json("revert", adopted["entry"])
    assert user.tree() == before
