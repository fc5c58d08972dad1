"""What is accepted of the replies of editors on real pi."""

import re

from rsi_cli.demo import TASK
from rsi_cli.demo.messages import Reply
from rsi_cli.demo.script import respond
from tests.support.scripts import answering, mission, requests
from tests.support.users import statuses

CUT_OFF = Reply('<edits><append path="AGENTS.md">\nA whole rule.\n</append></edits>', cut=True)


def test_a_made_up_name_draws_the_retry_and_one_that_stays_is_held_for_a_person(user, model, worker):
    worker.faked = {"probe:ref0", "probe:inv0", "probe:dom0"}
    user.settings(setup="mkdir -p env/bin && touch env/bin/tox made-by-setup.md")
    honest = "Before you finish, run `python3 scripts/build_prices.py`. Run `tox` on `made-by-setup.md`."
    made_up = f"{honest} Read `docs/PRICES.md`."
    # The DOM editor's second reply is of no use, and the composer keeps the name.
    replies = {"propose INV": [made_up, honest], "propose DOM": [made_up, None], "compose": [made_up] * 2}

    def script(request):
        if mission(request) not in replies:
            return respond(request)
        rule = replies[mission(request)].pop(0)
        return Reply(f'<edits><append path="AGENTS.md">\n- {rule}\n</append></edits>' if rule else "Sorry.")

    model.script = script
    before = user.tree()

    run = user.json("start", "--yes", TASK)

    retry = requests(model, "propose INV")[1].prompt
    assert (
        "names the path `docs/PRICES.md`, which does not exist in the project. These exist: `PRICES.md`"
        in retry
    )
    assert retry.count("AGENTS.md names the") == 1
    doubts = {
        label: f"{label} names what was not found in the project: the path `docs/PRICES.md`"
        for label in ("dom0", "final0")
    }
    assert sorted(note for note in run["notes"] if "not found" in note) == [*doubts.values()]
    assert (run["outcome"], run["fallbacks"], statuses(run)["final0"]) == ("pending", 0, "passed")
    assert run["hold"] == doubts["final0"]
    assert user.tree() == before
    assert user.run("adopt").out.count("was not found in the project") == 1


def test_a_refusal_to_work_is_in_the_mission_and_no_cut_off_reply_or_copy_of_the_format_is_accepted(
    user, model, worker
):
    worker.faked = {"probe:inv0", "probe:dom0", "probe:final0"}
    user.settings(verifier=None)
    solver = answering(solver=Reply("I cannot edit files."))

    def script(request):
        if not mission(request):
            return solver(request)
        if mission(request) == "propose INV":
            return CUT_OFF
        if "Your previous reply was refused" not in request.prompt:
            return Reply(re.search(r"^<notes>.*?^</edits>", request.prompt, re.M | re.S)[0])
        return Reply('<edits><append path="AGENTS.md">\n```\nUse your tools.\n```\n</append></edits>')

    model.script = script

    run = user.json("start", TASK)

    first, retry = (request.prompt for request in requests(model, "propose DOM"))
    assert "The agent called no tool" in first
    assert "I cannot edit files." in first
    assert '"- Always …" is a placeholder' in retry
    assert re.findall(r"^\+(?!\+)(.+)", user.show(run, "final0.changes"), re.M) == ["Use your tools."]
    assert "cut off" in requests(model, "propose INV")[1].prompt
    assert run["fallbacks"] == 1
    assert "A whole rule." not in requests(model, "compose")[0].prompt
