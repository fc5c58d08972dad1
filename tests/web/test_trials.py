"""A trial, a search and a pruning in Chromium, with given results in place of a model's."""

import hashlib
import io
import json

import click
import pytest
from playwright.sync_api import expect

from rsi_api.ledger.runs import surfaces
from rsi_cli.render import run as terminal
from rsi_cli.render.review import show_review
from rsi_core.evidence.causes import Cause
from rsi_core.evolution import translation
from rsi_core.harness import delta, diffs
from rsi_core.harness.surface import File, Surface
from rsi_core.metering.cost import Cost
from rsi_core.runs.amending import Amended
from rsi_core.runs.steps import Edited, Errored
from rsi_hosts.pi.layout import LAYOUT as PI
from tests.ledger.cli.test_prune import screens
from tests.ledger.seeding import ASKED, LOAD_CHECKS, LOOPS, Seeder, rollouts_pass_if
from tests.support.plans import ARRANGED, probed
from tests.support.teams import control
from tests.support.users import eventually
from tests.web.fleet import PRICED
from tests.web.scenes import CHECKOUT

NARROW = {"width": 360, "height": 700}
LONG = "The reply was refused, " + "and here is more of why, " * 12 + "to the very end."
RULES = "# Shop\n\n- Be exact.\n- Be <b>brief</b>.\n- Be kind.\n- Be calm.\n"


@pytest.fixture
def worker(ledger):
    return Seeder(ledger)


def events(command, output, failed):
    """One tool call and a last message, as pi prints them."""
    message = {"role": "assistant", "usage": {}, "content": [{"type": "text", "text": "I have finished."}]}
    lines = [
        {"type": "tool_execution_start", "toolCallId": "1", "toolName": "bash", "args": {"command": command}},
        {
            "type": "tool_execution_end",
            "toolCallId": "1",
            "result": {"content": [{"type": "text", "text": output}]},
            "isError": failed,
        },
        {"type": "message_end", "message": message | {"stopReason": "stop"}},
    ]
    return "\n".join(map(json.dumps, lines)).encode()


def tried(team, worker, rollouts, rollout):
    worker.given = PRICED | {"arrange": lambda *_: (ARRANGED, {}), "rollout": rollout}
    fields = team.person().trial(rollouts, tasks=4)
    return team.ended(team.submit("trial", fake=None, **fields))


def opened(tab, team, path, **options):
    page = tab(team.client(), **options)
    page.goto(page.url + path)
    return page


def test_a_trial_is_drawn_against_its_margin_and_leads_to_each_pairs_transcripts(team, worker, tab, capsys):
    def rollout(_session, claim):
        step = claim.step.spec
        if step.label == "pair2-base":
            return Errored(code="unavailable", message=LONG), {}
        is_candidate = step.side == "candidate"
        passed = is_candidate or step.pair % 2 == 1
        worker.pay(claim, 1 + is_candidate)
        cost = Cost(usd=0.0109 if is_candidate else 0.01, tokens=900)
        files = {
            f"{step.label}.events": events(f"make <b>{step.side}</b>", f"output {step.pair}", not passed),
            f"{step.label}.verifier": b"ok" if passed else b"FAILED test_total",
        }
        return probed(passed).model_copy(update={"cost": cost}), files

    run = tried(team, worker, 12, rollout)
    page = opened(tab, team, "runs/1", java_script_enabled=False)

    terminal.show_status(run)
    for shown in (capsys.readouterr().out, page.locator("#trial").inner_text()):
        assert "+9% in dollars" in shown
        assert "The bill differs, at +100%, since it depends on which rollout warmed" in shown
        assert "to the very end." in shown
    passes = page.locator("#trial figure").first
    margin, zero, dot = (passes.locator(mark).bounding_box() for mark in (".margin", ".zero", "circle"))
    step = zero["x"] - margin["x"]
    expected = run["trial"]["difference"] / run["trial"]["margin"]
    assert (dot["x"] + dot["width"] / 2 - zero["x"]) / step == pytest.approx(expected, rel=0.1)

    page.get_by_role("link", name="See the pairs").press("Enter")
    expect(page.locator("#pairs tbody tr")).to_have_count(6)
    page.get_by_role("link", name="Only the candidate passed: 3").press("Enter")
    expect(page.locator("#pairs tbody tr")).to_have_count(3)
    page.get_by_role("link", name="Pair 2").press("Enter")
    expect(page.get_by_text("The pair was repeated")).to_contain_text(LONG)
    page.get_by_role("link", name="Next pair").press("Enter")
    baseline, candidate = page.locator("#baseline"), page.locator("#candidate")
    for words in ("FAILED test_total", "make <b>baseline</b>", "output 4"):
        expect(baseline).to_contain_text(words)
    expect(candidate).to_contain_text("make <b>candidate</b>")
    # The text can arrive before the styles do.
    eventually(lambda: baseline.bounding_box()["y"] == candidate.bounding_box()["y"])
    page.set_viewport_size(NARROW)
    eventually(lambda: baseline.bounding_box()["y"] < candidate.bounding_box()["y"])


