"""What the editor of `rsi bulk draft` is shown, and what is accepted of it. The probes are the fake agent's."""

from rsi_cli.demo.messages import Reply
from tests.bulk.fleet import bulk, listed, repository

ONLY_IN_ONE = (
    '<edits><replace path="AGENTS.md"><old>Open NOTES.txt.</old><new>Be brief.</new></replace></edits>'
)
NAMING = (
    '<notes>It guessed.</notes><edits><append path="AGENTS.md">- Read `docs/map.md` first.</append></edits>'
)


def test_the_fix_must_fit_every_repository_that_is_shown(user, worker, model):
    worker.faked = {"probe"}
    first = repository(user, "first", {"AGENTS.md": "Open NOTES.txt.\n"})
    second = repository(user, "second", {"AGENTS.md": "Only the second says this.\n"})
    (first / "docs").mkdir()
    (first / "docs/map.md").write_text("A map.\n")
    bulk(user, "probe", "--force", "--max-usd", 1, listed(user, first, second), "tidy up")
    replies = [ONLY_IN_ONE, NAMING]
    model.script = lambda request: Reply(replies.pop(0))

    run = bulk(user, "draft", "--output", user.folder / "drafts")

    mission, retry = user.show(run, "draft.mission"), user.show(run, "draft.retry-mission")
    assert mission.startswith("rsi mission: draft\n")
    assert mission.count("No such file: NOTES.txt") >= 4
    assert "Open NOTES.txt." in mission
    assert "Only the second says this." in mission
    assert "In repo2: The change does not fit its files" in retry
    assert run["draft"]["missing"] == ["the path `docs/map.md`"]
    assert run["usd"] == model.usd > 0
    assert "- Read `docs/map.md` first." in (user.folder / f"drafts/fix-{run['run']}.edits").read_text()
    assert (first / "AGENTS.md").read_text() == "Open NOTES.txt.\n"
