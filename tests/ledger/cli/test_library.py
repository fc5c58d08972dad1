"""The library and the ledger, and which lessons reach an editor."""

from rsi_cli.demo.server import Reply
from tests.adoption.scenes import adopt_anyway, composing, fake_run
from tests.ledger.seeding import LOAD_CHECKS
from tests.support.users import eventually

TASK = "A parcel that weighs exactly a band's limit is charged for the next band"
LESSON = (
    "<lesson><cue>charging parcels by weight</cue><text>Limits are inclusive.</text>"
    "<evidence>One error less.</evidence><confidence>0.6</confidence></lesson>"
)


def test_a_lesson_enters_the_next_mission_unless_it_is_fake(user, model, worker):
    worker.faked, worker.given = {"probe", "propose:dom0", "compose"}, LOAD_CHECKS
    user.settings(verifier=None)
    domain = ("--domain", "Parcel Lessons")
    fake = fake_run(user, "--yes", *domain, task=TASK)
    assert fake["entry"] == "parcel-lessons/a-parcel-that-weighs-exactly-a-bands-limit"

    model.script = composing("", Reply(LESSON))
    user.json("start", *domain, TASK)
    real = adopt_anyway(user)
    assert "## Lesson" not in user.show(real, "inv0.mission")

    entries = user.json("library", "Parcel Lessons")["entries"]
    assert [(entry["fake"], entry["lesson"]["text"]) for entry in entries] == [
        (False, "Limits are inclusive."),
        (True, "A fake lesson: list the folder first."),
    ]

    earlier = len(model.calls)
    user.json("start", "--detach", *domain, "Charge heavy parcels more")
    proposing = eventually(
        lambda: [c for c in model.calls[earlier:] if "mission: propose" in c.request.prompt]
    )
    user.json("stop")
    mission = proposing[0].request.prompt
    assert f"adopted on {entries[0]['lesson']['adopted'][:10]}" in mission
    assert "Limits are inclusive." in mission
    assert "A fake lesson" not in mission

    undone = user.json("revert", real["entry"])
    assert undone["reverts"] == real["adoption"]
    assert f"{real['entry']} (reverted)" in user.run("library", "parcel-lessons").out
    ledger = user.run("ledger").out.splitlines()[1:]
    remarks = (f"reverts {real['adoption']}", f"reverted by {undone['adoption']}", "fake")
    assert all(line.endswith(remark) for line, remark in zip(ledger, remarks, strict=True))
