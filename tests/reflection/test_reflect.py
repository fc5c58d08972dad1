"""`rsi reflect`, from recorded sessions to the gate and back."""

import html

import pytest

from rsi_cli.demo.messages import Reply
from rsi_core.harness import skills
from rsi_core.harness.folder import read_file
from tests.reflection.scenes import corrected, edits_file, offers, standings
from tests.support import recording
from tests.support.scripts import requests

SKILL = '---\nname: prices\ndescription: "Use before you build the price table."\n---\n\nThe script is in scripts/.\n'
EDITS = f'<edits><write path=".pi/skills/prices/SKILL.md">\n{SKILL}</write>\n'
EDITS += '<append path="AGENTS.md">\n- Scripts live in scripts/.\n</append></edits>'
LESSON = (
    "<lesson><cue>python3 cannot open build_prices.py</cue><text>Name where scripts live.</text>"
    "<evidence>Two sessions guessed.</evidence><confidence>0.6</confidence></lesson>"
)


@pytest.mark.parametrize("host", ["pi", "omp"])
@pytest.mark.service
def test_real_sessions_become_a_skill_that_the_host_then_sends_and_a_revert_restores_the_bytes(
    request, model, host
):
    user = request.getfixturevalue("omp_user" if host == "omp" else "user")
    user.write("AGENTS.md", b"\xef\xbb\xbf# Rules\r\n\r\nBe brief.")
    before = user.tree()
    # An error is friction once a second session has it.
    recording.record_trouble(user, sessions=1), recording.write_trouble(user, sessions=1)
    recorded = len(model.calls)

    run = user.json("reflect", "--no-model")
    assert (run["tool_results"], run["tool_errors"], offers(run)) == (4, 2, {"skill0": ("skill", True)})
    shown = user.json("adopt")["review"]
    assert recording.RIGHT in shown["diff"]
    assert shown["evidence"][1:] == [
        "not tried on held-out tasks",
        f"{host} starts on the resulting harness, and sends 2 new lines of it to the model",
    ]
    assert "no longer the change" in user.error("adopt", "--yes", "--expect", "0" * 16, code=3)
    assert (user.tree(), len(model.calls)) == (before, recorded)

    adopted = user.json("adopt", "--yes", "--expect", shown["digest"])
    recording.record(user)
    name = run["candidates"][0]["title"]
    description = skills.description(read_file(user.cwd / f".{host}/skills/{name}/SKILL.md"))
    sent = html.unescape(model.calls[recorded].request.system)
    assert (description in sent, f"- Skill `{name}`" in sent) == (True, True)
    assert user.json("reflect", "--no-model")["candidates"] == []

    user.json("revert", adopted["entry"])
    assert user.tree() == before


def test_friction_without_a_remedy_is_reported_and_neither_drafted_nor_adopted_unseen(user, model):
    user.write("AGENTS.md", "Run `$verify` first.\n")
    user.write(
        ".pi/skills/verify/SKILL.md", "---\nname: verify\ndescription: Check a change.\n---\nRun it.\n"
    )
    user.write("ping.sh", "echo 'HTTP 000'; exit 7\n")
    ping = 'echo "=== Is the server up? ===" && sh ping.sh'
    recording.record(user, ping, ping, ping, "no-such-runner -q 2>&1 | tail -20", "no-such-runner || true")
    before = user.tree()

    report = user.json("report")
    assert [(each["title"], each["remedy"]) for each in report["friction"]] == [
        ("bash: HTTP <n>", False),
        ("bash: no such program: no-such-runner", False),
    ]
    assert report["skills"] == []
    run = user.json("reflect", "--no-model")
    assert (run["outcome"], run["candidates"]) == ("unchanged", [])
    assert ["the sessions show no remedy" in note for note in run["notes"]] == [True, True]

    guess = '<edits><append path="AGENTS.md">\n- Wait for the server.\n</append></edits>'
    model.script = lambda _request: Reply(f'{guess}<notes>It ran "Is the server up?" in vain.</notes>')
    user.json("mode", "auto")
    run = user.json("reflect")
    assert (offers(run), user.tree()) == ({"diag0": ("rules", True)}, before)
    assert "the sessions show no remedy" in "".join(run["news"])