def test_a_page_has_the_terminals_caveats_and_cuts_no_reason_off(team, worker, tab, capsys):
    blind = tried(team, worker, 4, lambda *_: (probed(False), {}))
    refused = Edited(differs=False, notes="", fallback=LONG, words=[], **ASKED)

    def refuse(_session, claim):
        return refused, {f"{claim.step.spec.label}.changes": b"[]"}

    worker.given = LOOPS | {"propose": refuse, "compose": refuse}
    unchanged = team.ended(team.submit("loop"))
    assert unchanged["outcome"] == "unchanged"

    page = tab(team.client(), viewport=NARROW)
    home = page.url
    for run, caveats in (
        (
            blind,
            ["No rollout passed.", "4 rollouts of at most 4 count.", "Left out, as the candidate was made"],
        ),
        (unchanged, ["The selected harness is the one that the project already has."]),
    ):
        with click.Context(click.Command("start")):
            terminal.show_outcome(run)
        page.goto(f"{home}runs/{run['run']}")
        for shown in (capsys.readouterr().out, page.get_by_role("main").inner_text()):
            assert [caveat for caveat in caveats if caveat not in shown] == []
        assert page.evaluate("document.documentElement.scrollWidth") == NARROW["width"]
    assert page.eval_on_selector_all(
        ".timeline .name span", "all => all.every(e => e.scrollWidth <= e.clientWidth)"
    )
    page.get_by_text("The whole reason").first.press("Enter")
    expect(page.get_by_text(LONG).first).to_be_visible()


def test_a_search_is_followed_live_and_only_its_trial_proves_a_gain(ledger, team, worker, tab, capsys):
    labels, paused = [], []

    def amend(session, claim):
        labels.append(label := claim.step.spec.label)
        rule = "- Hurry up." if len(labels) == 1 else "- Run the tests before you finish."
        base = surfaces.base(session, claim.run)
        changes = base.changes_to(delta.apply(base, [delta.Append(base.rules, rule)]))
        made = Amended(diff=diffs.unified(changes), notes=LONG, fingerprint=rule, size=1, **ASKED)
        return made, {f"{label}.changes": diffs.CHANGES.dump_json(changes)}

    def train(_session, claim):
        step = claim.step.spec
        worker.pay(claim)
        if step.edits and not paused:
            paused.append(control(ledger, "pause", team=team.name))
        passed = bool(set(translation.labels(step.edits)) - set(labels[:1]))
        result = probed(passed).model_copy(update={"cause": None if passed else Cause(kind="untested")})
        return result, {f"{step.label}.events": events("echo done", "done", False)}

    worker.given = PRICED | LOAD_CHECKS | rollouts_pass_if(lambda rules: "Run the tests" in rules)
    worker.given |= {"amend": amend, "train": train}
    run = team.submit("evolve", fake=None, settings={"maxUsd": 3}, **team.person().search(80))
    assert team.until(run, lambda status: status["outcome"] or "is paused" in str(status["waiting"]))[
        "waiting"
    ]

    page = opened(tab, team, "runs/1")
    first = page.locator("#edits li", has_text="Hurry up.")
    expect(first).to_contain_text("being tried")
    expect(first).to_contain_text("the agent ran nothing after its last edit")
    expect(page.locator("#conclusion")).to_contain_text("No gain is proved yet")
    expect(page.locator("#figures")).to_contain_text("of $3.00")
    expect(page.locator("#figures")).to_contain_text("of 80")
    expect(page.locator("main figure")).to_have_count(0)
    first.get_by_text("The whole edit").press("Enter")
    control(ledger, "resume", team=team.name)

    expect(page.locator("#conclusion")).to_contain_text("A gain is proved")
    expect(first).to_contain_text("dropped")
    expect(first.locator("tr.added", has_text="Hurry up.")).to_be_visible()
    expect(page.locator("#edits .fates")).to_contain_text("1 kept")
    expect(page.locator("#edits .badge.good, #edits figure")).to_have_count(0)
    page.get_by_role("link", name="Review the change").click()
    expect(page.locator("#decision")).to_be_visible()
    page.wait_for_load_state()
    show_review(team.review(team.status(run))["review"], reverting=False, to_stderr=False)
    for shown in (capsys.readouterr().out, page.get_by_role("main").inner_text()):
        assert (shown.count("A gain is proved"), "sign that this helps" in shown) == (1, False)
        assert "to the very end." in shown
    first.get_by_role("link").first.click()
    expect(page.get_by_text("echo done")).to_be_visible()


