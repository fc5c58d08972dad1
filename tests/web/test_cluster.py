"""The cluster's page in Chromium. The test plays the worker, so nothing moves by itself."""

import pytest
from playwright.sync_api import expect

from rsi_api.views.lists import PAGE
from rsi_core.errors import Draining
from tests.support.teams import Team, audited, control
from tests.support.worker import PROBED, Worker


@pytest.fixture
def team(ledger):
    return Team(ledger)


@pytest.fixture
def page(team, tab):
    page = tab(team.client("admin"), refusals=True, java_script_enabled=False)
    page.get_by_role("link", name="Cluster").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cluster")
    return page


def press(where, name, role="button"):
    where.get_by_role(role, name=name).press("Enter")


def test_resume_lifts_only_what_its_row_shows(ledger, team, worker, page):
    held, row = page.locator("#holds li"), page.locator(f"#team-{team.name}")
    team.submit()
    control(ledger, "pause", queue="probe")
    control(ledger, "pause", team=team.name)
    page.reload()
    expect(held).to_have_count(2)
    expect(row.locator(".badge")).to_have_text("paused")
    press(page.locator("#queue-probe"), "Resume")
    expect(held.locator("b")).to_have_text([f"The team {team.name}"])
    assert worker.claim() is None

    # This page has not seen another admin's stop, so it cannot lift it.
    control(ledger, "stop", team=team.name)
    control(ledger, "pause")
    press(row, "Resume")
    expect(held).to_have_count(2)
    expect(held.first).to_contain_text("After a resume, the pause of all queues would still apply.")
    press(row, "Resume")
    expect(held.locator("b")).to_have_text(["All queues"])
    expect(page.locator("#teams")).to_contain_text("Every team is under the pause of all queues")
    expect(row.get_by_role("button")).to_have_count(0)
    detail = {"queues": ["probe", "edit", "adopt"], "was": "paused", "team": team.name}
    assert (audited(ledger)[0]["action"], audited(ledger)[0]["detail"]) == ("queue resume", detail)

    control(ledger, "drain", team=team.name)
    page.reload()
    press(page, "Resume all", "link")
    expect(page.locator("#lifts li")).to_contain_text(
        ["pause of all queues", f"drain of the team {team.name}"]
    )
    assert worker.claim() is None
    press(page, "Resume")
    expect(page.get_by_role("heading", level=1)).to_have_text("Cluster")
    expect(held).to_have_count(0)
    assert worker.claim()


def test_a_drain_names_the_pause_that_it_lifts_and_says_when_it_is_done(ledger, team, worker, page):
    held = page.locator(f"[id='draining:{team.name}::']")
    team.submit()
    press(page, f"Drain the team {team.name}", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Drain the team {team.name}?")
    control(ledger, "pause", team=team.name)
    press(page, "Drain")
    expect(page.get_by_role("alert")).to_contain_text("has been paused since you opened the page")
    expect(page.locator("#lifts")).to_contain_text(f"lifts the pause of the team {team.name}")
    assert worker.claim() is None

    control(ledger, "pause", queue="probe")
    press(page, "Drain, and lift the pause")
    expect(held).to_contain_text("1 waiting. Some work is waiting because the probe queue is paused")
    expect(held.locator(".badge")).to_have_text("draining")
    expect(page.locator("#audit tbody tr").first).to_contain_text("queue drain")
    with pytest.raises(Draining):
        team.submit()

    control(ledger, "resume", queue="probe", exact=True)
    worker.work(probe=PROBED)
    page.reload()
    expect(held).to_contain_text("Drained.")
    expect(page.locator(f"#team-{team.name} .badge")).to_have_text("drained")
    control(ledger, "resume")
    page.reload()
    expect(page.get_by_role("main")).not_to_contain_text("Drained")
    expect(page.locator("#holds")).to_have_count(0)

    team.submit()
    worker.claim()
    press(page, "Stop all queues", "link")
    page.get_by_label("Also abort").press("Space")
    press(page, "Stop")
    expect(page.locator("#holds li")).to_contain_text("The stop killed 1 step and aborted 1 run.")
    control(ledger, "stop", cancel=True)
    page.reload()
    expect(page.locator("#holds li")).to_contain_text("The stop killed 1 step and aborted 1 run.")


def test_teams_and_workers_come_in_pages_and_an_action_stays_on_its_page(ledger, team, page):
    for number in range(PAGE):
        ledger.admin.post("/admin/teams", {"name": f"a{number:02}"})
        Worker(ledger, f"a{number:02}", queues=["probe"])
    Worker(ledger, "last")
    team.set(storage_mb=2)
    page.reload()
    expect(page.locator("#teams tbody tr")).to_have_count(PAGE)
    expect(page.locator("#workers tbody tr")).to_have_count(PAGE)
    press(page, "More teams", "link")
    expect(page.locator(f"#team-{team.name} [data-name=Stored]")).to_contain_text("of 2")
    press(page, "More workers", "link")
    expect(page.locator("#workers tbody th")).to_contain_text(["last"])

    # A worker counts only for some seconds after its last report.
    ledger.sql("UPDATE workers SET seen_at = now() + interval '1 hour'")
    page.reload()
    press(page, "Drain the worker last", "link")
    expect(page.get_by_role("main")).to_contain_text("No other worker takes edit or adopt")
    press(page, "Drain")
    expect(page.locator("#workers tbody tr")).to_contain_text(["drained"])
    expect(page.locator("#figures")).to_contain_text(f"{PAGE} of {PAGE + 1} at work")
    expect(page.locator(f"#team-{team.name}")).to_be_visible()
    press(page, "Resume the worker last")
    expect(page.locator("#workers tbody tr")).to_contain_text(["working"])
