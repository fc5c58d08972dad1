"""In Chromium: refusals, repeated actions, signing in and out, and what became of an approval."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from rsi_api.ledger.database import Snapshot
from rsi_api.reconciler import Reconciler
from tests.ledger.seeding import LOOPS, Seeder
from tests.support.teams import control, remote
from tests.support.users import eventually, next_looks
from tests.web.scenes import CHECKOUT, Reader, link, pending


@pytest.fixture
def worker(ledger):
    seeder = Seeder(ledger)
    seeder.given = LOOPS
    return seeder


def press(page, name):
    page.get_by_role("button", name=name).press("Enter")


def test_a_refusal_stands_beside_its_form_and_keeps_what_was_typed(ledger, team, tab):
    control(ledger, "pause", team=team.name)
    team.submit()
    page = tab(team.client(), refusals=True)
    address = f"{page.url}runs/1"
    page.goto(address)
    press(page, "Stop")
    dollars, minutes = page.get_by_label("Cap in dollars"), page.get_by_label("Cap in minutes")
    dollars.fill("0"), minutes.fill("45")
    press(page, "Resume")
    expect(page.locator("#resume").get_by_role("alert")).to_have_text(
        "The cap in dollars must be more than 0."
    )
    expect(dollars).to_be_focused()
    expect(minutes).to_have_value("45")
    expect(page).to_have_url(address)

    ledger.sql("UPDATE runs SET seconds = 3000")
    dollars.fill("3")
    press(page, "Resume")
    expect(page.get_by_role("alert")).to_contain_text("Give it a higher cap in minutes.")
    expect(minutes).to_be_focused()
    assert "--" not in page.get_by_role("alert").inner_text()

    # Someone else was quicker, so the form is gone.
    ledger.sql("UPDATE runs SET seconds = 0")
    team.client().post("/runs/1/resume", {})
    press(page, "Resume")
    expect(page.get_by_role("alert")).to_contain_text("there is nothing to resume")
    expect(page).to_have_url(address)
    page.reload()
    expect(page.locator("#waiting")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_wrong_token_an_older_tab_and_a_revoked_token_each_show_what_is_so(ledger, team, tab):
    older = tab(team.client(), refusals=True, viewport={"width": 360, "height": 300})
    home, page = older.url, older.context.new_page()
    page.goto(link(team.client()))
    press(older, "Sign out")
    expect(older.get_by_role("heading", name="Sign in")).to_be_visible()
    page.close()
    assert ledger.sql("SELECT count(*) FROM web_sessions") == [(0,)]

    page = older
    page.goto(f"{home}cluster")
    page.get_by_label("paste the token").fill("rsi_wrong")
    press(page, "Sign in")
    expect(page.locator("form").get_by_role("alert")).to_have_text(
        "The cluster does not know this token. Check that you pasted all of it."
    )
    page.goto(page.url)
    page.get_by_label("paste the token").fill(team.token())
    press(page, "Sign in")
    expect(page).to_have_url(f"{home}cluster")

    # The page is not laid out until its styles have arrived.
    page.wait_for_load_state()
    page.locator("#teams").scroll_into_view_if_needed()
    expect(page.get_by_role("banner")).not_to_be_in_viewport()
    ledger.admin.post(f"/admin/tokens/{team.client().get('/me')['id']}/revoke")
    expect(page.locator("#signed-out")).to_be_in_viewport()
    page.get_by_role("link", name="Sign in again").click()
    expect(page.get_by_role("main")).to_contain_text("The token that you signed in with is revoked")


def test_an_approval_is_given_once_never_on_a_stale_diff_and_each_adoption_has_its_page(team, tab):
    run, client = pending(team), team.client()
    page = tab(client, refusals=True)
    home = page.url
    page.get_by_role("link", name="Review run 1").click()
    # The first half of a double click reaches the server, and the browser shows the answer to the second.
    page.locator("#approve").evaluate(
        "form => fetch(form.action, {method: 'POST', body: new URLSearchParams(new FormData(form))}).then(() => 0)"
    )
    press(page, "Approve")
    expect(page.locator("#deliver")).to_contain_text("as adoption 1")
    expect(page.get_by_role("alert")).to_have_count(0)

    client.post("/adoptions/1/events", {"event": "abandoned"})
    expect(page.locator("#abandoned code")).to_have_text("cd '/home/my shop' && rsi adopt final0 --run 1")
    expect(page.locator("#approve")).to_have_count(0)
    team.review(run, checkout=CHECKOUT)
    page.reload()
    press(page, "Approve")
    expect(page.locator("#deliver")).to_contain_text("as adoption 2")
    client.post("/adoptions/2/events", {"event": "delivered"})

    page.goto(f"{home}runs/1/review?revert=2")
    approve(page)
    expect(page.locator("#deliver")).to_contain_text("as adoption 3")
    client.post("/adoptions/3/events", {"event": "delivered"})
    page.goto(f"{home}runs/1/review")
    approve(page)
    expect(page.locator("#deliver")).to_contain_text("as adoption 4")
    client.post("/adoptions/4/events", {"event": "delivered"})

    page.goto(f"{home}runs/1")
    page.locator("#adoption-2 .title").click()
    expect(page.locator("#earlier")).to_contain_text("This was adoption 2, which adoption 3 has reverted.")
    expect(page.get_by_role("main").get_by_text(re.compile("^(Revert…|Approve )"))).to_have_count(0)
    page.get_by_role("link", name="adoption 4").click()
    expect(page.get_by_role("link", name="Revert…")).to_have_attribute("href", re.compile(r"\?revert=4$"))


def test_two_approvals_at_the_same_moment_make_one_adoption(ledger, team):
    pending(team)
    reader = Reader(link(team.client()))
    page = reader.get("runs/1/review")
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(reader.approve, [page, page]))
    assert [(each.status, "as adoption 1." in each.text) for each in answers] == [(200, True)] * 2
    assert ledger.sql("SELECT count(*) FROM approvals") == [(1,)]


def approve(page):
    """Once more if the check has brought a new warning."""
    press(page, "Approve")
    expect(page.locator("#refusal, #deliver, #delivered")).to_be_visible()
    if page.locator("#refusal").count():
        expect(page.locator("#approve #refusal")).to_contain_text("Nothing is approved yet")
        press(page, "Approve")


def test_the_pages_say_what_the_main_branch_holds(ledger, team, tab, gitea):
    repository = gitea.repository({"AGENTS.md": "# Rules\n", ".pi/settings.json": "{}\n"})
    gitea.admit(team)
    source = remote(repository.url)["source"] | {"trusted": True}
    assert team.ended(team.submit("loop", source=source))["outcome"] == "pending"
    page = tab(team.client(), refusals=True)
    home = page.url

    def shows(selector, text):
        def look():
            next_looks(ledger)
            Reconciler(ledger.database).tick()
            page.reload()
            return any(text in each for each in page.locator(selector).all_inner_texts())

        eventually(look)

    def push(query, number):
        page.goto(f"{home}runs/1/review{query}")
        page.get_by_label("Open a pull request").check()
        approve(page)
        expect(page.locator("#delivered")).to_be_visible()
        shows("#pull-request", f"Pull request #{number} open")

    push("", 1)
    expect(page.locator("#delivered")).to_contain_text("main does not hold the change until that is merged.")
    repository.merge(1, "squash")
    shows("#delivered", "main holds the change.")
    push("?revert=1", 2)
    expect(page.locator("#delivered")).to_contain_text("main still holds the change")
    page.goto(f"{home}runs/1")
    expect(page.locator("#adoption-1 .badge")).to_have_text("revert not merged")
    repository.merge(2, "squash")
    shows("#adoption-1 .badge", "reverted")


def test_a_read_sees_one_moment_and_cannot_ask_for_a_second(ledger):
    reading = Snapshot(ledger.database)

    def teams():
        with reading.transaction() as session:
            return session.connection().exec_driver_sql("SELECT count(*) FROM teams").scalar()

    with reading.transaction():
        before = teams()
        ledger.team()
        assert teams() == before
    with pytest.raises(RuntimeError, match="one snapshot"):
        teams()