def test_a_diagnosis_must_quote_evidence_and_then_takes_the_place_of_the_draft(user, model, tmp_path):
    domain = ("--domain", tmp_path.name)
    recording.write_trouble(user)
    corrected(user)
    replies = [
        Reply(f'{EDITS}<notes>It said "the moon is made of cheese".</notes>'),
        Reply(f'{EDITS}<notes>It ran "{recording.WRONG}" first.</notes>{LESSON}'),
        Reply(status=401, error="bad key"),
    ]
    model.script = lambda _request: replies.pop(0)

    run = user.json("reflect", *domain)
    assert offers(run) == {"diag0": ("skill", True), "diag1": ("rules", True), "rule0": ("rules", True)}
    first, second = requests(model, "diagnose")
    assert recording.RIGHT in first.prompt
    assert "quotes no evidence" in second.prompt
    assert (run["retries"], run["usd"] > 0, standings(user, domain[1])) == (1, True, ["candidate"])

    failed = user.json("reflect", *domain)
    assert offers(failed) == {"skill0": ("skill", True), "rule0": ("rules", True)}
    assert "(candidate: nothing has borne it out yet" in requests(model, "diagnose")[-1].prompt
    assert user.json("status", run["run"])["outcome"] == "declined"

    capped = user.json("reflect", "--max-usd", "0.000001", *domain)
    assert (capped["outcome"], offers(capped), len(model.calls)) == ("pending", offers(failed), 3)


def test_written_edits_reach_every_component_of_pi_and_the_load_check_stops_one_that_breaks_it(
    user,
):
    before = user.tree()
    files = {
        ".pi/APPEND_SYSTEM.md": "Answer in <short> sentences & plain words.",
        ".pi/memory/carriers.md": "# Which carriers we use\nOnly one.",
        ".pi/tool-guides/edit.md": "# Using the edit tool\nQuote whole lines.",
        ".pi/skills/prices/SKILL.md": SKILL,
        ".pi/skills/prices/scripts/build.sh": "#!/bin/sh\npython3 scripts/build_prices.py",
        ".pi/extensions/quiet.js": "export default function () {}",
    }
    run = user.json("reflect", "--edits", edits_file(user, files))
    assert [each["component"] for each in run["candidates"]] == [
        "system",
        "memory",
        "tool",
        "script",
        "middleware",
    ]
    done = user.json("adopt", "all", "--yes")
    assert (done["files"], done["rejected"]) == (sorted([*files, "AGENTS.md"]), [])
    for adoption in done["adoptions"]:
        user.json("revert", adoption["adoption"])
    assert user.tree() == before

    broken = edits_file(user, {".pi/extensions/broken.js": "export default function ( {"})
    last = user.json("reflect", "--edits", broken, PI_RSI_FAKE="1")
    assert "load check failed" in user.error("adopt", "--yes", code=3)
    stray = edits_file(user, {"shipping.py": "pass"})
    assert "cannot be edited" in user.error("reflect", "--edits", stray, code=3)
    assert (user.tree(), user.json("status")["run"]) == (before, last["run"])


def test_the_components_that_only_omp_has_are_adopted_and_reverted(omp_user):
    before = omp_user.tree()
    files = {
        ".omp/rules/cents.md": "---\nalwaysApply: true\n---\nPrices are whole cents -> never floats.",
        ".omp/agents/batch.md": "---\nname: batch\ndescription: Edits many files.\n---\nWork in batches.",
    }
    omp_user.json("reflect", "--edits", edits_file(omp_user, files))
    done = omp_user.json("adopt", "all", "--yes")
    assert (done["files"], done["rejected"]) == (sorted(files), [])
    for adoption in done["adoptions"]:
        omp_user.json("revert", adoption["entry"])
    assert omp_user.tree() == before
