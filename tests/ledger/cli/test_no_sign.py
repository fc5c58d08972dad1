"""A change for which nothing measured speaks. Real pi composes it, and asks about it."""

from tests.adoption.scenes import TASK, composing, read
from tests.hosts.programs import conversation
from tests.support.users import statuses
from tests.web.scenes import Reader, link

RULE = "Prefer British spelling."
EDITS = f'<append path="AGENTS.md">{RULE}</append>'
NO_SIGN = "No sign that this helps: final0 failed the verifier"


def test_when_all_probes_fail_alike_every_view_says_so_first_and_only_a_person_adopts(user, model, worker):
    worker.faked = {"probe", "propose", "reflect"}
    model.script = composing(EDITS)
    user.settings(confirmAdopt=False)
    user.json("init", "--extension", "--yes")
    user.commit()
    before = user.tree()

    started = user.run("start", "--yes", TASK)

    run = user.json("status")
    number = run["run"]
    assert list(statuses(run).values()) == ["failed"] * 4
    assert (started.code, run["outcome"], run["hold"]) == (0, "pending", "there is no sign that this helps")
    assert run["benefits"]["final0"]["text"].startswith(NO_SIGN)
    for done in (started, user.run(), user.run("status"), user.run("adopt")):
        assert done.out.startswith(NO_SIGN)
        assert done.out.endswith(f"next: rsi show {number}\n")

    reader = Reader(link(user.cluster.client()))
    for path, later in ((f"runs/{number}", "Spent"), (f"runs/{number}/review", RULE)):
        text = reader.get(path).text
        assert text.index(NO_SIGN) < text.index(later)

    # The first release stored no hold for such a run.
    user.cluster.sql("UPDATE runs SET hold = NULL WHERE number = %s", int(number))
    assert user.json("status")["hold"] == run["hold"]
    for label in ([], ["final0"], ["all"]):
        assert user.error("adopt", *label, "--yes", "--force", code=3).startswith(NO_SIGN)
    assert user.tree() == before

    with conversation(user) as agent:
        agent.send("prompt", message="/rsi adopt")
        question = agent.next("select")
        assert (question["title"].startswith(NO_SIGN), question["title"].count(NO_SIGN)) == (True, 1)
        agent.answer(question, "Yes")
        while "Adopted as" not in (said := agent.next("notify"))["message"]:
            assert said["notifyType"] != "error", said
    assert RULE in read(user)
