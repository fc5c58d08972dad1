"""Batches and the fleet in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.ledger.seeding import LOAD_CHECKS, Seeder
from tests.support.teams import Team, audited
from tests.web import fleet

NAMES = [f"svc-{n}" for n in range(1, 13)]


@pytest.fixture
def worker(ledger):
    seeder = Seeder(ledger)
    seeder.given |= LOAD_CHECKS
    return seeder


@pytest.fixture
def team(ledger, worker):
    return Team(ledger, worker.work)


def names(page):
    return page.locator("#repositories tbody th > a")


def test_a_new_batch_appears_keeps_its_filter_and_says_that_it_was_stopped(ledger, team, worker, tab):
    page = tab(team.client())
    page.get_by_role("link", name="Batches").click()
    expect(page.get_by_text("No batches yet")).to_be_visible()
    # In this order, svc-10 comes before svc-2.
    fleet.submit(team, sorted(NAMES), task=f"tidy up {'x' * 120}")
    for passed in (False, False, None):
        fleet.probe_next(worker, passed)
    page.get_by_role("link", name="tidy up").click()

    expect(names(page)).to_have_text(NAMES)
    expect(page.locator("#figures b")).to_have_text(["0", "2", "1", "$0.00"])
    expect(page.locator("#progress rect.good")).to_have_count(0)
    page.get_by_label("Result").select_option("queued")
    page.get_by_role("button", name="Filter").click()
    expect(names(page)).to_have_text([*NAMES[1:9], "svc-12"])

    other = tab(team.client(), java_script_enabled=False)
    other.goto(page.url)
    other.get_by_role("link", name="Stop").press("Enter")
    expect(other.locator("#confirm")).to_contain_text(
        re.compile(r"tidy up x+\s+This stops 9 of your 12 runs")
    )
    # A long word in the task must not push the buttons out of the dialog.
    button = other.get_by_role("button", name="Stop the batch")
    expect(button).to_be_in_viewport(ratio=1)
    button.press("Enter")
    expect(other.locator("#status")).to_have_text("stopped")
    assert audited(ledger)[0]["action"] == "batch stop"

    expect(page.locator("#progress")).to_contain_text("Stopped after 3 of 12")
    expect(page.locator("#progress li")).to_have_text(["9 stopped", "2 failed", "1 errored"])
    expect(page.locator("#friction")).to_contain_text("in 2 of 2")
    expect(page.get_by_text("No repository matches")).to_be_visible()
    expect(page.get_by_label("Result")).to_have_value("queued")
    expect(page.locator("#filtered")).to_contain_text("result is queued")

    ledger.sql("UPDATE runs SET outcome = (ARRAY['declined', 'unchanged'])[number] WHERE number < 3")
    page.get_by_role("link", name="Runs").click()
    for number, outcome in enumerate(("Declined", "Unchanged"), 1):
        page.get_by_role("link", name=outcome).click()
        expect(page.locator(".rows > li")).to_have_id(f"run-{number}")


def test_the_fleet_shows_what_is_unwell_and_what_has_changed(team, worker, tab):
    fleet.submit(team, NAMES[:3], kind="lint")
    for missing in (["docs/old.md"], [], []):
        fleet.lint_next(worker, *missing)
    fleet.submit(team, NAMES[:3], kind="lint")
    for missing in ([], ["<b>api</b>.md"], []):
        fleet.lint_next(worker, *missing)
    for fake, results in ((None, (True, True, False)), ("valid", (False, False, True))):
        fleet.submit(team, NAMES[:3], fake=fake)
        for passed in results:
            fleet.probe_next(worker, passed)

    page = tab(team.client("viewer"), java_script_enabled=False)
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("#health li")).to_have_text(["1 failing", "1 flagged", "1 healthy"])
    expect(names(page)).to_have_text(["svc-3", "svc-2", "svc-1"])
    page.get_by_role("link", name="1 flagged").press("Enter")
    expect(names(page)).to_have_text(["svc-2"])
    page.get_by_role("link", name="b2").click()
    expect(page.locator("#findings")).to_contain_text("The path <b>api</b>.md does not exist.")
    page.get_by_role("link", name="in 1 of 3").click()
    expect(names(page)).to_have_text(["svc-2"])
    batch = page.url
    names(page).click()
    expect(page.locator("#findings li")).to_contain_text(["<b>api</b>.md does not exist.AGENTS.md:3"])
    page.goto(batch)
    page.get_by_role("link", name="What changed since b1").click()
    expect(page.locator("#verdict")).to_contain_text("Batch b2 is worse than b1: 1 new, 0 worse, 1 fixed")
    expect(page.get_by_role("region", name="Fixed")).to_contain_text("docs/old.md")


def test_a_maintainer_finds_the_open_pull_requests_and_takes_over_a_schedule(team, tab):
    fleet.apply(team, 2)
    team.meanwhile()
    fleet.adopt(team, 1, "merged"), fleet.adopt(team, 2, "open")
    team.set(git_hosts=[fleet.HOST])
    batch = {"kind": "lint", "members": fleet.members(NAMES)}
    team.client("member").post("/schedules", {"cron": "@daily", "batch": batch})

    page = tab(team.client())
    page.get_by_role("link", name="Fleet").click()
    page.get_by_role("link", name="Pull requests").click()
    expect(page.locator("#b1 .key li")).to_have_text(["1 open", "1 merged"])
    page.get_by_role("link", name="1 open").click()
    expect(names(page)).to_have_text(["svc-2"])
    expect(page.get_by_role("link", name="#2 open")).to_have_attribute(
        "href", f"https://{fleet.HOST}/pulls/2"
    )

    page.get_by_role("link", name="Fleet").click()
    page.get_by_role("link", name="Schedules").click()
    expect(page.locator("#s1")).to_contain_text(re.compile(r"Next tick.*00:00", re.DOTALL))
    page.get_by_role("button", name="Pause s1").press("Enter")
    page.get_by_role("link", name="Resume s1").press("Enter")
    expect(page.get_by_text("You become its owner in place of member")).to_be_visible()
    assert team.client().get("/schedules")["schedules"][0]["state"] == "paused"
    page.get_by_role("button", name="Resume").press("Enter")
    expect(page.locator("#s1 .badge")).to_have_text("active")
    assert team.client().get("/schedules")["schedules"][0]["user"] == "maintainer"