def test_a_reviewer_keeps_parts_of_a_pruning_and_approves_only_what_was_shown(team, worker, tab):
    worker.given = PRICED | LOAD_CHECKS | screens(lambda out: 0 not in out) | rollouts_pass_if(lambda _: True)
    surface = Surface(layout=PI, files={"AGENTS.md": File(data=RULES.encode())}).model_dump_json().encode()
    team.client().put(f"/blobs/{(sha := hashlib.sha256(surface).hexdigest())}", io.BytesIO(surface))
    fields = team.person().trial(28, tasks=2)
    source = fields["source"] | {"surface": sha, "location": CHECKOUT}
    pruning = {"max_rollouts": 28, "margin": 0.5, "seed": 1}
    run = team.ended(team.submit("prune", fake=None, source=source, suite=fields["suite"], pruning=pruning))
    assert run["outcome"] == "pending", run["reason"]

    page = opened(tab, team, "runs/1", java_script_enabled=False)
    expect(page.locator("#parts .effect svg")).to_have_count(4)
    page.get_by_role("link", name="Choose parts to keep").press("Enter")
    removed, approve = page.locator(".diff tr.removed"), page.get_by_role("button", name="Approve")
    expect(removed).to_have_count(3)
    expect(page.get_by_role("checkbox")).to_have_count(3)
    for line in (4, 5, 6):
        page.get_by_label(f"Keep AGENTS.md:{line}").press("Space")
    expect(approve).to_be_hidden()
    page.locator("#parts").get_by_role("button", name="Update the diff").press("Enter")
    expect(page.locator("#choice [role=alert]")).to_contain_text("so nothing changes")

    page.get_by_label("Keep AGENTS.md:4").press("Space")
    page.locator("#decision").get_by_role("button", name="Update the diff").press("Enter")
    expect(removed).to_have_count(2)
    expect(page.get_by_label("Keep AGENTS.md:4")).to_be_checked()
    expect(page.locator("aside")).to_contain_text("not tried with the parts that you keep")

    # With JavaScript, the approval waits for its check by itself.
    chosen, page = page.url, tab(team.client())
    page.goto(chosen)
    page.get_by_role("button", name="Approve").press("Enter")
    expect(page.locator("#deliver")).to_be_visible()
    expect(page.get_by_role("checkbox")).to_have_count(0)
    expect(page.locator("#parts tr", has_text="Be <b>brief</b>.")).to_contain_text("you keep it")
    kept = RULES.removesuffix("- Be kind.\n- Be calm.\n").encode()
    ((files,),) = team.shared.sql("SELECT files FROM approvals")
    assert [file["after"] for file in files] == [hashlib.sha256(kept).hexdigest()]
