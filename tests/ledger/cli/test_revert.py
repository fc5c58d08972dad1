"""Reverting when the files have moved on."""

import stat
from datetime import timedelta

import pytest

from tests.adoption.scenes import FAKE_RULE, TASK, adopt_edits, fake_run, read
from tests.history.scenes import THEN, change, history, load
from tests.ledger.seeding import LOAD_CHECKS, LOOPS


@pytest.fixture(autouse=True)
def seeded(worker):
    worker.given = LOOPS | LOAD_CHECKS


def test_two_appends_revert_in_either_order_and_a_conflict_names_the_adoption_that_caused_it(user):
    user.settings(verifier=None)
    original = read(user).rstrip("\n")
    user.write("AGENTS.md", original)
    before = user.tree()
    first = fake_run(user, "--yes", task="first")
    second = fake_run(user, "--yes", task="second")

    user.json("revert", first["entry"])
    assert (FAKE_RULE in read(user), "Fake rule 2" in read(user)) == (False, True)
    user.json("revert", second["entry"])
    assert user.tree() == before
    user.json("adopt", "--yes", "--run", first["run"])
    assert "reverted already" in user.error("revert", first["adoption"], code=3)

    (rewording,) = adopt_edits(
        user, '<replace path="AGENTS.md"><old>rule 1: follow</old><new>rule 1: obey</new></replace>'
    )
    user.json("adopt", "--yes", "--run", second["run"])
    user.write("AGENTS.md", f"My title\n{read(user)}My last line\n")
    edited = user.tree()
    assert f"Adoption {rewording['adoption']} (" in user.error("revert", first["entry"], code=3)
    assert user.tree() == edited

    user.json("revert", rewording["adoption"])
    user.write("AGENTS.md", read(user).replace("rule 1: follow", "rule 1: ignore"))
    assert "Undo that edit" in user.error("revert", first["entry"], code=3)
    user.write("AGENTS.md", read(user).replace("rule 1: ignore", "rule 1: follow"))
    for run in (first, second):
        user.json("revert", run["entry"])
    assert read(user) == f"My title\n{original}\nMy last line\n"


def test_the_way_to_a_revert_is_named_and_the_run_then_says_that_it_was_reverted(user):
    user.settings(verifier=None)
    done = user.run("start", "--fake", "--yes", TASK)
    command = f"`rsi revert {(number := user.json('status')['adoption'])}`"
    assert f"{command} takes the change out again." in done.out
    assert f"{command} undoes this project's latest" in user.error("revert", code=2)
    assert " is adopted: " in user.run().out

    assert "takes the change out" not in user.run("revert", number).out

    assert user.error("revert", code=2).endswith("`rsi ledger` lists this project's.")
    for words in ([], ["status"]):
        assert " was adopted and then reverted: " in user.run(*words).out


def test_an_adoption_can_be_reverted_after_its_run_is_pruned_and_the_project_has_got_a_remote(user):
    user.settings(verifier=None, keepRuns=1)
    before = user.tree()
    adopted = fake_run(user, "--yes")
    after = user.tree()

    declined = fake_run(user)
    assert user.json("decline")["outcome"] == "declined"
    assert "was declined" in user.error("adopt", "--yes", "--run", declined["run"], code=3)
    assert user.tree() == after
    assert user.json("status", adopted["run"])["pruned"]

    user.git("remote", "add", "origin", user.folder / "published.git")
    user.json("revert", adopted["adoption"])
    assert user.tree() == before


def test_an_adoption_that_was_discarded_by_hand_is_recorded_as_gone_and_can_come_back(user):
    user.settings(verifier=None)
    user.commit()
    before = user.tree()
    run = fake_run(user, "--yes")
    after = user.tree()
    user.git("stash", "--include-untracked")

    assert f"`rsi revert {run['adoption']} --gone`" in user.error("revert", run["adoption"], code=3)
    assert user.json("revert", run["adoption"], "--gone")["files"] == []
    assert user.tree() == before
    assert user.json("library", run["domain"])["entries"][0]["lesson"]["standing"] == "retired"
    user.json("adopt", "--yes")
    assert user.tree() == after


def test_an_empty_folder_and_the_permissions_of_what_was_deleted_survive_adoptions_and_their_reverts(user):
    (user.project / ".pi/prompts").mkdir()
    user.write(".pi/skills/old/SKILL.md", "---\nname: old\ndescription: Old.\n---\nGo.\n").chmod(0o600)
    (user.project / ".pi/skills/old").chmod(0o700)
    before, adopted = user.tree(), []
    for name, more in (("one", '<delete path=".pi/skills/old/SKILL.md"/>'), ("two", "")):
        adopted += adopt_edits(
            user, f'<write path=".pi/prompts/{name}.md">Check the {name} price.</write>{more}'
        )
    assert not (user.project / ".pi/skills").exists()

    for adoption in adopted:
        user.json("revert", adoption["adoption"])
    assert user.tree() == before
    assert (user.project / ".pi/prompts").is_dir()
    assert stat.S_IMODE((user.project / ".pi/skills/old").stat().st_mode) == 0o700


def test_a_conflict_in_a_rules_file_that_omp_reads_names_the_adoption_that_caused_it(user, ledger):
    path, texts = (
        ".omp/AGENTS.md",
        [None, b"Weigh it.\n", b"Weigh it.\n\nPack it.\n", b"Weigh all.\n\nPack it.\n"],
    )
    steps = [
        {
            "slug": slug,
            "created": THEN + timedelta(days=day),
            "changes": [change(path, *texts[day : day + 2])],
        }
        for day, slug in enumerate(("create", "extend", "reword"))
    ]
    key = user.json("probe", "--fake", TASK)["project"]
    user.write(path, texts[-1])
    load(ledger.client(), key, history(*steps, host="omp"))

    assert "(shop/reword) changed it later" in user.error("revert", "shop/create", "--yes", "--force", code=3)
