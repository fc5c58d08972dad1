"""What happened in another project teaches this one nothing."""

import shutil

import pytest

from rsi_cli.sessions.reading import with_named
from rsi_core.evidence.sessions import drafts, ranking
from rsi_core.harness.surface import Surface
from rsi_hosts.pi.layout import LAYOUT as PI

THEIRS, OURS = "never run npm install", "never edit PRICES.md"


def corrected(session, command, rule):
    return session.fails(command, "It went wrong.").user(f"No, {rule}.").says("Understood.")


def elsewhere(laptop, host, name="shop"):
    return corrected(laptop.session(host, cwd=laptop.project.parent / name), "npm install", THEIRS)


def rules(sessions):
    offered = drafts.drafts(ranking.findings(sessions), Surface(layout=PI))
    return [rule for rule in (THEIRS, OURS) if rule in str(offered).replace("Never", "never")]


@pytest.mark.parametrize("host", ["pi", "omp"])
@pytest.mark.parametrize("deleted", [(), ("original",), ("original", "fork"), ("fork",)], ids=str)
def test_of_a_session_that_is_forked_from_another_project_only_this_projects_part_counts(
    laptop, host, deleted
):
    original = elsewhere(laptop, host)
    fork = original.fork(laptop.project).user("Go on here.").bash("ls")
    last = corrected(fork.fork().user("Fix the table."), "sed -i s/5/3/ PRICES.md", OURS)
    for name, session in {"original": original, "fork": fork, "last": last}.items():
        if name not in deleted:
            session.save()

    assert laptop.counts(host) == (1 if "fork" in deleted else 2, 1)
    assert rules(laptop.read(host)) == [OURS]
    assert rules(laptop.read(host, [last.path])) == [OURS]
    assert rules(with_named(laptop.project, host, last.path)[0]) == [OURS]


def test_the_other_project_keeps_its_own_part(laptop):
    original = corrected(laptop.session(), "npm install", THEIRS)
    original.save()
    corrected(original.fork(laptop.project.with_name("shop")).user("Go on."), "sed -i PRICES.md", OURS).save()
    assert rules(laptop.read()) == [THEIRS]


def test_an_objection_to_work_in_the_other_project_is_no_correction_here(laptop):
    original = laptop.session(cwd=laptop.project.with_name("shop")).fails("npm install", "It went wrong.")
    original.save()
    original.fork(laptop.project).user(f"No, {THEIRS}.").says("Understood.").save()
    assert [session.incidents for session in laptop.read()] == [[]]


def test_the_subagents_that_a_fork_copied_from_another_project_do_not_count(laptop):
    original = elsewhere(laptop, "omp")
    child = laptop.session("omp", cwd=original.cwd, parentSession=str(original.path)).fails(
        "make", "No make."
    )
    child.path = original.path.with_suffix("") / "Check.jsonl"
    fork = original.fork(laptop.project).user("Go on here.").bash("ls")
    for session in (original, child, fork):
        session.save()
    shutil.copytree(child.path.parent, fork.path.with_suffix(""))
    assert laptop.counts("omp") == (1, 0)


def test_a_session_that_omp_moved_from_another_project_is_read_only_when_it_is_named(laptop):
    moved = laptop.session("omp", previousSessionFiles=[str(elsewhere(laptop, "omp").path)])
    path = corrected(moved, "npm install", THEIRS).save()
    within = laptop.session("omp", cwd=laptop.project / "web", previousSessionFiles=[str(path)])
    corrected(within, "sed -i PRICES.md", OURS).save()

    assert rules(laptop.read("omp")) == rules(with_named(laptop.project, "omp", path)[0]) == [OURS]
    assert rules(laptop.read("omp", [path])) == [THEIRS]


@pytest.mark.parametrize(
    ("file", "text", "own"),
    [
        (".git/HEAD", "ref: refs/heads/main", False),
        (".git", "gitdir: ../.git/modules/inner", False),
        (".pi/settings.json", '{"rsi": {}}', False),
        (".git", "gitdir: ../.git/worktrees/inner", True),
        (".pi/settings.json", "{}", True),
    ],
)
def test_a_project_that_is_nested_in_this_one_keeps_its_sessions(laptop, file, text, own):
    (path := laptop.project / "inner" / file).parent.mkdir(parents=True)
    path.write_text(text)
    elsewhere(laptop, "pi", "parcels/inner/src").save()
    assert rules(laptop.read()) == ([THEIRS] if own else [])
