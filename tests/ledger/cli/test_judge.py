"""The judge of a loop, on real pi."""

from rsi_cli.demo.messages import Call, Reply
from tests.adoption.scenes import FAKE_SKILL, TASK
from tests.support.scripts import mission, requests


def test_the_judge_sees_no_label_or_skill_and_its_choice_stands(user, model, worker):
    def script(request):
        if mission(request):
            _, *attempts = request.prompt.split("### Probe ")
            (best,) = [each.split()[0] for each in attempts if "Both rules held." in each]
            return Reply(f"<choice>{best}</choice>")
        if "fake-checklist" in request.system and not request.turns:
            return Reply(calls=[Call("read", {"path": FAKE_SKILL})])
        return Reply("Both rules held." if "Fake rule 2" in request.system else "Done.")

    model.script = script
    others = {f"probe:{name}{i}" for name in ("ref", "inv", "dom") for i in range(2)}
    worker.faked = {"propose", "compose", *others}
    user.settings(verifier=None)

    run = user.json("start", "--k", 2, "--mode", "sequential", TASK)

    (judge,) = requests(model, "select")
    assert run["selected"] == "final1"
    assert "Skills loaded: fake-checklist" in user.show(run, "final1")
    assert all(f"### Probe c{i}" in judge.prompt for i in range(3))
    assert not any(word in judge.prompt for word in ("final0", "final1", "ref0", "fake-checklist"))
